"""A video again, with each fruit ringed and named by its row."""

from collections import defaultdict
from collections.abc import Iterator

import cv2

from station.images.film import Filmed
from station.images.video import Video
from station.line.fruit import Record
from station.vision.compiled import Bytes
from station.vision.drawing import Colour, label

_BEST_TO_WORST: tuple[Colour, ...] = (90, 220, 60), (60, 220, 220), (40, 150, 255), (60, 60, 255)
_RECHECKED: Colour = 255, 170, 90
_CLEARANCE = 1.08


class Annotations:
    def __init__(self, grades: list[str]) -> None:
        self._grades = grades
        self._by_frame = defaultdict[int, list[tuple[int, int, int, str, Colour]]](list)

    def add(self, filmed: Filmed, record: Record) -> None:
        colour, grade = _RECHECKED, record.verdict.grade
        if grade and not record.doubt:
            rank = self._grades.index(grade) / max(len(self._grades) - 1, 1)
            colour = _BEST_TO_WORST[round(rank * (len(_BEST_TO_WORST) - 1))]
        text, radius = (
            f"{record.fruit_id} {record.outlet}",
            _CLEARANCE * filmed.passing.width_px / 2,
        )
        for frame, x, y in filmed.passing.path:
            self._by_frame[frame].append((round(x), round(y), round(radius), text, colour))

    def drawn_on(self, video: Video) -> Iterator[Bytes]:
        for number, picture in enumerate(video):
            for x, y, radius, text, colour in self._by_frame.pop(number, ()):
                cv2.circle(picture.pixels, (x, y), radius, colour, 1 + radius // 60, cv2.LINE_AA)
                label(picture.pixels, text, x, y + radius, radius / 140, colour)
            yield picture.pixels
