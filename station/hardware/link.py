"""The host's end of the protocol, with no I/O: bytes and the time in, bytes out."""

import math

from station.hardware.board import Host
from station.hardware.channel import Channel
from station.hardware.protocol import VERSION, Decoder, Hello, Packet, Welcome, encode
from station.line.clocks import WRAP
from station.line.messages import Event

HELLO_S = 0.1
BOOTLOADER_S = 2.0  # opening the port resets an Arduino, and its bootloader then waits up to this
BOOT_S = BOOTLOADER_S + 1.0
_HELLOS_IN_A_ROW = 10
_WINDOW = 6  # packets, which fit the board's receive buffer


class Link:
    def __init__(self, host: Host, timeout_s: float, outputs_needed: int, session: int) -> None:
        """`session` must differ from that of the program that last spoke to the board."""
        self._host, self._timeout_s, self._outputs_needed = host, timeout_s, outputs_needed
        self._session = session
        self._decoder = Decoder()
        self._channel: Channel | None = None
        self._next_hello_s, self._hellos, self._bootloader_s = -math.inf, 0, 0.0
        self._give_up_s: float | None = None
        self.welcome: Welcome | None = None

    @property
    def damaged_packets(self) -> int:
        return self._decoder.damaged

    def opened(self, now_s: float, bootloader_s: float) -> None:
        """Say nothing until the board announces itself, or its bootloader must have ended.

        A bootloader takes any byte for the start of an upload, and may then wait for the rest.
        """
        self._next_hello_s, self._hellos, self._bootloader_s = now_s + bootloader_s, 0, bootloader_s

    def receive(self, data: bytes, now_s: float) -> None:
        for packet in self._decoder.feed(data):
            message = packet.message
            if isinstance(message, Welcome):
                self._on_welcome(message, now_s)
            elif self._channel and not isinstance(message, Hello):
                is_next = self._channel.receive(packet, now_s)
                if is_next and isinstance(message, Event):
                    self._give_up_s = now_s + self._timeout_s
                    self._host.handle(message, now_s)

    def transmit(self, now_s: float) -> bytes:
        """Let the host act on the time, and return what should now be written."""
        if self._give_up_s is None:
            self._give_up_s = now_s + BOOT_S
        elif now_s > self._give_up_s:
            self.drop("it has gone quiet" if self._channel else "check its firmware and board.baud")
        self._host.tick(now_s)
        commands = self._host.commands
        if self._channel:
            for command in commands:
                self._channel.send(command)
        commands.clear()
        if self._channel:
            return self._channel.transmit(now_s)
        if now_s < self._next_hello_s:
            return b""
        # A board that does not answer may have been reset, and be held by these very bytes.
        self._hellos = (self._hellos + 1) % _HELLOS_IN_A_ROW
        self._next_hello_s = now_s + HELLO_S + (0 if self._hellos else self._bootloader_s)
        return encode(Packet(Hello(VERSION, self._session)))

    def drop(self, detail: str) -> None:
        """End the session. A new one begins as soon as the board answers."""
        if self._channel:
            self._session = self._session % (WRAP - 1) + 1
        self._channel, self.welcome, self._give_up_s = None, None, math.inf
        self._host.disconnected(detail)

    def _on_welcome(self, welcome: Welcome, now_s: float) -> None:
        if not self._hellos:  # its firmware runs, so the silence can end
            self._next_hello_s = min(self._next_hello_s, now_s)
        self._hellos = 1
        if welcome.version != VERSION:
            self.drop(f"it speaks protocol {welcome.version}, not {VERSION}: flash the firmware")
        elif welcome.outputs < self._outputs_needed:
            self.drop(
                f"it has outputs 0 to {welcome.outputs - 1}, and the config uses a higher one"
            )
        elif self.welcome and welcome != self.welcome:
            rebooted = welcome.boot_id != self.welcome.boot_id
            self.drop("it restarted" if rebooted else "it missed the heartbeat")
        elif not self.welcome and welcome.session == self._session:
            self._channel, self.welcome = Channel(_WINDOW), welcome
            self._give_up_s = now_s + self._timeout_s
            self._host.connected(welcome.boot_id)
