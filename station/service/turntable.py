"""A roller camera's work: survey each frame, look at the fruit it is told to, and lay them out."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import NamedTuple

from station.config.line import LineConfig
from station.hardware.camera import Capture
from station.images.strips import Cutout, cut_out
from station.line.admission import stale_look_s
from station.line.clocks import Window
from station.line.fruit import Sighting
from station.line.surveys import LayOut, LookAt, Order, Place, Survey
from station.records.album import RollerAlbum
from station.service.field import check_field, lanes_box, place_of
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.look import Look, look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import Found, survey

_FRUIT_SHARE = 0.8  # of the pitch: about the width of the fruit that a cup is built for
_HELD_FRAMES = 16  # that the controller has not answered, as while the board is disarmed
_KEPT_MEASURERS = 8


class _Held(NamedTuple):
    capture: Capture
    """With pixels of its own."""
    found: list[Found]
    places: tuple[Place, ...]


@dataclass(frozen=True, slots=True)
class _Taken:
    look: Look
    exposed_s: Window
    delivered_s: float
    place: Place
    cutout: Cutout | None
    took_s: float


class Turntable:
    """One thread surveys and another gives the orders. The pool does the rest."""

    def __init__(
        self,
        config: LineConfig,
        measurer: Measurer,
        album: RollerAlbum,
        send: Callable[[Survey | Sighting], None],
        pool: Executor,
        threads: int = 1,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        assert config.rollers
        self.dropped = 0
        """Looks that had waited too long to be of use."""
        self._rollers, self._station = config.rollers, config.stations[0]
        self._album, self._send, self._pool, self._threads = album, send, pool, threads
        self._clock, self._stale_s = clock, stale_look_s(config)
        self._raw_every = config.records.raw_every
        self._newest, self._measurers = measurer, {measurer.version: measurer}
        self._held: dict[int, _Held] = {}
        self._taken: dict[int, list[Future[_Taken | None]]] = {}
        # Any more than fit in the view were on a schedule that has been voided.
        self._most_fruit = config.lanes * round(2 + self._rollers.view_mm / self._rollers.pitch_mm)

    def measure_with(self, measurer: Measurer) -> None:
        """Fruit that are in view keep the measurer that they came in with."""
        earlier = list(self._measurers.items())[-_KEPT_MEASURERS:]
        self._newest, self._measurers = measurer, dict(earlier) | {measurer.version: measurer}

    def survey(self, frame_id: int, capture: Capture) -> None:
        start_s, measurer = self._clock() - capture.unpacking_s, self._newest
        frame, optics = Frame.of(capture.pixels, capture.pixel_format), measurer.optics
        assert optics
        check_field(self._rollers, frame, optics, self._station)
        fruit_px = _FRUIT_SHARE * self._rollers.pitch_mm / optics.least_mm_per_px()
        found = survey(measurer, frame, fruit_px, lanes_box(self._rollers, frame, optics, self._station))
        places = tuple(place_of(each, frame, optics, self._station.camera.travel) for each in found)
        if found:
            own = replace(capture, pixels=capture.pixels.copy())
            self._held[frame_id] = _Held(own, found, places)
        self._held.pop(frame_id - _HELD_FRAMES, None)
        self._send(Survey(frame_id, capture.exposed_s, places, 0))

    def obey(self, order: Order) -> None:
        if isinstance(order, LookAt):
            self._look_at(order)
        elif taken := self._taken.pop(order.fruit_id, None):
            # The pool works in order, so those looks will have begun by the time that this does.
            self._pool.submit(self._lay_out, order, taken).add_done_callback(Future.result)

    def _look_at(self, order: LookAt) -> None:
        if (held := self._held.pop(order.frame_id, None)) is None:
            return
        for place, fruit_id, measured_as in order.subjects:
            measurer = self._measurers.get(measured_as, self._newest)
            raw = self._raw_every is not None and fruit_id % self._raw_every == 0
            looking = self._pool.submit(self._take, held, place, measurer, raw)
            self._taken.setdefault(fruit_id, []).append(looking)
        for fruit_id in list(self._taken)[: -2 * self._most_fruit]:
            del self._taken[fruit_id]

    def _take(self, held: _Held, place: int, measurer: Measurer, raw: bool) -> _Taken | None:
        start_s, capture, found = self._clock(), held.capture, held.found[place]
        if start_s - capture.delivered_s > self._stale_s:
            self.dropped += 1
            return None
        look = look_at(measurer, Frame.of(capture.pixels, capture.pixel_format), found)
        cutout = cut_out(capture.pixels, capture.pixel_format, found) if raw else None
        when = capture.exposed_s, capture.delivered_s
        return _Taken(look, *when, held.places[place], cutout, self._share_since(start_s))

    def _lay_out(self, order: LayOut, looking: list[Future[_Taken | None]]) -> None:
        if not (taken := [each for future in looking if (each := future.result())]):
            return
        start_s, last = self._clock(), taken[-1]
        skin = lay_out([each.look for each in taken])
        self._album.add(order.fruit_id, skin, [each.cutout for each in taken if each.cutout])
        # What it would have taken with none of its looks dropped.
        looks_s = sum(each.took_s for each in taken) * len(looking) / len(taken)
        sighting = Sighting(
            station=0,
            exposed_s=last.exposed_s,
            delivered_s=last.delivered_s,
            views=skin.views,
            frame_id=order.fruit_id,
            took_s=looks_s + self._share_since(start_s),
            surface=skin.surface,
            trail=tuple((each.exposed_s, each.place) for each in taken),
        )
        self._send(sighting)

    def _share_since(self, start_s: float) -> float:
        return (self._clock() - start_s) / self._threads
