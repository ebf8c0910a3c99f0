"""A roller line's camera process, which spreads one camera's work over every core."""

import contextlib
import threading
from multiprocessing.connection import Connection

from station.forked import COPIES, Forked, Shelf
from station.hardware.camera import Camera, Capture
from station.line.surveys import Order
from station.parallel import keep_freed_memory
from station.service.camera_worker import Job, Worker
from station.service.mapper import Mapper
from station.service.turntable import Turntable
from station.vision.finding.locate import by_contrast
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame

_LIGHT_EVERY = 4  # frames
_PATIENCE_S = 30.0  # with a mapper, which may have to compile for a new recipe


class RollerWorker(Worker[Turntable]):
    def __init__(self, job: Job, pipe: Connection) -> None:
        keep_freed_memory()
        shelf = Shelf()
        mapper = Mapper(job.config, job.measurer, shelf, COPIES)
        mappers = [Forked(mapper, shelf, _PATIENCE_S) for _ in range(COPIES)]
        self._turntable = Turntable(job.config, job.measurer, shelf, mappers, self._send)
        super().__init__(job, pipe, self._turntable)
        self._dropped = 0
        # An order answers a frame, so it cannot wait for the next.
        threading.Thread(target=self._listen, name="orders", daemon=True).start()

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                order = self._pipe.recv()
                if isinstance(order, Order):
                    self._turntable.obey(order)
                elif isinstance(order, Measurer):
                    self._turntable.measure_with(order)
                else:
                    self._lens.accept_light()

    def _take_orders(self, camera: Camera) -> None:
        if self._turntable.failure:
            raise self._turntable.failure
        dropped = self._turntable.dropped
        self._skipped, self._dropped = self._skipped + (dropped > self._dropped), dropped

    def _measure(self, capture: Capture, frame: Frame, start_s: float) -> None:
        self._turntable.survey(self._frames, capture)
        if self._frames % _LIGHT_EVERY == 0:
            measurer = self._measurer
            overview, _ = by_contrast(frame, frame.box_of(measurer.region), 100, measurer.optics)
            self._lens.observe_rollers(overview, self._turntable.dirty)
            self._turntable.check_lens()
