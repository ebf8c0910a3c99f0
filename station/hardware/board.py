"""What the station needs of a motor board, whatever it is and however it is reached."""

import time
from typing import Protocol

from station.line.messages import Command, Event


class Host(Protocol):
    """Whatever is driving the board: the controller, or a commissioning tool."""

    commands: list[Command]

    def connected(self, boot_id: int) -> None: ...
    def disconnected(self, detail: str) -> None: ...
    def handle(self, event: Event, now_s: float) -> None: ...
    def tick(self, now_s: float) -> None: ...


class Board(Protocol):
    """Carries a Host's commands out and its events back, by the rules of docs/protocol.md.

    It runs on the control loop, so it never waits long. It raises nothing for a lost link: it
    tells the host, and goes on trying to connect.
    """

    @property
    def connected(self) -> bool: ...

    @property
    def queue_depth(self) -> int | None:
        """How many commands it can hold, or None until it has said."""

    @property
    def damaged_packets(self) -> int: ...

    @property
    def due_s(self) -> float:
        """When `write` must next be called, or infinity if once a heartbeat will do."""

    def fileno(self) -> int | None:
        """What to wait on before `read`, or None if there is nothing."""

    def read(self) -> None:
        """Hand the host whatever has arrived."""

    def write(self, now_s: float) -> None:
        """Call the host's `tick`, then send its commands and empty that list. Called every turn."""

    def close(self) -> None: ...


def wait_s(board: Board, most_s: float) -> float:
    """How long its owner may wait for input."""
    return min(max(board.due_s - time.monotonic(), 0), most_s)
