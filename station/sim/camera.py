"""A camera that shows what the rig exposes."""

import select
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from station.hardware.camera import Capture
from station.images.pictures import Picture

EXPOSURE = struct.Struct("<idd")  # which prepared frame, when exposed, and when delivered


class Frames(Protocol):
    """What one station sees: each fruit, and last the bare belt."""

    def __len__(self) -> int: ...

    def open(self) -> Callable[[int], Picture]:
        """The result gives a frame by its index. That frame is valid until the next is taken."""


class SimulatedCamera:
    """Delivers frames that were prepared ahead, when the rig says so."""

    serial = None
    incomplete = 0

    def __init__(self, exposures: socket.socket, frames: Frames) -> None:
        self._exposures, self._frame = exposures, frames.open()
        while select.select([exposures], [], [], 0)[0]:
            exposures.recv(EXPOSURE.size)

    @contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        if not select.select([self._exposures], [], [], timeout_s)[0]:
            yield None
            return
        index, exposed_s, delivered_s = EXPOSURE.unpack(self._exposures.recv(EXPOSURE.size))
        frame, window_s = self._frame(index), (exposed_s - 1e-5, exposed_s + 1e-5)
        yield Capture(frame.pixels, frame.pixel_format, window_s, delivered_s)

    def trigger(self) -> None:
        """The rig exposes on the board's pulse, whichever way the config says it is wired."""

    def close(self) -> None:
        """The frames' memory goes when the camera does."""
