"""Rolling fruit: rendered balls whose spots are known, and the real fruit of `turning`."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.config.recipe import RECHECK
from station.images.film import Film, Filmed
from station.images.pictures import read_picture
from station.images.video import Video, write_video
from station.vision.compiled import Bytes
from tools.accuracy.balls import MM_PER_PX, Ball, Scene
from tools.accuracy.common import Figures, pct, photos_of, sent_pct

SCENES = (
    Scene(seed=101),
    Scene(seed=102, views=10, width_px=960, carrier=(20, 20, 20), pattern=0.02),
    Scene(seed=103, views=20, width_px=1920, carrier=(50, 80, 150), glare=140),
    Scene(seed=104, views=16, carrier=(170, 170, 165), pattern=0.07, glare=0, turn_deg=30),
)
_SPECIES = "apple", "orange", "pomegranate", "lemon"
# Model-labelled: those with no mark wider than a few millimetres.
_SOUND = "apple-5", "apple-11", "apple-14", "lemon", "mandarine", "orange", "pomegranate"
_FATES = {
    "to premium": ("premium", "good"),
    "downgraded": ("second", "reject", "bad"),
    "rechecked": (RECHECK,),
}
_WHOLE_TURN = 30  # pictures
_SMALL_MM2 = 1  # a ball with no spot has its area right if less is found


def filmed(frames: Iterable[Bytes], grader: Grader) -> list[Filmed]:
    """By way of an MP4 file."""
    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder) / "film.mp4", frames, 25)
        return list(Film(Video(path), grader.measurer).graded(grader.judge))


def by_lane(balls: Sequence[Ball], rows: Sequence[Filmed]) -> list[tuple[Ball, Filmed]]:
    """Raises unless each ball has just one row, in its own lane."""
    in_lanes = (sorted(each, key=lambda one: one.lane) for each in (balls, rows))
    pairs = list(zip(*in_lanes, strict=True))
    assert all(ball.lane == row.lane for ball, row in pairs)
    return pairs


def ball_figures(pairs: Sequence[tuple[Ball, Filmed]]) -> Figures:
    verdicts = [(ball, row.verdict) for ball, row in pairs]
    errors = np.array([(v.diameter_mm or 0) - ball.diameter_mm for ball, v in verdicts])
    return {
        "balls, each with one row in its lane": len(pairs),
        "defect_count exact, %": pct(v.defect_count == len(ball.spots_mm) for ball, v in verdicts),
        "defect_mm2 within 20%, %": pct(
            abs((v.defect_mm2 or 0) - ball.defect_mm2) < max(0.2 * ball.defect_mm2, _SMALL_MM2)
            for ball, v in verdicts
        ),
        "diameter, mm RMS": float(np.sqrt(np.mean(errors**2))),
        "seen_pct, median": float(np.median([v.seen_pct or 0 for _, v in verdicts])),
    }


def balls(_: Path) -> Figures:
    grader, pairs = Grader.load("apple", MM_PER_PX), []
    for scene in SCENES:
        each = scene.balls()
        pairs += by_lane(each, filmed(scene.frames(each), grader))
    return ball_figures(pairs)


def turns_of(data: Path, species: str) -> dict[str, list[Bytes]]:
    """The pictures of each whole turn, by its fruit and axis."""
    names = [photo.name for photo in photos_of(data, "turning") if photo.species == species]
    turns = {turn: list(each) for turn, each in groupby(names, lambda n: n.rpartition("-")[0])}
    return {
        turn.removeprefix("turning/"): [cut_out(data / name) for name in each]
        for turn, each in turns.items()
        if len(each) >= _WHOLE_TURN
    }


def turning(data: Path) -> Figures:
    """Each fruit rolls past about each of its axes in 16 views, and again in 22 for 1.4 turns."""
    once, again, sound, sound_by_two = [], [], [], []
    for species in _SPECIES:
        grader, turns = Grader.load(species), turns_of(data, species)
        films = (filmed(rolling_past([*turns.values()], share), grader) for share in (1, 1.4))
        for (name, views), row, longer in zip(turns.items(), *films, strict=True):
            once.append(row.verdict)
            again.append(longer.verdict)
            if name.partition("/")[0] in _SOUND:
                half = len(views) // 2
                pairs = zip(views[:half:2], views[half::2], strict=False)
                sound.append(row.verdict)
                sound_by_two += [grader.grade_views(pair, "BGR8") for pair in pairs]
    figures: Figures = {"turns, each with one row": len(once), "turns of sound fruit": len(sound)}
    for shown, verdicts in (("16 views", sound), ("two opposite views", sound_by_two)):
        for fate, outlets in _FATES.items():
            figures[f"sound, {fate} with {shown}, %"] = sent_pct(verdicts, *outlets)
    for share, verdicts in (("one turn", once), ("1.4 turns", again)):
        figures[f"marks in {share}"] = sum(verdict.defect_count or 0 for verdict in verdicts)
    return figures


def cut_out(path: Path) -> Bytes:
    """A picture of `turning` at about 0.4 mm a pixel, with a white margin."""
    enlarged = cv2.resize(read_picture(path).pixels, (180, 180), interpolation=cv2.INTER_CUBIC)
    return np.pad(enlarged, ((30, 30), (30, 30), (0, 0)), constant_values=255)


def rolling_past(
    turns: Sequence[Sequence[Bytes]], share: float, views: int = 16
) -> Iterator[Bytes]:
    """One lane on a white belt, where each fruit makes `share` of its turn in every 16 views."""
    side, step = len(turns[0][0]), 70
    width, pitch = round(views * share) * step + 180, 4 * step
    for frame in range((len(turns) * pitch + width) // step + 1):
        picture = np.full((side, width + 2 * side, 3), 255, np.uint8)
        for i, turn in enumerate(turns):
            if 0 <= (left := frame * step - i * pitch) <= width + side:
                picture[:, left : left + side] = turn[left // step * len(turn) // views % len(turn)]
        yield np.ascontiguousarray(picture[:, side:-side])
