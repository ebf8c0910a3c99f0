"""A helper process, the console or the MQTT publisher, that is restarted if it stops."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import threading

from station.config.line import LineConfig

_RESTART_S = 3.0
_PIPE_BYTES = 65_536
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}  # or each of the console's threads keeps what it once needed


class Companion:
    """Watched by a thread of its own, since starting a process takes too long for the loop."""

    def __init__(self, name: str, config: LineConfig, login_token: str | None = None) -> None:
        self.name, self._config = name, config
        self.trouble = ""
        """What keeps the publisher from its broker: the last line that it has printed."""
        self._down, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(
            target=self._keep_running, args=(login_token,), name=name, daemon=True
        )
        self._thread.start()

    @property
    def down(self) -> bool:
        """From when it stops until it has run again for a while, so that the alarm holds steady."""
        return self._down.is_set()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _keep_running(self, login_token: str | None) -> None:
        command = [sys.executable, "-P", "-m", "station.cli.companion", self.name]
        while not self._closing.is_set():
            with (
                contextlib.suppress(OSError),
                subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE if self.name == "mqtt" else subprocess.DEVNULL,
                    start_new_session=True,
                    env=_ONE_HEAP | os.environ,
                ) as process,
            ):
                self._brief(process, login_token)
                login_token = None  # or a restart would make a used link good again
                self._watch(process)
            self._down.set()
            self.trouble = ""
            self._closing.wait(_RESTART_S)

    def _brief(self, process: subprocess.Popen[bytes], login_token: str | None) -> None:
        """It is told on stdin, which `ps` does not show, and it ends when stdin closes."""
        brief = {"config": self._config.model_dump(mode="json"), "login_token": login_token}
        assert process.stdin
        process.stdin.write(json.dumps(brief).encode() + b"\n")
        process.stdin.flush()

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while not self._closing.wait(_RESTART_S) and process.poll() is None:
            self._down.clear()
            if process.stdout and select.select([process.stdout], [], [], 0)[0]:
                printed = os.read(process.stdout.fileno(), _PIPE_BYTES).decode(errors="replace")
                self.trouble = (printed.splitlines() or [""])[-1]
        os.killpg(process.pid, signal.SIGKILL)  # with any retraining that it began
