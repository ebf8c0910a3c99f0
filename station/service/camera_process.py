"""The controller's hold on a camera process, which it restarts when it dies or freezes."""

import contextlib
import select
import threading
import time
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from station.line.alarms import Kind
from station.line.controller import Controller, station_name
from station.line.follower import Triggered
from station.line.fruit import Sighting
from station.line.surveys import Order, Survey
from station.records.album import Kept
from station.service.camera_worker import AcceptLight, BeltWorker, Health, Job, work
from station.service.processes import CONTEXT
from station.service.roller_worker import RollerWorker
from station.service.viewfinder import Glance
from station.vision.measure import Measurer

_FIRST_WORD_S = 180.0  # the first start of all compiles the kernels
_OPENING_S = 30.0  # a webcam's first frame alone may take 10 s
_SILENCE_S = 1.5
_RESTART_S = 0.5


class CameraProcess:
    def __init__(self, job: Job, controller: Controller, now_s: float) -> None:
        self._job, self._controller = job, controller
        self._process: BaseProcess | None = None
        self._pipe: Connection | None = None
        self._album: Connection | None = None
        self._asking = threading.Lock()
        self._deadline_s = now_s
        self._first_word_s = _FIRST_WORD_S
        self.frame_px: tuple[int, int] | None = None
        self.skipped = self.incomplete = 0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def belt_level(self) -> float | None:
        return self._job.belt_level

    def fileno(self) -> int | None:
        return self._pipe.fileno() if self._pipe else None

    def read(self) -> None:
        now_s = time.monotonic()
        if not self._pipe:
            return
        try:
            message = self._pipe.recv()
        except EOFError, ConnectionError:
            self._restart_soon("its process ended", now_s)
            return
        station = self._job.station
        self._deadline_s, self._first_word_s = now_s + _SILENCE_S, _OPENING_S
        if isinstance(message, Sighting):
            self._controller.sighted(message)
        elif isinstance(message, Survey):
            self._controller.surveyed(message)
        elif message.problem:
            self._deadline_s = now_s + _OPENING_S
            self._controller.camera_lost(station, message.problem)
        else:
            self._controller.camera_ready(station)
            self._note(message, now_s)

    def _note(self, health: Health, now_s: float) -> None:
        if health.skipped:
            self.skipped += health.skipped
            self._controller.overloaded(now_s)
        self.incomplete, self.frame_px, lens = health.incomplete, health.frame_px, health.lens
        self._job = replace(self._job, belt_level=lens.usual_level or self._job.belt_level)
        drift = f"the belt is {abs(lens.drift):.0%} {'brighter' if lens.drift > 0 else 'darker'}"
        alarms, source = self._controller.alarms, station_name(self._job.station)
        for kind, present, detail in (
            (Kind.LIGHT_DRIFT, bool(lens.drift), drift),
            (Kind.LENS_DIRTY, lens.dirty, ""),
            (Kind.LENS_BLOCKED, lens.blocked, ""),
        ):
            alarms.show(kind, present, source, detail)

    def supervise(self, now_s: float) -> None:
        if now_s < self._deadline_s:
            return
        if self._pipe is None:
            self._start(now_s)
        elif not self._pipe.poll():
            self._restart_soon("its process froze", now_s)

    def measure_with(self, measurer: Measurer) -> None:
        if measurer.version != self._job.measurer.version:
            self._job = replace(self._job, measurer=measurer)
            self._order(measurer)

    def fetch(self, frame_id: int, raw: bool) -> Kept | None:
        """What the camera still holds of a frame. This waits, so it is not for the control loop."""
        kept = self.ask((frame_id, raw))
        return kept if isinstance(kept, Kept) else None

    def ask(self, request: Glance | tuple[int, bool]) -> object:
        with self._asking, contextlib.suppress(EOFError, OSError):
            if album := self._album:
                album.send(request)
                return album.recv()  # a frozen process is killed, which ends this
        return None

    def accept_light(self) -> None:
        self._order(AcceptLight())

    def triggered(self, trigger: Triggered) -> None:
        """Expose a wanted frame, or drop one that the board has exposed and is not wanted."""
        if trigger.wanted != (self._job.camera.trigger == "software"):
            return
        self.tell(trigger)

    def tell(self, order: Order | Triggered) -> None:
        # A camera that has frozen reads no orders, and the loop must not wait for it.
        if self._pipe and select.select([], [self._pipe], [], 0)[1]:
            self._order(order)

    def close(self) -> None:
        """Let it close its camera, since a driver that is killed may hold the device a while."""
        if self._pipe:
            self._pipe.close()
        if self._process:
            self._process.join(timeout=2)
            self._process.kill()

    def _order(self, order: object) -> None:
        if self._pipe:
            with contextlib.suppress(ConnectionError):  # `read` finds that out and deals with it
                self._pipe.send(order)

    def _start(self, now_s: float) -> None:
        self._pipe, far_end = CONTEXT.Pipe()
        self._album, albums_far_end = CONTEXT.Pipe()
        name = station_name(self._job.station)
        kind = RollerWorker if self._job.config.rollers else BeltWorker
        self._process = CONTEXT.Process(
            target=work, args=(kind, self._job, far_end, albums_far_end), name=name, daemon=True
        )
        self._process.start()
        far_end.close()
        albums_far_end.close()
        self._deadline_s = now_s + self._first_word_s

    def _restart_soon(self, why: str, now_s: float) -> None:
        if self._process and self._pipe:
            self._process.kill()
            self._pipe.close()
        self._process = self._pipe = None
        self._deadline_s = now_s + _RESTART_S
        self._controller.camera_lost(self._job.station, why)
