"""GenICam cameras, through harvesters and the maker's GenTL producer."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Callback, Harvester, ImageAcquirer

from station.config.camera import CameraConfig
from station.errors import InputError
from station.hardware.camera import Arrivals, Attached, CameraError, Capture
from station.vision.compiled import Array

_ERRORS = (gentl.GenericException, genapi.GenericException)  # two trees with no common root
_BUFFERS = 8
_FETCH_S = 1e-4  # 0 would wait for ever
_POLL_S = 0.0005
_PROBE_S = 1.0
_SILENT_S = 3.0


def list_genicam(cti: Path | None) -> list[Attached]:
    with _translated("Listing cameras"), _harvester(cti) as harvester:
        return [
            Attached(
                info.serial_number,
                info.model,
                CameraConfig(driver="genicam", cti=cti, serial=info.serial_number, trigger="free"),
            )
            for info in harvester.device_info_list
        ]


class GenicamCamera:
    def __init__(self, config: CameraConfig) -> None:
        self.serial, self._config = config.serial, config
        self._incomplete = _Counter()
        with contextlib.ExitStack() as stack, _translated(f"Opening camera {self.serial}"):
            # Each camera has its own Harvester, since updating one destroys all its cameras.
            self._acquirer = self._acquire(stack.enter_context(_harvester(config.cti)))
            stack.callback(self._acquirer.destroy)
            self._nodes = self._acquirer.remote_device.node_map
            self._configure()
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

    @contextlib.contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        with _translated(f"Camera {self.serial}"):
            buffer = self._fetch(time.monotonic() + timeout_s)
            if buffer is None:
                yield None
                return
            with buffer:  # which hands it back to be overwritten
                image, now_s = buffer.payload.components[0], time.monotonic()
                self._framed_s = now_s
                # The buffer's own format is the truth: a camera may ignore the one it was given.
                yield Capture(
                    unpadded(image), image.data_format, self._arrivals.exposed_s(now_s), now_s
                )

    def trigger(self) -> None:
        with _translated(f"Triggering camera {self.serial}"):
            self._nodes.TriggerSoftware.execute()

    def close(self) -> None:
        with contextlib.suppress(*_ERRORS):  # it may have been unplugged
            self._open.close()

    def _acquire(self, harvester: Any) -> Any:
        serials = [info.serial_number for info in harvester.device_info_list]
        if self.serial not in serials:
            attached = ", ".join(serials) or "none"
            raise CameraError(f"There is no camera {self.serial}. Those attached: {attached}.")
        handler = signal.getsignal(signal.SIGINT)
        try:
            return harvester.create(serials.index(self.serial))
        finally:
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, handler)  # harvesters puts its own in

    def _fetch(self, deadline_s: float) -> Any:
        while True:
            start_s, incomplete = time.monotonic(), self.incomplete
            if buffer := self._acquirer.try_fetch(timeout=_FETCH_S):
                return buffer
            if self.incomplete == incomplete:
                # A poll that is held up can time out without looking: trust the last but one.
                self._arrivals.empty_s, self._polled_s = self._polled_s, start_s
            if start_s - self._probed_s > _PROBE_S:
                self._probe(start_s)
            if start_s >= deadline_s:
                return None
            time.sleep(_POLL_S)

    def _probe(self, now_s: float) -> None:
        """An unplugged camera just sends nothing, as does a triggered one with no fruit."""
        self._probed_s = now_s
        self._nodes.Width.get_value(False, True)  # past the cache
        if self._config.trigger == "free" and now_s - self._framed_s > _SILENT_S:
            raise CameraError(f"Camera {self.serial} runs free, but sends no whole frame.")

    def _configure(self) -> None:
        config = self._config
        self._set_if_present("AcquisitionMode", "Continuous")
        if config.pixel_format:
            self._set("pixel_format", config.pixel_format, "PixelFormat")
        if config.region_px:
            left, top, width, height = config.region_px
            # The old offsets could leave no room for the new size.
            steps = ("OffsetX", 0), ("OffsetY", 0), ("Width", width), ("Height", height)
            for node, value in (*steps, ("OffsetX", left), ("OffsetY", top)):
                if value or hasattr(self._nodes, node):
                    self._set("region_px", value, node)
        if config.exposure_us:
            self._set_if_present("ExposureAuto", "Off")
            self._set("exposure_us", config.exposure_us, "ExposureTime", "ExposureTimeAbs")
        if config.gain_db is not None:
            self._set_if_present("GainAuto", "Off")
            self._set("gain_db", config.gain_db, "Gain", "GainAbs")
        if config.white_balance:
            self._set_if_present("BalanceWhiteAuto", "Off")
            for colour, ratio in zip(("Red", "Green", "Blue"), config.white_balance, strict=True):
                self._set("white_balance", colour, "BalanceRatioSelector")
                self._set("white_balance", ratio, "BalanceRatio", "BalanceRatioAbs")
        self._set_if_present("TriggerSelector", "FrameStart")
        if config.trigger == "free":
            self._set_if_present("TriggerMode", "Off")
            if config.frame_rate:
                self._set_if_present("AcquisitionFrameRateEnable", True)
                self._set("frame_rate", config.frame_rate, "AcquisitionFrameRate")
        else:
            source = "Software" if config.trigger == "software" else config.trigger_source
            self._set("trigger", "On", "TriggerMode")
            self._set("trigger_source", source, "TriggerSource")

    def _set_if_present(self, name: str, value: object) -> None:
        with contextlib.suppress(CameraError):
            self._set(name, value, name)

    def _set(self, setting: str, value: Any, *names: str) -> None:
        """Write the first of these nodes that the camera has, and see that the value took."""
        whose = f"Camera {self.serial}"
        node = next((getattr(self._nodes, n) for n in names if hasattr(self._nodes, n)), None)
        if node is None:
            raise CameraError(f"{whose} has no {names[0]}. Remove or change its {setting}.")
        try:
            if node.value != value:
                node.value = round(value) if isinstance(node, genapi.IInteger) else value
        except _ERRORS:
            raise CameraError(f"{whose} refuses {names[0]} = {value}. {_choices(node)}") from None
        # A camera rounds a time or a gain to its own steps.
        near = isinstance(value, float) and abs(node.value - value) <= 0.05 * abs(value) + 0.1
        if node.value != value and not near:
            raise CameraError(
                f"{whose} keeps {names[0]} at {node.value}, not {value}. Change its {setting}."
            )


def unpadded(image: Any) -> Array:
    """A buffer's pixels as (rows, columns[, channels]). harvesters leaves the rows' padding in."""
    channels = round(image.num_components_per_pixel)
    if image.data is None or image.data.size % image.height:
        raise CameraError(
            f"Frames in {image.data_format} cannot be read. Set another pixel_format."
        )
    rows: Array = image.data.reshape(image.height, -1)[:, : image.width * channels]
    return rows if channels == 1 else rows.reshape(image.height, image.width, channels)


class _Counter(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


def _choices(node: Any) -> str:
    if isinstance(node, genapi.IEnumeration):
        return f"It offers {', '.join(node.symbolics)}."
    if isinstance(node, genapi.IInteger):
        return f"It takes {node.min} to {node.max}, in steps of {node.inc}."
    return f"It takes {node.min:g} to {node.max:g}." if isinstance(node, genapi.IFloat) else ""


@contextlib.contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise CameraError(f"{doing} failed: {str(error).strip().splitlines()[0]}") from error


@contextlib.contextmanager
def _harvester(cti: Path | None) -> Iterator[Any]:
    """Loaded with `cti`, or else with the producers that their installers have registered."""
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    producers = [cti] if cti else [path for f in folders for path in sorted(Path(f).glob("*.cti"))]
    if not producers:
        raise CameraError(
            "No GenTL producer is installed. Install the maker's, and give its cti file."
        )
    with Harvester() as harvester:
        for producer in producers:
            try:
                harvester.add_file(str(producer), check_existence=True, check_validity=True)
            except OSError:
                raise InputError(f"{producer} is not a GenTL producer. Check the path.") from None
        harvester.update()
        yield harvester
