"""The pings, which keep the session, work the feeder and bound the board's clock."""

import math
from collections.abc import Callable

from station.config.line import LineConfig
from station.line.clocks import BoardClock
from station.line.geometry import least_gap_s
from station.line.messages import TAGS, Command, Event, Ping, Status

_IN_FLIGHT = 4
_GAPS_PER_PING = 12


class Heartbeat:
    def __init__(self, config: LineConfig, most_s: float, send: Callable[[Command], None]) -> None:
        """It pings at least every `most_s`, if the board can answer so often."""
        self.clock, self._send = BoardClock(), send
        # The bounds on the board's clock widen between pings, and must not reach the next fruit.
        self._ping_s = max(min(most_s, _GAPS_PER_PING * least_gap_s(config)), config.poll_s)
        self._asked_s: dict[int, float] = {}
        self._token, self._pinged_s, self._feeding = 1, -math.inf, False
        self._stale_until: int | None = None

    def restart(self) -> None:
        """A session has begun."""
        self.clock, self._stale_until = BoardClock(), None
        self._asked_s.clear()

    def tick(self, now_s: float, feed: bool) -> None:
        due = now_s - self._pinged_s >= self._ping_s and len(self._asked_s) < _IN_FLIGHT
        if due or feed != self._feeding:
            self._send(Ping(self._token, feed))
            self._asked_s[self._token] = self._pinged_s = now_s
            self._token, self._feeding = self._token % (TAGS - 1) + 1, feed

    def hear(self, event: Event, board_s: float, now_s: float) -> None:
        token = event.token if isinstance(event, Status) else 0
        self.clock.observe(board_s, now_s, self._asked_s.pop(token, -math.inf))

    def send_afresh(self, command: Command) -> None:
        """Each Status that the board writes before it obeys this is then stale."""
        self._send(command)
        self._stale_until = self._token

    def is_stale(self, status: Status) -> bool:
        if self._stale_until == status.token:
            self._stale_until = None
        return self._stale_until is not None
