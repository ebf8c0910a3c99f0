"""A camera's own process: grab, measure in place, and send the small result on."""

import contextlib
import gc
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from station.errors import StationError
from station.hardware.camera import Camera, Capture
from station.line.fruit import Sighting
from station.sim.warm_up import warm_up
from station.vision.frame import Frame
from station.vision.measure import Measurer

BEAT_S = 0.2
_REOPEN_S = 0.5


@dataclass(frozen=True, slots=True)
class Job:
    station: int
    open_camera: Callable[[], Camera]
    measurer: Measurer
    pixel_format: str
    stale_s: float
    """A frame that has waited this long is too late to be worth measuring."""
    poll_s: float
    """How long to wait for a frame before looking for orders."""


@dataclass(frozen=True, slots=True)
class Health:
    """Sent at least every BEAT_S."""

    problem: str | None
    skipped: int = 0


class SoftwareTrigger:
    """An order to expose a frame now."""


class Worker:
    def __init__(self, job: Job, pipe: Connection) -> None:
        self._job, self._pipe, self._measurer = job, pipe, job.measurer
        self._skipped = self._frames = 0

    def run(self) -> None:
        """Work until the controller closes the pipe."""
        warm_up(self._measurer, self._job.pixel_format)
        gc.freeze()
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                try:
                    with contextlib.closing(self._job.open_camera()) as camera:
                        self._watch(camera)
                except StationError as error:
                    self._pipe.send(Health(str(error)))
                    time.sleep(_REOPEN_S)

    def _watch(self, camera: Camera) -> None:
        _leave_signals_to_the_service()  # a driver may have put its own handler in
        if optics := self._measurer.optics:
            optics.calibration.check_camera(camera.serial)
        beat_s = 0.0
        while True:
            if time.monotonic() - beat_s >= BEAT_S:
                beat_s = time.monotonic()
                self._pipe.send(Health(None, self._skipped))
                self._skipped = 0
            with camera.capture(self._job.poll_s) as capture:
                self._take_orders(camera)
                if capture:
                    self._measure(capture)

    def _take_orders(self, camera: Camera) -> None:
        while self._pipe.poll():
            order = self._pipe.recv()
            if isinstance(order, Measurer):
                self._measurer = order
            else:
                camera.trigger()

    def _measure(self, capture: Capture) -> None:
        if time.monotonic() - capture.exposed_s[1] > self._job.stale_s:
            self._skipped += 1
            return
        inspection = self._measurer.inspect(Frame.of(capture.pixels, capture.pixel_format))
        self._frames += 1
        when = capture.exposed_s, capture.delivered_s
        self._pipe.send(Sighting(self._job.station, *when, (inspection.view,), self._frames))


def work(job: Job, pipe: Connection) -> None:
    _leave_signals_to_the_service()
    Worker(job, pipe).run()


def _leave_signals_to_the_service() -> None:
    """Fruit on the belt still need their camera while the service winds down."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
