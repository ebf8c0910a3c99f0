"""Where the station plugs into a simulated board: a pty, or a TCP port on loopback."""

import contextlib
import os
import socket
import tty
from collections.abc import Collection

_MOST_BYTES = 4096


class PtyJack:
    def __init__(self) -> None:
        self._cable, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._cable, False)
        self.device = os.ttyname(self._host_end)

    def filenos(self) -> list[int]:
        return [self._cable]

    def read(self, ready: Collection[int]) -> bytes:
        return os.read(self._cable, _MOST_BYTES) if self._cable in ready else b""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody reads, and a UART does not wait
            os.write(self._cable, data)

    def close(self) -> None:
        os.close(self._cable)
        os.close(self._host_end)


class TcpJack:
    """It has one connection, as a small PLC does. A new one ends the last."""

    def __init__(self, port: int = 0) -> None:
        self._server = socket.create_server(("127.0.0.1", port))
        self._peer: socket.socket | None = None
        self.device = f"127.0.0.1:{self._server.getsockname()[1]}"

    def filenos(self) -> list[int]:
        return [each.fileno() for each in (self._server, self._peer) if each]

    def read(self, ready: Collection[int]) -> bytes:
        if self._server.fileno() in ready:
            self.hang_up()
            self._peer = self._server.accept()[0]
            self._peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        elif self._peer and self._peer.fileno() in ready:
            with contextlib.suppress(ConnectionError):
                if data := self._peer.recv(_MOST_BYTES):
                    return data
            self.hang_up()
        return b""

    def write(self, data: bytes) -> None:
        if self._peer:
            with contextlib.suppress(ConnectionError, BlockingIOError):
                self._peer.send(data, socket.MSG_DONTWAIT)

    def hang_up(self) -> None:
        if self._peer:
            self._peer.close()
        self._peer = None

    def close(self) -> None:
        self.hang_up()
        self._server.close()
