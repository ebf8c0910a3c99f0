"""One core's share of a roller camera's fruit: it looks at them, and lays out their views."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from station.config.line import LineConfig
from station.forked import Shelf, Shelved
from station.images.strips import Cutout, cut_out
from station.line.admission import stale_look_s
from station.line.clocks import Window
from station.line.fruit import Sighting
from station.line.surveys import Place
from station.records.album import Kept, RollerAlbum
from station.vision.lens_watch import Specks
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.look import Look, look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import Found

_KEPT_MEASURERS = 8


class Shot(NamedTuple):
    pixels: Shelved
    pixel_format: str
    exposed_s: Window
    delivered_s: float


class Sitting(NamedTuple):
    """One fruit in a shot."""

    fruit_id: int
    measured_as: str
    found: Found
    place: Place


class _Taken(NamedTuple):
    look: Look
    exposed_s: Window
    delivered_s: float
    place: Place
    cutout: Cutout | None
    took_s: float


class Mapper:
    def __init__(
        self,
        config: LineConfig,
        measurer: Measurer,
        shelf: Shelf,
        one_of: int = 1,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        assert config.rollers
        self._shelf, self._one_of, self._clock = shelf, one_of, clock
        self._album, self._stale_s = RollerAlbum(config, one_of), stale_look_s(config)
        self._raw_every = config.records.raw_every
        self._newest, self._measurers = measurer, {measurer.version: measurer}
        self._taken: dict[int, list[_Taken | None]] = {}
        rows = round(2 + config.rollers.view_mm / config.rollers.pitch_mm)
        self._most_fruit = 2 * rows * config.lanes
        self._specks = Specks(rows)

    def measure_with(self, measurer: Measurer) -> None:
        """Fruit that are in view keep the measurer that they came in with."""
        earlier = list(self._measurers.items())[-_KEPT_MEASURERS:]
        self._newest, self._measurers = measurer, dict(earlier) | {measurer.version: measurer}

    def look(self, shot: Shot, sittings: Sequence[Sitting]) -> bool:
        """Whether the shot was still of use. One that has waited too long is dropped."""
        in_time = self._clock() - shot.delivered_s <= self._stale_s
        for version, group in groupby(sittings, lambda sitting: sitting.measured_as):
            measurer, alike = self._measurers.get(version, self._newest), list(group)
            looks = self._take(measurer, shot, alike) if in_time else [None] * len(alike)
            for sitting, taken in zip(alike, looks, strict=True):
                self._taken.setdefault(sitting.fruit_id, []).append(taken)
        # Fruit that came in two views' worth ago were on a schedule that has been voided.
        newest = max(self._taken, default=0)
        for fruit_id in [each for each in self._taken if each < newest - self._most_fruit]:
            del self._taken[fruit_id]
        return in_time

    def lay_out(self, fruit_id: int) -> Sighting | None:
        asked = self._taken.pop(fruit_id, [])
        if not (taken := [each for each in asked if each]):
            return None
        start_s, last = self._clock(), taken[-1]
        skin = lay_out([each.look for each in taken])
        self._album.add(fruit_id, skin, [each.cutout for each in taken if each.cutout])
        # What it would have taken with none of its looks dropped.
        looks_s = sum(each.took_s for each in taken) * len(asked) / len(taken)
        return Sighting(
            station=0,
            exposed_s=last.exposed_s,
            delivered_s=last.delivered_s,
            views=skin.views,
            frame_id=fruit_id,
            took_s=(looks_s + self._clock() - start_s) / self._one_of,
            surface=skin.surface,
            trail=tuple((each.exposed_s, each.place) for each in taken),
        )

    def kept(self, fruit_id: int, raw: bool) -> Kept:
        return self._album.kept(fruit_id, raw)

    def sees_dirt(self) -> bool:
        return self._specks.dirty

    def _take(self, measurer: Measurer, shot: Shot, sittings: list[Sitting]) -> list[_Taken]:
        start_s, pixels = self._clock(), self._shelf.get(shot.pixels)
        frame, taken = Frame.of(pixels, shot.pixel_format), []
        looks = look_at(measurer, frame, [sitting.found for sitting in sittings])
        took_s = (self._clock() - start_s) / len(looks)
        for (fruit_id, _, found, place), look in zip(sittings, looks, strict=True):
            if fruit_id % self._one_of == 0:  # the first mapper's, which alone is asked
                self._specks.observe(look.crop, look.defects, frame)
            is_recorded = self._raw_every is not None and fruit_id % self._raw_every == 0
            cutout = cut_out(pixels, shot.pixel_format, found) if is_recorded else None
            taken.append(_Taken(look, shot.exposed_s, shot.delivered_s, place, cutout, took_s))
        return taken
