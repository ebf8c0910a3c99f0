"""GenICam cameras, through harvesters and the maker's GenTL producer."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harvesters.core import Callback, ImageAcquirer

from station.config.camera import CameraConfig
from station.errors import StationError
from station.hardware.camera import Arrivals, Attached, CameraError, Capture, Description
from station.hardware.genicam_link import is_gige, throughput_mb_s
from station.hardware.genicam_nodes import Nodes
from station.hardware.genicam_setup import left_to_the_camera, set_up, still_automatic
from station.hardware.producers import loaded, producers, serials, translated
from station.vision.compiled import Array

_BUFFERS = 8
_FETCH_S = 1e-4  # 0 would wait for ever
_POLL_S = 0.0005
_PROBE_S = 1.0
_SILENT_S = 3.0
_ANY_LINK_MB_S = 12_500  # 100 GigE, so that trying a camera leaves its throughput as it is


def list_genicam(cti: Path | None) -> tuple[list[Attached], list[str]]:
    """The cameras, and what is wrong with each installed producer that could not list its own."""
    attached: dict[str, Attached] = {}
    problems = []
    for producer in producers(cti):
        try:
            with loaded(producer) as harvester, translated(f"Listing the cameras of {producer}"):
                for serial, info in serials(harvester).items():
                    settings = {"cti": producer, "serial": serial, "link_mb_s": _ANY_LINK_MB_S}
                    config = CameraConfig(driver="genicam", trigger="free", **settings)
                    attached.setdefault(serial, Attached(serial, info.model, config))
        except StationError as error:
            if cti:
                raise
            problems.append(str(error))
    return list(attached.values()), problems


class GenicamCamera:
    def __init__(self, config: CameraConfig) -> None:
        self.serial, self._config = config.serial, config
        self._incomplete = _Counter()
        with translated(f"Opening camera {self.serial}"), contextlib.ExitStack() as stack:
            self._acquirer, self._info = self._acquire(stack)
            self._nodes = self._acquirer.remote_device.node_map
            set_up(Nodes(self._nodes, self.serial), config)
            self._acquirer.num_buffers = _BUFFERS
            self._acquirer.timeout_period_on_update_event_data_call = 0  # a wait holds the GIL
            self._acquirer.add_callback(ImageAcquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
            self._polled_s = self._framed_s = self._probed_s = time.monotonic()
            self._arrivals = Arrivals(config.delay_ms, self._polled_s)
            self._acquirer.start()
            self._open = stack.pop_all()

    @property
    def incomplete(self) -> int:
        return self._incomplete.count

    def describe(self) -> Description:
        nodes = Nodes(self._nodes, self.serial)
        with translated(f"Camera {self.serial}"):
            on_usb = any(word in str(self._info.tl_type).upper() for word in ("U3V", "USB"))
            return Description(
                bus="usb" if on_usb else "gige" if is_gige(nodes) else None,
                interface=self._info.parent.id_,
                throughput_mb_s=throughput_mb_s(nodes),
                buffers=_BUFFERS,
                unset=tuple(left_to_the_camera(nodes, self._config)),
                automatic=still_automatic(nodes),
            )

    @contextlib.contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        doing = f"Camera {self.serial}"
        with translated(doing):
            buffer, fetched_s = self._fetch(time.monotonic() + timeout_s)
        if buffer is None:
            yield None
            return
        # The caller's own exceptions pass through the yield, and are no fault of the camera's.
        try:
            with translated(doing):
                image = buffer.payload.components[0]
                # The buffer's own format is the truth: a camera may ignore the one it was given.
                pixels, pixel_format = unpadded(image), image.data_format
            self._framed_s = now_s = time.monotonic()
            exposed_s = self._arrivals.exposed_s(now_s)
            yield Capture(pixels, pixel_format, exposed_s, fetched_s, now_s - fetched_s)
        finally:
            with translated(doing):
                buffer.queue()  # to be overwritten

    def trigger(self) -> None:
        with translated(f"Triggering camera {self.serial}"):
            self._nodes.TriggerSoftware.execute()

    def close(self) -> None:
        self._open.close()

    def _acquire(self, stack: contextlib.ExitStack) -> tuple[Any, Any]:
        """Through the first producer that can open it. Several makers' may list one camera."""
        others: list[str] = []
        refusals: list[str] = []
        problems: list[str] = []
        for producer in producers(self._config.cti):
            found = {}
            try:
                with contextlib.ExitStack() as attempt:
                    harvester = attempt.enter_context(loaded(producer))
                    found = serials(harvester)
                    if self.serial is not None and self.serial in found:
                        with translated(f"Opening camera {self.serial} with {producer.name}"):
                            acquirer = _create(harvester, found[self.serial])
                        stack.push(attempt.pop_all())
                        return acquirer, found[self.serial]
                    others += found
            except StationError as error:
                if self._config.cti:
                    raise
                (refusals if self.serial in found else problems).append(str(error))
        absent = f"There is no camera {self.serial}. Those attached: {', '.join(others) or 'none'}."
        raise CameraError(" ".join(refusals or [absent, *problems]))

    def _fetch(self, deadline_s: float) -> tuple[Any, float]:
        """A buffer or None, and when the fetch began that found it and unpacked it."""
        while True:
            start_s, incomplete = time.monotonic(), self.incomplete
            if buffer := self._acquirer.try_fetch(timeout=_FETCH_S):
                return buffer, start_s
            if self.incomplete == incomplete:
                # A poll that is held up can time out without looking: trust the last but one.
                self._arrivals.empty_s, self._polled_s = self._polled_s, start_s
            if start_s - self._probed_s > _PROBE_S:
                self._probe(start_s)
            if start_s >= deadline_s:
                return None, start_s
            time.sleep(_POLL_S)

    def _probe(self, now_s: float) -> None:
        """An unplugged camera just sends nothing, as does a triggered one with no fruit."""
        self._probed_s = now_s
        self._nodes.Width.get_value(False, True)  # past the cache
        if self._config.trigger == "free" and now_s - self._framed_s > _SILENT_S:
            raise CameraError(f"Camera {self.serial} runs free, but sends no whole frame.")


def _create(harvester: Any, info: Any) -> Any:
    handler = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(info)
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # harvesters puts its own in


def unpadded(image: Any) -> Array:
    """A buffer's pixels as (rows, columns[, channels]). harvesters leaves the rows' padding in."""
    channels = round(image.num_components_per_pixel)
    samples = 0 if image.data is None else image.data.size
    if samples % image.height or samples < image.height * image.width * channels:
        raise CameraError(
            f"Frames in {image.data_format} cannot be read. Set another pixel_format."
        )
    rows: Array = image.data.reshape(image.height, -1)[:, : image.width * channels]
    return rows if channels == 1 else rows.reshape(image.height, image.width, channels)


class _Counter(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1
