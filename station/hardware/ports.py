"""A serial port and a TCP connection, neither of which waits."""

import contextlib
import errno
import math
import socket
import termios
import time
from typing import Protocol

import serial

LOST = (serial.SerialException, OSError, termios.error)
"""What a port raises once it is of no more use."""

_WRITE_TIMEOUT_S = 0.005  # with None or 0, pyserial spins for ever on a full buffer
_MOST_BYTES = 4096


class Port(Protocol):
    def fileno(self) -> int: ...
    def read(self) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class SerialPort:
    def __init__(self, device: str, baud: int, parity: str = "N", stop_bits: int = 1) -> None:
        try:
            self._port = serial.Serial(
                device,
                baud,
                parity=parity,
                stopbits=stop_bits,
                timeout=0,
                write_timeout=_WRITE_TIMEOUT_S,
                exclusive=True,
            )
        except ValueError as error:  # how pyserial says that the adapter refuses the baud rate
            raise serial.SerialException(f"{error}; check board.baud") from None
        with contextlib.suppress(ValueError, NotImplementedError):  # only some adapters have it
            self._port.set_low_latency_mode(True)

    def fileno(self) -> int:
        return self._port.fileno()

    def read(self) -> bytes:
        return self._port.read(_MOST_BYTES)

    def write(self, data: bytes) -> None:
        # Part of a packet may go out. The board drops it, and the link sends it again.
        with contextlib.suppress(serial.SerialTimeoutException):
            if data:
                self._port.write(data)

    def close(self) -> None:
        with contextlib.suppress(*LOST):
            self._port.reset_output_buffer()  # or closing waits for it to drain
        with contextlib.suppress(*LOST):
            self._port.close()


class TcpPort:
    """A PLC that loses its power closes nothing, so silence for `patience_s` ends it too."""

    def __init__(self, address: tuple[str, int], patience_s: float) -> None:
        self._socket = socket.socket()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unsent, self._patience_s, self._give_up_s = b"", patience_s, math.inf
        try:
            with contextlib.suppress(BlockingIOError):
                self._socket.connect(address)
        except OSError:
            self.close()
            raise

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self) -> bytes:
        try:
            data = self._socket.recv(_MOST_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            raise ConnectionResetError("it closed the connection")
        self._give_up_s = math.inf
        return data

    def write(self, data: bytes) -> None:
        if time.monotonic() > self._give_up_s:
            raise TimeoutError("it has gone quiet: check its cable, board.port and board.plc.unit")
        if data:
            self._unsent += data
            self._give_up_s = min(self._give_up_s, time.monotonic() + self._patience_s)
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent) :] if self._unsent else b""
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.ENOTCONN):  # it is still connecting
                raise

    def close(self) -> None:
        self._socket.close()
