"""A session over a port. It never waits long, and opens the port again after it is lost."""

import math
import time
from abc import ABC, abstractmethod

from station.hardware.ports import LOST, Port
from station.hardware.session import Session

_REOPEN_S = 0.5


class CabledBoard[SessionT: Session](ABC):
    def __init__(self, link: SessionT) -> None:
        self.link = link
        self._port: Port | None = None
        self._tried_s = -math.inf

    @property
    def connected(self) -> bool:
        return self.link.welcome is not None

    @property
    def queue_depth(self) -> int | None:
        return self.link.welcome.queue_depth if self.link.welcome else None

    @property
    def damaged_packets(self) -> int:
        return self.link.damaged_packets

    @property
    def due_s(self) -> float:
        return self.link.due_s

    def fileno(self) -> int | None:
        return self._port.fileno() if self._port else None

    def read(self) -> None:
        try:
            if self._port:
                data = self._port.read()
                self.link.receive(data, time.monotonic())  # only now is it surely in the past
        except LOST as error:
            self._lose(error)

    def write(self, now_s: float) -> None:
        """Open the port if need be, and send what the link has to send."""
        try:
            if not self._port and now_s - self._tried_s >= _REOPEN_S:
                self._tried_s = now_s
                self._port = self._open()
            data = self.link.transmit(now_s)
            if self._port:
                self._port.write(data)
        except LOST as error:
            self._lose(error)

    def close(self) -> None:
        if self._port:
            self._port.close()
        self._port = None

    @abstractmethod
    def _open(self) -> Port: ...

    def _lose(self, error: Exception) -> None:
        # Close first: a device plugged in again gets a new name while the old one is open.
        self.close()
        self.link.drop(str(error.args[-1]) if error.args else type(error).__name__)
