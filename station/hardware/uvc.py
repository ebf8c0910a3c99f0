"""USB video cameras through OpenCV, and video files in their place."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from station.config.camera import CameraConfig
from station.hardware.camera import Arrivals, Attached, CameraError, Capture, Description

_BY_ID = Path("/dev/v4l/by-id")
_WAITED_S = 0.002  # a grab that takes this long found the queue empty
_AUTOMATIC = {  # each control, and V4L2's code for manual
    "white balance": (cv2.CAP_PROP_AUTO_WB, 0),
    "focus": (cv2.CAP_PROP_AUTOFOCUS, 0),
    "exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, 1),  # and with it the gain
}
_NO_SUCH_CONTROL = -1
_EXPOSURE_STEP_US = 100


def list_uvc() -> list[Attached]:
    return [attached_uvc(path) for path in sorted(_BY_ID.glob("*-video-index0"))]


def attached_uvc(device: Path) -> Attached:
    model = device.name.removeprefix("usb-").removesuffix("-video-index0")
    return Attached(str(device), model, CameraConfig(driver="uvc", device=device, trigger="free"))


class UvcCamera:
    """A video file plays at its own frame rate. When it ends, the camera is lost."""

    incomplete = 0

    def __init__(self, config: CameraConfig) -> None:
        self.serial, self._device = config.serial, Path(config.device or "")
        is_file = self._device.is_file()
        self._video = cv2.VideoCapture()
        # Only a path that exists is opened: OpenCV would take any other text for a URL or pipeline.
        backend = cv2.CAP_ANY if is_file else cv2.CAP_V4L2
        if not (self._device.exists() and self._video.open(str(self._device.resolve()), backend)):
            raise CameraError(f"{self._device} is absent, in use, or not a camera or a video.")
        self._config, self._region = config, config.region_px
        try:
            self._period_s = 1 / (self._video.get(cv2.CAP_PROP_FPS) or 30) if is_file else None
            if not is_file:
                self._configure(config)
                self._await_first_frame()
        except CameraError:
            self.close()
            raise
        self._due_s = time.monotonic()
        self._arrivals = Arrivals(config.delay_ms, self._due_s)

    @contextlib.contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        start_s = time.monotonic()
        if self._period_s:
            time.sleep(min(max(self._due_s - start_s, 0), timeout_s))
            if time.monotonic() < self._due_s:
                yield None
                return
        if not self._video.grab():
            raise CameraError(f"{self._device} has {'ended' if self._period_s else 'stopped'}.")
        arrived_s = time.monotonic()
        if self._period_s:
            arrived_s = self._arrivals.empty_s = self._due_s
            self._due_s += self._period_s
        elif arrived_s - start_s > _WAITED_S:
            self._arrivals.empty_s = arrived_s - _WAITED_S
        decoded, pixels = self._video.retrieve()
        if not decoded:
            self.incomplete += 1
            yield None
            return
        if self._region:
            left, top, width, height = self._region
            pixels = pixels[top : top + height, left : left + width]
        yield Capture(pixels, "BGR8", self._arrivals.exposed_s(arrived_s), arrived_s)

    def describe(self) -> Description:
        if self._period_s:
            return Description()
        config, unset = self._config, []
        if config.exposure_us is None and (steps := self._video.get(cv2.CAP_PROP_EXPOSURE)) > 0:
            unset.append(f"exposure_us: {steps * _EXPOSURE_STEP_US:.0f}")
        if config.focus is None and (focus := self._video.get(cv2.CAP_PROP_FOCUS)) >= 0:
            unset.append(f"focus: {focus:.0f}")
        automatic = [
            f"automatic {name}"
            for name, (control, manual) in _AUTOMATIC.items()
            if self._video.get(control) not in (manual, _NO_SUCH_CONTROL)
        ]
        return Description(unset=tuple(unset), automatic=tuple(automatic))

    def trigger(self) -> None:
        """It runs free."""

    def close(self) -> None:
        self._video.release()

    def _configure(self, config: CameraConfig) -> None:
        if config.gain_db is not None or config.white_balance:
            raise CameraError("UVC has no common units for gain or white balance. Use v4l2-ctl.")
        self._video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        for control, manual in _AUTOMATIC.values():
            self._video.set(control, manual)
        # Asked for more than it has, a camera gives its largest frame.
        self._video.set(cv2.CAP_PROP_FRAME_WIDTH, 10_000)
        self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, 10_000)
        if config.frame_rate:
            self._set(cv2.CAP_PROP_FPS, config.frame_rate, "frame_rate")
        if config.exposure_us:
            steps = max(round(config.exposure_us / _EXPOSURE_STEP_US), 1)
            self._set(cv2.CAP_PROP_EXPOSURE, steps, "exposure_us")
        if config.focus is not None:
            self._set(cv2.CAP_PROP_FOCUS, config.focus, "focus")

    def _await_first_frame(self) -> None:
        """It may take 10 s, and once it is open a camera that long silent counts as frozen."""
        if not self._video.grab():
            raise CameraError(
                f"{self._device} opens, but sends no frame. Give it a USB port of its own."
            )

    def _set(self, name: int, value: float, setting: str) -> None:
        self._video.set(name, value)
        if abs(self._video.get(name) - value) > 0.1 * value:
            raise CameraError(f"{self._device} does not take this {setting}. Change it.")
