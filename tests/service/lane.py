"""`station run` in a process of its own, driven through its control socket."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from station import StationError
from station.config import shipped
from station.service.control import ask
from tests.support import eventually

READY_S = 240  # the first start compiles


def example(name="simulated.yaml"):
    return yaml.safe_load((shipped.ROOT / "config" / name).read_text())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Lane:
    def __init__(self, folder, content):
        self.folder, self.path, self.state_dir = folder, folder / "line.yaml", folder / "state"
        self.content = {"console": None} | content | {"state_dir": "state"}
        self.process = None
        self.command = ["-m", "station", "run", "--config"]
        self.save()

    def save(self):
        self.path.write_text(yaml.safe_dump(self.content, sort_keys=False))

    def launch(self, until=("stopped", "fault"), **environment):
        assert "PYTEST_XDIST_WORKER" not in os.environ, "a live line needs the machine to itself"
        command = [sys.executable, *self.command, self.path]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stderr=log, **environment)

        def ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with contextlib.suppress(StationError):
                return self.status()["state"] in until

        eventually(ready, READY_S)
        return self

    def console(self, port):
        """Wait until the console listens, and return its address."""

        def listening():
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return f"http://127.0.0.1:{port}"

        return eventually(listening)

    def ask(self, command, **arguments):
        return ask(self.state_dir, command, **arguments)

    def status(self):
        return self.ask("status")

    def alarms(self):
        return {alarm["code"] for alarm in self.status()["alarms"]}

    def sorts(self, count):
        """Wait until this many more fruit have been delivered."""
        wanted = self.status()["delivered"] + count
        return eventually(lambda: (status := self.status())["delivered"] >= wanted and status)

    def log(self):
        lines = (self.folder / "log").read_text().splitlines()
        assert [line for line in lines if not line.startswith("{")] == []
        return [json.loads(line) for line in lines]

    def end(self):
        self.process.terminate()
        return self.process.wait(60)


@contextlib.contextmanager
def lane(content):
    # pytest's own folders make too long a path for a socket.
    with tempfile.TemporaryDirectory() as folder:
        made = Lane(Path(folder), content)
        try:
            yield made
        finally:
            if made.process:
                made.end()
