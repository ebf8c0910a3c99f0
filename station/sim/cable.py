"""The cable between the host and the board, which takes its time and may damage what it carries."""

import random
from collections.abc import Callable
from functools import partial

from station.config.board import Board
from station.sim.timeline import Timeline

_ETHERNET_S, _TCP_RESEND_S = 0.0003, 0.2

type Receiver = Callable[[bytes], None]


class Cable:
    def __init__(self, board: Board, timers: Timeline, chance: random.Random) -> None:
        self.corruptions = 0
        """How many are still to strike."""
        self._over_tcp, self._byte_s = board.over_tcp, board.byte_s
        self._timers, self._random = timers, chance
        self._free_s: dict[Receiver, float] = {}

    def carry(self, data: bytes, to: Receiver, now_s: float) -> None:
        """Over TCP, damage only holds the bytes up."""
        takes_s = _ETHERNET_S if self._over_tcp else len(data) * self._byte_s
        if self.corruptions and self._random.random() < 0.5:
            self.corruptions -= 1
            at = self._random.randrange(len(data))
            noise = self._random.randbytes(self._random.randrange(3))
            if self._over_tcp:
                takes_s += _TCP_RESEND_S
            else:
                data = data[:at] + noise + data[at + 1 :]
        arrives_s = self._free_s[to] = max(self._free_s.get(to, 0), now_s) + takes_s
        self._timers.at(arrives_s, partial(to, data))
