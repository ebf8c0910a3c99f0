"""The host's end of the serial protocol, with no I/O: bytes and the time in, bytes out."""

import math

from station.hardware.board import Host
from station.hardware.channel import Channel
from station.hardware.protocol import VERSION, Decoder, Hello, Packet, Welcome, encode
from station.hardware.session import Session

HELLO_S = 0.1
BOOTLOADER_S = 2.0  # opening the port resets an Arduino, and its bootloader then waits up to this
_HELLOS_IN_A_ROW = 10
_WINDOW = 6  # packets, which fit the board's receive buffer


class Link(Session):
    IF_SILENT = "check its firmware and board.baud"
    IF_OUTDATED = "flash the firmware"

    def __init__(self, host: Host, timeout_s: float, outputs_needed: int, session: int) -> None:
        super().__init__(host, timeout_s, outputs_needed, session)
        self._decoder = Decoder()
        self._next_hello_s, self._hellos, self._bootloader_s = -math.inf, 0, 0.0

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
            if isinstance(packet.message, Welcome):
                if not self._hellos:  # its firmware runs, so the silence can end
                    self._next_hello_s = min(self._next_hello_s, now_s)
                self._hellos = 1
                self._on_welcome(packet.message, now_s)
            elif not isinstance(packet.message, Hello):
                self._on_packet(packet, now_s)

    def _outgoing(self, now_s: float) -> bytes:
        if self._channel:
            return self._channel.transmit(now_s)
        if now_s < self._next_hello_s:
            return b""
        # A board that does not answer may have been reset, and be held by these very bytes.
        self._hellos = (self._hellos + 1) % _HELLOS_IN_A_ROW
        self._next_hello_s = now_s + HELLO_S + (0 if self._hellos else self._bootloader_s)
        return encode(Packet(Hello(VERSION, self._session)))

    def _new_channel(self) -> Channel:
        return Channel(_WINDOW)
