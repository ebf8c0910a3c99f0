"""A roller camera's work: survey each frame, and hand the fruit that are named to the mappers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from station.config.line import LineConfig
from station.forked import Copy, Shelf
from station.hardware.camera import Capture
from station.line.admission import stale_look_s
from station.line.fruit import Sighting
from station.line.surveys import LookAt, Order, Place, Survey
from station.records.album import Kept, Ring
from station.service.field import check_field, lanes_box, place_of
from station.service.mapper import Mapper, Shot, Sitting
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found, survey

FRUIT_SHARE = 0.8  # of the pitch: about the width of the fruit that a cup is built for


class _Held(NamedTuple):
    shot: Shot
    found: list[Found]
    places: tuple[Place, ...]


class Turntable(Ring):
    """One thread surveys and another gives the orders. Each fruit keeps to one mapper."""

    def __init__(
        self,
        config: LineConfig,
        measurer: Measurer,
        shelf: Shelf,
        mappers: Sequence[Copy[Mapper]],
        send: Callable[[Survey | Sighting], None],
    ) -> None:
        assert config.rollers
        self.dropped = 0
        """Shots that had waited too long to be of use."""
        self.failure: BaseException | None = None
        """A mapper's, for the camera's process to die of."""
        self.dirty = False
        """Whether the lens was, when `check_lens` was last answered."""
        self._rollers, self._station = config.rollers, config.stations[0]
        self._measurer, self._shelf, self._mappers, self._send = measurer, shelf, mappers, send
        self._held: dict[int, _Held] = {}
        self._stale_s = stale_look_s(config)

    def measure_with(self, measurer: Measurer) -> None:
        self._measurer = measurer
        for mapper in self._mappers:
            self._then(mapper.call(Mapper.measure_with, measurer), lambda _: None)

    def survey(self, frame_id: int, capture: Capture) -> None:
        measurer, rollers, station = self._measurer, self._rollers, self._station
        frame, optics = Frame.of(capture.pixels, capture.pixel_format), measurer.optics
        assert optics
        check_field(rollers, frame, optics, station)
        fruit_px = FRUIT_SHARE * rollers.pitch_mm / optics.least_mm_per_px()
        found = survey(measurer, frame, fruit_px, lanes_box(rollers, frame, optics, station))
        places = tuple(place_of(each, frame, optics, station.camera.travel) for each in found)
        # The controller answers none while the board is disarmed.
        for old_id, held in list(self._held.items()):
            if capture.delivered_s - held.shot.delivered_s > self._stale_s:
                self._held.pop(old_id, None)
        if found:
            when = capture.exposed_s, capture.delivered_s
            shot = Shot(self._shelf.put(capture.pixels), capture.pixel_format, *when)
            self._held[frame_id] = _Held(shot, found, places)
        self._send(Survey(frame_id, capture.exposed_s, places))

    def obey(self, order: Order) -> None:
        if not isinstance(order, LookAt):
            mapped = self._mapper_of(order.fruit_id).call(Mapper.lay_out, order.fruit_id)
            self._then(mapped, self._pass_on)
        elif held := self._held.pop(order.frame_id, None):
            shares: dict[Copy[Mapper], list[Sitting]] = defaultdict(list)
            for i, fruit_id, measured_as in order.subjects:
                sitting = Sitting(fruit_id, measured_as, held.found[i], held.places[i])
                shares[self._mapper_of(fruit_id)].append(sitting)
            for mapper, sittings in shares.items():
                self._then(mapper.call(Mapper.look, held.shot, sittings), self._count)

    def check_lens(self) -> None:
        """Fruit go to the mappers in turn, so any one of them has seen the whole picture."""
        self._then(self._mappers[0].call(Mapper.sees_dirt), partial(setattr, self, "dirty"))

    def kept(self, frame_id: int, raw: bool) -> Kept:
        return self._mapper_of(frame_id).call(Mapper.kept, frame_id, raw).result()

    def _mapper_of(self, fruit_id: int) -> Copy[Mapper]:
        return self._mappers[fruit_id % len(self._mappers)]

    def _pass_on(self, sighting: Sighting | None) -> None:
        if sighting:
            self._send(sighting)

    def _count(self, in_time: bool) -> None:
        self.dropped += not in_time

    def _then[T](self, asked: Future[T], use: Callable[[T], None]) -> None:
        def done(_: Future[T]) -> None:
            if error := asked.exception():
                self.failure = error
            else:
                use(asked.result())

        asked.add_done_callback(done)
