"""A camera that shows what the rig exposes."""

import select
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from station.hardware.camera import Capture

EXPOSURE = struct.Struct("<idd")  # which prepared frame, when exposed, and when delivered


class SimulatedCamera:
    """Delivers frames that were prepared ahead, in place, when the rig says so."""

    serial = None
    incomplete = 0

    def __init__(self, exposures: socket.socket, frames: list[tuple[Path, str]]) -> None:
        self._exposures = exposures
        self._frames = [(np.load(path, mmap_mode="r"), format_) for path, format_ in frames]
        for pixels, _ in self._frames:
            pixels.max()  # a real camera's buffers are in memory before their first use too
        while select.select([exposures], [], [], 0)[0]:
            exposures.recv(EXPOSURE.size)

    @contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        if not select.select([self._exposures], [], [], timeout_s)[0]:
            yield None
            return
        index, exposed_s, delivered_s = EXPOSURE.unpack(self._exposures.recv(EXPOSURE.size))
        pixels, pixel_format = self._frames[index]
        yield Capture(pixels, pixel_format, (exposed_s - 1e-5, exposed_s + 1e-5), delivered_s)

    def trigger(self) -> None:
        """The rig exposes on the board's pulse, whichever way the config says it is wired."""

    def close(self) -> None:
        self._frames.clear()
