"""One core's share of a video: it surveys frames, and chooses and maps its fruit's views."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cv2

from station.forked import Shelf, Shelved
from station.vision.compiled import Array
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.drawing import contact_sheet
from station.vision.rolling.look import Look, look_at
from station.vision.rolling.poses import turned
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import Found, survey
from station.vision.rolling.tracks import glimpse
from station.vision.rolling.turning import steps_between
from station.vision.view import Surface, View

PIXEL_FORMAT = "BGR8"
_ALL_ROUND = math.radians(380)
_FIRST_COUNT, _MOST_LOOKS = 16, 28

type Sights = list[tuple[Found, Array]]
"""A frame's whole fruit, each with its glimpse."""


class Mapped(NamedTuple):
    views: tuple[View, ...]
    surface: Surface
    jpeg: Array | None
    """Of its views and its unrolled skin, if they were asked for."""


class _Gathering:
    """One fruit's looks. One that turns slowly or not at all is looked at less and less often."""

    def __init__(self) -> None:
        self.looks: list[Look] = []
        self._offers, self._every, self._count_at = 0, 1, _FIRST_COUNT

    def wants_a_look(self) -> bool:
        if len(self.looks) == self._count_at:
            self._take_stock()
        self._offers += 1
        return len(self.looks) < self._count_at and (self._offers - 1) % self._every == 0

    def _take_stock(self) -> None:
        angle = turned(steps_between([each.print for each in self.looks])[0])[-1]
        if angle >= _ALL_ROUND:
            self._count_at = 0
        elif angle * (_MOST_LOOKS - 1) > _ALL_ROUND * (len(self.looks) - 1):
            self._count_at = 1 + math.ceil((len(self.looks) - 1) * _ALL_ROUND / angle)
        else:
            self.looks, self._every = self.looks[::2], 2 * self._every
            self._count_at = max(_FIRST_COUNT, len(self.looks) + 1)


class Viewer:
    def __init__(self, measurer: Measurer, shelf: Shelf, fruit_px: float, draws: bool) -> None:
        self._measurer, self._shelf, self._fruit_px, self._draws = measurer, shelf, fruit_px, draws
        self._gathered: dict[int, _Gathering] = defaultdict(_Gathering)

    def survey(self, shelved: Shelved) -> Sights:
        frame = self._frame(shelved)
        whole = (found for found in survey(self._measurer, frame, self._fruit_px) if not found.cut)
        return [(found, glimpse(frame, found)) for found in whole]

    def offer(self, shelved: Shelved, fruit: Iterable[tuple[int, Found]]) -> None:
        """A frame in which these fruit, each with its number, have moved or changed."""
        wanted = {number: found for number, found in fruit if self._gathered[number].wants_a_look()}
        looks = look_at(self._measurer, self._frame(shelved), list(wanted.values()))
        for number, look in zip(wanted, looks, strict=True):
            self._gathered[number].looks.append(look)

    def lay_out(self, number: int) -> Mapped:
        skin = lay_out(self._gathered.pop(number).looks)
        jpeg = cv2.imencode(".jpg", contact_sheet(skin))[1] if self._draws else None
        return Mapped(skin.views, skin.surface, jpeg)

    def _frame(self, shelved: Shelved) -> Frame:
        return Frame.of(self._shelf.get(shelved), PIXEL_FORMAT)
