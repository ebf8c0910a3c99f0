"""What the station needs of a camera, real or simulated."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from station.config.camera import CameraConfig
from station.errors import StationError
from station.line.clocks import Window
from station.vision.compiled import Array


class CameraError(StationError):
    """The camera is absent or has failed. Opening it again may succeed."""


@dataclass(frozen=True, slots=True)
class Capture:
    pixels: Array
    """The camera's own buffer, valid only inside the `capture` block."""
    pixel_format: str
    exposed_s: Window
    """On the host's monotonic clock. It must be true, however wide that makes it."""
    delivered_s: float
    unpacking_s: float = 0.0
    """What the driver has spent on it since, which is long for a packed format."""


@dataclass(frozen=True, slots=True)
class Attached:
    """A camera that could be opened."""

    serial: str
    model: str
    config: CameraConfig


@dataclass(frozen=True, slots=True)
class Description:
    """What an open camera says of itself, for `check`."""

    bus: Literal["gige", "usb"] | None = None
    interface: str = ""
    """The producer's name for the network port or USB controller that it is on."""
    throughput_mb_s: float | None = None
    """None if only its link holds it back."""
    buffers: int = 0
    unset: tuple[str, ...] = ()
    """Config lines that would fix the picture's other settings at their present values."""
    automatic: tuple[str, ...] = ()
    """The controls that it would not switch to manual."""


@runtime_checkable
class Described(Protocol):
    def describe(self) -> Description: ...


class Arrivals:
    """When a frame was exposed, judged by the host's clock alone.

    Cameras stamp frames in nanoseconds, in ticks or not at all, and their frame ids can hide a
    lost trigger. But a frame surely arrived after its queue was last seen empty.
    """

    def __init__(self, delay_ms: tuple[float, float], now_s: float) -> None:
        self._least_s, self._most_s = delay_ms[0] / 1000, delay_ms[1] / 1000
        self.empty_s = now_s

    def exposed_s(self, fetched_s: float) -> Window:
        return self.empty_s - self._most_s, fetched_s - self._least_s


class Camera(Protocol):
    @property
    def serial(self) -> str | None: ...

    @property
    def incomplete(self) -> int:
        """How many frames have been discarded because they arrived in part."""

    def capture(self, timeout_s: float) -> AbstractContextManager[Capture | None]:
        """The next frame, or None if there is none in time."""

    def trigger(self) -> None:
        """Expose a frame now, if the camera is set up for a software trigger."""

    def close(self) -> None: ...
