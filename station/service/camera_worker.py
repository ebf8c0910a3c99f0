"""A camera's own process: grab, measure in place, and send the small result on."""

import contextlib
import gc
import os
import select
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection

from station.config.camera import CameraConfig
from station.config.line import LineConfig
from station.errors import StationError
from station.hardware.camera import Camera, Capture
from station.line.admission import Triage, time_to_spare_s
from station.line.fruit import Sighting
from station.parallel import release_freed_memory
from station.records.album import Album, Ring
from station.service.processes import leave_signals_to_the_service
from station.service.viewfinder import Glance, Viewfinder
from station.vision.lens_watch import LensWatch, Symptoms
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.traffic import see_traffic
from station.vision.warm_up import warm_up

BEAT_S = 0.2
_REOPEN_S = 0.5
_NICENESS = 5  # under overload, the controller must still get the processor when it wants it


@dataclass(frozen=True, slots=True)
class Job:
    station: int
    open_camera: Callable[[], Camera]
    measurer: Measurer
    config: LineConfig
    belt_level: float | None
    """How bright the belt was when the light was last accepted."""

    @property
    def camera(self) -> CameraConfig:
        return self.config.stations[self.station].camera


@dataclass(frozen=True, slots=True)
class Health:
    """Sent at least every BEAT_S."""

    problem: str | None
    skipped: int = 0
    incomplete: int = 0
    frame_px: tuple[int, int] | None = None
    lens: Symptoms = field(default_factory=Symptoms)


class AcceptLight:
    """An order to take the present light as the usual one."""


class Worker[RingT: Ring](ABC):
    """Keeps a camera open and reports its health, whatever is done with the frames."""

    def __init__(self, job: Job, pipe: Connection, album: RingT) -> None:
        self.album, self._sending = album, threading.Lock()
        self._viewfinder = Viewfinder()
        self._job, self._pipe, self._measurer = job, pipe, job.measurer
        # Frame ids go on rising across a restart, so an old id never fetches a new picture.
        self._skipped, self._frames = 0, time.monotonic_ns()
        self._frame_px: tuple[int, int] | None = None
        self._free = job.camera.trigger == "free"
        self._triage = Triage(time_to_spare_s(job.config), job.camera)
        # Only on a belt does a trigger promise a fruit.
        self._lens = LensWatch(job.belt_level, triggered=not (self._free or job.config.rollers))

    def run(self) -> None:
        """Work until the controller closes the pipe."""
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                try:
                    with contextlib.closing(self._job.open_camera()) as camera:
                        self._watch(camera)
                except StationError as error:
                    self._send(Health(str(error)))
                    time.sleep(_REOPEN_S)

    def serve(self, requests: Connection) -> None:
        """Answer for pictures, on a thread of its own."""
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                asked = requests.recv()
                live = isinstance(asked, Glance)
                requests.send(self._viewfinder.answer(asked) if live else self.album.kept(*asked))

    def _watch(self, camera: Camera) -> None:
        leave_signals_to_the_service()  # a driver may have put its own handler in
        if optics := self._measurer.optics:
            optics.calibration.check_camera(camera.serial)
        release_freed_memory()
        beat_s, poll_s = 0.0, 0.001 if self._job.camera.trigger == "software" else BEAT_S / 2
        while True:
            if time.monotonic() - beat_s >= BEAT_S:
                beat_s = time.monotonic()
                self._send(
                    Health(
                        None,
                        self._skipped,
                        camera.incomplete,
                        self._frame_px,
                        self._lens.symptoms(),
                    )
                )
                self._skipped = 0
            with camera.capture(poll_s) as capture:
                self._take_orders(camera)
                if capture:
                    try:
                        self._consider(capture)
                    finally:  # a frame that cannot be measured is the one to look at
                        self._viewfinder.offer(capture)

    def _consider(self, capture: Capture) -> None:
        start_s = time.monotonic()
        if not self._triage.wants(capture.exposed_s, start_s):
            self._skipped += 1
            return
        frame = Frame.of(capture.pixels, capture.pixel_format)
        self._frames, self._frame_px = self._frames + 1, (frame.width_px, frame.height_px)
        self._measure(capture, frame, start_s)

    def _send(self, message: object) -> None:
        with self._sending:
            self._pipe.send(message)

    @abstractmethod
    def _take_orders(self, camera: Camera) -> None: ...

    @abstractmethod
    def _measure(self, capture: Capture, frame: Frame, start_s: float) -> None: ...


class BeltWorker(Worker[Album]):
    def __init__(self, job: Job, pipe: Connection) -> None:
        keeps_raw = job.config.records.raw_every is not None
        super().__init__(job, pipe, Album(keeps_raw, job.camera.trigger == "free"))

    def _take_orders(self, camera: Camera) -> None:
        while select.select([self._pipe], [], [], 0)[0]:
            order = self._pipe.recv()
            if isinstance(order, Measurer):
                self._measurer = order
            elif isinstance(order, AcceptLight):
                self._lens.accept_light()
            elif order.wanted:
                camera.trigger()
            else:
                self._triage.refuse(order.when_s)

    def _measure(self, capture: Capture, frame: Frame, start_s: float) -> None:
        inspection, optics = self._measurer.inspect(frame), self._measurer.optics
        traffic = None
        if self._free and optics:
            traffic = see_traffic(inspection, frame, optics, self._job.camera.travel)
        when, views = (capture.exposed_s, capture.delivered_s), (inspection.view,)
        took_s = time.monotonic() - start_s + capture.unpacking_s
        self._send(Sighting(self._job.station, *when, views, self._frames, traffic, took_s))
        self.album.add(self._frames, inspection, capture)
        if inspection.skin or not self._viewfinder.watched:  # its own triggers promise no fruit
            self._lens.observe(inspection, frame)


def work[RingT: Ring](
    kind: Callable[[Job, Connection], Worker[RingT]],
    job: Job,
    pipe: Connection,
    requests: Connection,
) -> None:
    leave_signals_to_the_service()
    os.nice(_NICENESS)
    any_recipe = replace(job.measurer, textured=True)
    warm_up(any_recipe, job.camera.pixel_format or "BayerRG8", job.config.rollers is not None)
    gc.freeze()
    worker = kind(job, pipe)
    threading.Thread(target=worker.serve, args=(requests,), name="album", daemon=True).start()
    worker.run()
