"""A camera that shows what the rig exposes."""

import pickle
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from station.hardware.camera import Capture
from station.images.pictures import Picture

_MOST_BYTES = 65_536

type OpenSensor = Callable[[], Callable[[Any], Picture]]
"""The result makes a frame from the rig's word of what is in view."""


def word_of(scene: object, exposed_s: float, delivered_s: float) -> bytes:
    """An exposure, as the rig's process sends it to a camera's."""
    return pickle.dumps((scene, exposed_s, delivered_s))


class Frames(Protocol):
    """What one station sees: each fruit, and last the bare belt."""

    def __len__(self) -> int: ...

    def open(self) -> Callable[[int], Picture]:
        """The result gives a frame by its index. That frame is valid until the next is taken."""


class SimulatedCamera:
    """Delivers frames that were prepared ahead, when the rig says so."""

    serial = None
    incomplete = 0

    def __init__(self, exposures: socket.socket, open_sensor: OpenSensor) -> None:
        self._exposures, self._frame = exposures, open_sensor()
        while select.select([exposures], [], [], 0)[0]:
            exposures.recv(_MOST_BYTES)

    @contextmanager
    def capture(self, timeout_s: float) -> Iterator[Capture | None]:
        if not select.select([self._exposures], [], [], timeout_s)[0]:
            yield None
            return
        scene, exposed_s, delivered_s = pickle.loads(self._exposures.recv(_MOST_BYTES))
        frame, window_s = self._frame(scene), (exposed_s - 1e-5, exposed_s + 1e-5)
        yield Capture(frame.pixels, frame.pixel_format, window_s, delivered_s)

    def trigger(self) -> None:
        """The rig exposes on the board's pulse, whichever way the config says it is wired."""

    def close(self) -> None:
        """The frames' memory goes when the camera does."""
