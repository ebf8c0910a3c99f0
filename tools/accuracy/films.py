"""Rolling fruit: rendered balls whose spots are known, and the real fruit of `turning`."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.images.film import Film, Filmed
from station.images.video import Video, write_video
from station.vision.compiled import Array, Bytes
from tools.accuracy.balls import MM_PER_PX, Ball, Scene
from tools.accuracy.common import Figures, pct

SCENES = (
    Scene(seed=101),
    Scene(seed=102, views=10, width_px=960, carrier=(20, 20, 20), pattern=0.02),
    Scene(seed=103, views=20, width_px=1920, carrier=(50, 80, 150), glare=140),
    Scene(seed=104, views=16, carrier=(170, 170, 165), pattern=0.07, glare=0, turn_deg=30),
)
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
