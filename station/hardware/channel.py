"""Delivery in order and exactly once over a lossy link. The board's end works the same way."""

import itertools
import math
from collections import deque

from station.hardware.protocol import Ack, Packet, Sequenced, encode

RESEND_S = 0.03  # longer than a round trip through a USB adapter with its 16 ms latency timer


class Channel:
    """Go-back-N. A repeated packet is acknowledged and dropped, so nothing can fire twice."""

    def __init__(self, window: int, sequences: int = 256) -> None:
        self._window, self._sequences = window, sequences
        self._outbox: deque[Sequenced] = deque()
        self._first = 0  # the sequence number of the outbox's first message
        self._sent = 0  # how many of them are on the wire
        self._expected = 0
        self._owes_ack = False
        self.resend_at_s = math.inf
        self.resends = 0

    @property
    def backlog(self) -> int:
        return len(self._outbox)

    @property
    def expected(self) -> int:
        return self._expected

    def send(self, message: Sequenced) -> None:
        self._outbox.append(message)

    def receive(self, packet: Packet, now_s: float, has_room: bool = True) -> bool:
        """Take in a packet's acknowledgement, and say whether its message is the next one."""
        acknowledged = (packet.expected - self._first) % self._sequences
        if 0 < acknowledged <= self._sent:
            for _ in range(acknowledged):
                self._outbox.popleft()
            self._first, self._sent = packet.expected, self._sent - acknowledged
            self.resend_at_s = now_s + RESEND_S if self._sent else math.inf
        if isinstance(packet.message, Ack):
            return False
        self._owes_ack = True
        if packet.sequence != self._expected or not has_room:
            return False
        self._expected = (self._expected + 1) % self._sequences
        return True

    def transmit(self, now_s: float) -> bytes:
        start, stop = self._sent, min(len(self._outbox), self._window)
        if now_s >= self.resend_at_s:
            start, self.resends = 0, self.resends + 1
        elif start == stop and not self._owes_ack:
            return b""
        if start == 0 < stop:
            self.resend_at_s = now_s + RESEND_S
        packets = self._packets(start, stop)
        if self._owes_ack and not packets:
            packets = [Packet(Ack(), 0, self._expected)]
        self._sent, self._owes_ack = stop, False
        return b"".join(map(encode, packets))

    def unacknowledged(self) -> list[Packet]:
        """In place of `transmit`, where each poll carries the whole window."""
        self._sent = min(len(self._outbox), self._window)
        return self._packets(0, self._sent)

    def _packets(self, start: int, stop: int) -> list[Packet]:
        return [
            Packet(message, (self._first + i) % self._sequences, self._expected)
            for i, message in enumerate(itertools.islice(self._outbox, start, stop), start)
        ]
