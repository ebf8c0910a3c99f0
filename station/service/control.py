"""The control socket: one JSON request a connection, and one JSON answer."""

import json
import socket
import socketserver
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from station.errors import InputError, StationError

SOCKET_FILE = "control.sock"
_MAX_REQUEST = 1_000_000
_MAX_PATH = 100  # bytes, which is what the kernel allows a socket's name
_TIMEOUT_S = 30

Json = dict[str, Any]


def socket_path(state_dir: Path) -> Path:
    if len(bytes(path := state_dir / SOCKET_FILE)) > _MAX_PATH:
        raise InputError(f"{state_dir} is too long a path for a socket. Shorten state_dir.")
    return path


def ask(state_dir: Path, command: str, **arguments: object) -> Json:
    """Send a command to the running service, and raise what it raised."""
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(_TIMEOUT_S)
        try:
            client.connect(str(state_dir / SOCKET_FILE))
            client.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with client.makefile("rb") as stream:
                answer: Json = json.loads(stream.readline())
        except PermissionError:
            raise StationError(f"You may not use {state_dir}. Join the service's group.") from None
        except (OSError, ValueError):
            raise StationError(
                f"No service answers in {state_dir}. Start it with `station run`."
            ) from None
    if "error" in answer:
        raise (InputError if answer["wrong_call"] else StationError)(answer["error"])
    return answer


class ControlServer(socketserver.ThreadingUnixStreamServer):
    """Clients are served on their own threads, so a slow one cannot hold up the line."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, state_dir: Path, obey: Callable[[Json], Json]) -> None:
        self.obey, self._path = obey, socket_path(state_dir)
        self._path.unlink(missing_ok=True)  # left by a crash: we hold the folder's lock
        super().__init__(str(self._path), _Handler)
        self._path.chmod(0o660)
        threading.Thread(
            target=self.serve_forever, args=(0.2,), name="control", daemon=True
        ).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    server: ControlServer
    timeout = _TIMEOUT_S

    def handle(self) -> None:
        try:
            try:
                answer = self.server.obey(_parse(self.rfile.readline(_MAX_REQUEST)))
            except StationError as error:
                answer = {"error": str(error), "wrong_call": isinstance(error, InputError)}
            self.wfile.write(json.dumps(answer).encode() + b"\n")
        except (TimeoutError, ConnectionError):
            return


def _parse(line: bytes) -> Json:
    try:
        return {**json.loads(line)}
    except (ValueError, TypeError, RecursionError):
        raise InputError('A request is one line of JSON, such as {"command": "status"}.') from None
