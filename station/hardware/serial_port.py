"""The cable to the motor board. It never waits long, and opens again after it is lost."""

import contextlib
import math
import secrets
import termios
import time

import serial

from station.config.line import LineConfig
from station.hardware.board import Host
from station.hardware.link import BOOTLOADER_S, Link
from station.line.messages import SetOutput
from station.line.setup import board_setup

_REOPEN_S = 0.5
_WRITE_TIMEOUT_S = 0.005  # with None or 0, pyserial spins for ever on a full buffer
_LOST = (serial.SerialException, OSError, termios.error)


class SerialBoard:
    def __init__(self, config: LineConfig, host: Host, device: str | None = None) -> None:
        """`device` replaces the config's port, as the simulated board's pty does."""
        self._device, self._baud = device or config.board.port, config.board.baud
        self._bootloader_s = 0.0 if device else BOOTLOADER_S
        outputs = 1 + max(c.output for c in board_setup(config) if isinstance(c, SetOutput))
        session = 1 + secrets.randbelow(2**32 - 1)
        self._link = Link(host, config.board.heartbeat_timeout_ms / 1000, outputs, session)
        self._port: serial.Serial | None = None
        self._tried_s = -math.inf

    @property
    def connected(self) -> bool:
        return self._link.welcome is not None

    @property
    def queue_depth(self) -> int | None:
        return self._link.welcome.queue_depth if self._link.welcome else None

    @property
    def damaged_packets(self) -> int:
        return self._link.damaged_packets

    def fileno(self) -> int | None:
        return self._port.fileno() if self._port else None

    def read(self) -> None:
        try:
            if self._port:
                data = self._port.read(4096)
                self._link.receive(data, time.monotonic())  # only now is it surely in the past
        except _LOST as error:
            self._lose(error)

    def write(self, now_s: float) -> None:
        """Open the port if need be, and send what the link has to send."""
        try:
            if not self._port and now_s - self._tried_s >= _REOPEN_S:
                self._tried_s = now_s
                self._open()
                self._link.opened(time.monotonic(), self._bootloader_s)
            data = self._link.transmit(now_s)
            if self._port and data:
                # Part of a packet may go out. The board drops it, and the link sends it again.
                with contextlib.suppress(serial.SerialTimeoutException):
                    self._port.write(data)
        except _LOST as error:
            self._lose(error)

    def close(self) -> None:
        if self._port:
            with contextlib.suppress(*_LOST):
                self._port.reset_output_buffer()  # or closing waits for it to drain
            with contextlib.suppress(*_LOST):
                self._port.close()
        self._port = None

    def _open(self) -> None:
        try:
            self._port = serial.Serial(
                self._device, self._baud, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
        except ValueError as error:  # how pyserial says that the adapter refuses the baud rate
            raise serial.SerialException(f"{error}; check board.baud") from None
        with contextlib.suppress(ValueError, NotImplementedError):  # only some adapters have it
            self._port.set_low_latency_mode(True)

    def _lose(self, error: Exception) -> None:
        # Close first: a device plugged in again gets a new name while the old one is open.
        self.close()
        self._link.drop(str(error.args[-1]) if error.args else type(error).__name__)
