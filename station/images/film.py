"""A video of a belt or of rollers, graded. Its direction, lanes and rolling are worked out."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np

from station.config.rollers import LEAST_SEEN_PCT
from station.errors import InputError
from station.grading.judge import Judge
from station.grading.verdict import Verdict
from station.images.passes import TURNING_DEG, Pass, passes
from station.images.pictures import Picture
from station.images.video import Video
from station.line.fruit import Sighting
from station.vision.compiled import Array, Bytes
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import usual_width_px

_SAMPLES = 12
_UNSEEN_WIDTH = 0.25  # of the frame's shorter side, if no sample has a fruit in it
_ON_ROLLERS = 0.2  # of the fruit: if this many turn, the rest should have
_BETWEEN_LANES = 0.5  # of a fruit's width, in which no fruit's middle travels


@dataclass(frozen=True, slots=True)
class Filmed:
    lane: int
    verdict: Verdict
    sighting: Sighting
    passing: Pass
    sheet: Array | None
    """Its views and its unrolled skin, if they were asked for."""


class Film:
    """Lanes and rolling are known only at the end, so measurements wait in a file until then."""

    def __init__(self, video: Video, measurer: Measurer, draws: bool = False) -> None:
        self.video, self._measurer, self._draws = video, measurer, draws
        self.frames = self.turning = 0
        self._offsets: list[int] = []
        self._courses: list[Pass] = []

    @property
    def rolling(self) -> bool:
        return self.turning > _ON_ROLLERS * len(self._offsets)

    def graded(
        self, judge: Judge, progress: Callable[[Iterable[Picture]], Iterable[Picture]] = iter
    ) -> Iterator[Filmed]:
        """Each fruit, in the order in which they passed."""
        with tempfile.TemporaryFile() as spool:
            self._measure(progress(self.video), spool)
            least_seen_pct = LEAST_SEEN_PCT if self.rolling else 0
            for index, lane in in_order(self._courses):
                spool.seek(self._offsets[index])
                passing, (views, surface, jpeg) = pickle.load(spool)
                sheet = None if jpeg is None else cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
                verdict = judge.judge(views, surface, least_seen_pct)
                yield Filmed(
                    lane, verdict, Sighting(0, (0, 0), 0, views, surface=surface), passing, sheet
                )

    def _measure(self, pictures: Iterable[Picture], spool: IO[bytes]) -> None:
        def counted() -> Iterator[Bytes]:
            for self.frames, picture in enumerate(pictures, 1):
                yield picture.pixels

        fruit_px = fruit_width_px(self.video, self._measurer)
        for passing, mapped in passes(counted(), self._measurer, fruit_px, self._draws):
            self._offsets.append(spool.tell())
            self._courses.append(passing._replace(path=[]))
            self.turning += mapped.surface.turned_deg > TURNING_DEG
            pickle.dump((passing, mapped), spool)


def fruit_width_px(video: Video, measurer: Measurer) -> float:
    coloured = False

    def frames() -> Iterator[Frame]:
        nonlocal coloured
        for picture in video.samples(_SAMPLES):
            coloured = coloured or not picture.is_grey
            yield picture.frame

    width_px = usual_width_px(measurer, frames())
    if width_px and not coloured:
        raise InputError(f"{video.path} has no colour, which the recipe needs.")
    return width_px or _UNSEEN_WIDTH * min(video.size_px)


def in_order(courses: Sequence[Pass]) -> list[tuple[int, int]]:
    """The index of each pass as it came by, and its lane from the picture's top or left."""
    if not courses:
        return []
    width_px = float(np.median([course.width_px for course in courses]))
    heading = sum(course.travel for course in courses) / len(courses)
    if abs(heading) < _BETWEEN_LANES * width_px:  # they turned where they stood
        return [(index, 1) for index in range(len(courses))]
    heading /= abs(heading)
    across = 1j * heading
    across *= np.sign(max(across.real, across.imag, key=abs))
    sideways = np.array([((course.start + course.travel / 2) / across).real for course in courses])
    ranked = np.sort(sideways)
    lane_starts = ranked[1:][np.diff(ranked) > _BETWEEN_LANES * width_px]
    lanes = 1 + np.searchsorted(lane_starts, sideways, side="right")
    behind = [((course.carried - course.start) / heading).real for course in courses]
    return [(index, int(lanes[index])) for index in np.argsort(behind, kind="stable").tolist()]
