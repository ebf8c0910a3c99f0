"""The control socket: one JSON request a connection, and one JSON answer."""

import json
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from station.errors import InputError, StaleError, StationError

SOCKET_FILE = "control.sock"
_MAX_REQUEST = 1_000_000
_MAX_PATH = 100  # bytes, which is what the kernel allows a socket's name
_TIMEOUT_S = 30
_ANSWERING_S = 2  # between the last moment at which a command may begin and its sender giving up

type Json = dict[str, Any]


def socket_path(state_dir: Path) -> Path:
    if len(bytes(path := state_dir / SOCKET_FILE)) > _MAX_PATH:
        raise InputError(f"{state_dir} is too long a path for a socket. Shorten state_dir.")
    return path


def ask(state_dir: Path, command: str, timeout_s: float = _TIMEOUT_S, **arguments: object) -> Json:
    """Send a command to the running service, and raise what it raised.

    One that has not begun when this gives up is dropped, unless it is `stop`.
    """
    arguments.setdefault("expires_s", time.monotonic() + timeout_s - _ANSWERING_S)
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(timeout_s)
        try:
            client.connect(str(state_dir / SOCKET_FILE))
            client.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with client.makefile("rb") as stream:
                answer: Json = json.loads(stream.readline())
        except PermissionError:
            raise StationError(f"You may not use {state_dir}. Join the service's group.") from None
        except TimeoutError:
            raise StationError(
                "The line does not answer. If it is still feeding, press the emergency stop."
            ) from None
        except OSError, ValueError:
            raise StationError(
                f"No service answers in {state_dir}. Start it with `station run`."
            ) from None
    if "error" in answer:
        wrong = StaleError if answer.get("stale") else InputError
        raise (wrong if answer["wrong_call"] else StationError)(answer["error"])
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
                answer["stale"] = isinstance(error, StaleError)
            self.wfile.write(json.dumps(answer).encode() + b"\n")
        except TimeoutError, ConnectionError:
            return


def _parse(line: bytes) -> Json:
    try:
        return {**json.loads(line)}
    except ValueError, TypeError, RecursionError:
        raise InputError('A request is one line of JSON, such as {"command": "status"}.') from None
