"""The Arduino in Python. It follows docs/protocol.md, as the firmware does."""

import math
from typing import Any

from station.config.board import MAX_OUTPUTS
from station.hardware.channel import Channel
from station.hardware.protocol import VERSION, Decoder, Hello, Packet, Welcome, encode
from station.sim.board_rules import BoardRules

_WINDOW = 32


class SimulatedBoard(BoardRules):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._decoder = Decoder()
        self._unsent = self._welcome()

    def due(self) -> tuple[float, float]:
        time_s, counts = super().due()
        return min(time_s, self._channel.resend_at_s if self._channel else math.inf), counts

    def run(self, now_s: float, received: bytes = b"") -> bytes:
        self._sense(now_s)
        for packet in self._decoder.feed(received) if received else ():
            self._on_packet(packet)
        self._act()
        data, self._unsent = self._unsent, b""
        return data + self._channel.transmit(now_s) if self._channel else data

    @property
    def _output_count(self) -> int:
        return MAX_OUTPUTS

    def _on_packet(self, packet: Packet) -> None:
        message = packet.message
        if isinstance(message, Hello):
            if message.version == VERSION and message.session not in (0, self._session):
                self._begin_session(message.session, Channel(_WINDOW))
            self._unsent += self._welcome()
        elif self._channel:
            self._accept(packet)
        else:
            self._unsent += self._welcome()

    def _welcome(self) -> bytes:
        welcome = Welcome(VERSION, self._session, self._boot_id, self._queue_depth, MAX_OUTPUTS)
        return encode(Packet(welcome))
