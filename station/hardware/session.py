"""The host's end of a session with a board of either kind. It has no I/O and no clock."""

import math
import secrets
from abc import ABC, abstractmethod

from station.hardware.board import Host
from station.hardware.channel import Channel
from station.hardware.protocol import VERSION, Packet, Welcome
from station.line.clocks import WRAP
from station.line.messages import Event

BOOT_S = 3.0  # for a board to answer, an Arduino's bootloader included


def fresh_session() -> int:
    """A number that differs from that of the program that last spoke to the board."""
    return 1 + secrets.randbelow(WRAP - 1)


class Session(ABC):
    """Bytes and the time go in, and bytes come out."""

    IF_SILENT: str
    IF_OUTDATED: str
    """What to do about a board that never answers, and about one of another version."""

    def __init__(self, host: Host, timeout_s: float, outputs_needed: int, session: int) -> None:
        self._host, self._timeout_s, self._outputs_needed = host, timeout_s, outputs_needed
        self._session = session
        self._channel: Channel | None = None
        self._give_up_s: float | None = None
        self.welcome: Welcome | None = None

    @property
    @abstractmethod
    def damaged_packets(self) -> int: ...

    @property
    def due_s(self) -> float:
        """When `transmit` next has something to send, if that cannot wait for a heartbeat."""
        return math.inf

    @abstractmethod
    def receive(self, data: bytes, now_s: float) -> None: ...

    def transmit(self, now_s: float) -> bytes:
        """Let the host act on the time, and return what should now be written."""
        if self._give_up_s is None:
            self._give_up_s = now_s + BOOT_S
        elif now_s > self._give_up_s:
            self.drop("it has gone quiet" if self._channel else self.IF_SILENT)
        self._host.tick(now_s)
        if self._channel:
            for command in self._host.commands:
                self._channel.send(command)
        self._host.commands.clear()
        return self._outgoing(now_s)

    def drop(self, detail: str) -> None:
        """End the session. A new one begins as soon as the board answers."""
        if self._channel:
            self._session = self._session % (WRAP - 1) + 1
        self._channel, self.welcome, self._give_up_s = None, None, math.inf
        self._host.disconnected(detail)

    @abstractmethod
    def _outgoing(self, now_s: float) -> bytes: ...

    @abstractmethod
    def _new_channel(self) -> Channel: ...

    def _on_packet(self, packet: Packet, now_s: float) -> None:
        is_next = self._channel and self._channel.receive(packet, now_s)
        if is_next and isinstance(packet.message, Event):
            self._heard(now_s)
            self._host.handle(packet.message, now_s)

    def _heard(self, now_s: float) -> None:
        self._give_up_s = now_s + self._timeout_s

    def _on_welcome(self, welcome: Welcome, now_s: float) -> None:
        if welcome.version != VERSION:
            self.drop(f"it speaks protocol {welcome.version}, not {VERSION}: {self.IF_OUTDATED}")
        elif welcome.outputs < self._outputs_needed:
            self.drop(
                f"it has outputs 0 to {welcome.outputs - 1}, and the config uses a higher one"
            )
        elif self.welcome and welcome != self.welcome:
            rebooted = welcome.boot_id != self.welcome.boot_id
            self.drop("it restarted" if rebooted else "it missed the heartbeat")
        elif not self.welcome and welcome.session == self._session:
            self._channel, self.welcome = self._new_channel(), welcome
            self._heard(now_s)
            self._host.connected(welcome.boot_id)
