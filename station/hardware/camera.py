"""What the station needs of a camera, real or simulated."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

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


class Camera(Protocol):
    @property
    def serial(self) -> str | None: ...

    def capture(self, timeout_s: float) -> AbstractContextManager[Capture | None]:
        """The next frame, or None if there is none in time."""

    def trigger(self) -> None:
        """Expose a frame now, if the camera is set up for a software trigger."""

    def close(self) -> None: ...
