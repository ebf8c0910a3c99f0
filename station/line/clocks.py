"""The board's two wrapping counters, as belt millimetres and as the host's time."""

import math
from collections import deque

WRAP = 2**32
_DRIFT = 0.01  # an Uno's ceramic resonator may be 0.5% out
_HISTORY = 400
_SPEED_SPAN_S = 0.04  # over less than this, one count makes a large error in speed

type Window = tuple[float, float]
"""The earliest and the latest that something can have happened, or that it can have been."""


def signed(difference: int) -> int:
    """The shorter way round between two readings of a 32-bit counter."""
    return (difference + WRAP // 2) % WRAP - WRAP // 2


class Odometer:
    """Belt position and board time, which never wrap and never jump when the board reboots."""

    def __init__(self, mm_per_count: float) -> None:
        self._mm_per_count = mm_per_count
        self._last: tuple[int, int] | None = None
        self._counts = 0
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY)
        self._speed_from = 0.0, 0.0
        self.position_mm = self.time_s = self.speed_mm_s = 0.0

    def restart(self) -> None:
        self._last = None
        self._history.clear()
        self._speed_from, self.speed_mm_s = (self.time_s, self.position_mm), 0.0

    def update(self, counts: int, time_us: int) -> float:
        """Take in an event's stamp, and return its position."""
        if self._last:
            self._counts += signed(counts - self._last[0])
            self.time_s += signed(time_us - self._last[1]) / 1e6
        self._last = counts, time_us
        self.position_mm = self._counts * self._mm_per_count
        self._history.append((self.time_s, self.position_mm))
        since_s, since_mm = self._speed_from
        if self.time_s - since_s >= _SPEED_SPAN_S:
            self.speed_mm_s = (self.position_mm - since_mm) / (self.time_s - since_s)
            self._speed_from = self.time_s, self.position_mm
        return self.position_mm

    def to_counts(self, position_mm: float) -> int:
        counts = self._last[0] if self._last else 0
        return (counts + round(position_mm / self._mm_per_count) - self._counts) % WRAP

    def position_at(self, time_s: float) -> float | None:
        """Interpolated between events, or None outside those that are remembered."""
        later = None
        for earlier in reversed(self._history):
            if earlier[0] <= time_s:
                if later is None:
                    return earlier[1] if earlier[0] == time_s else None
                share = (time_s - earlier[0]) / (later[0] - earlier[0])
                return earlier[1] + share * (later[1] - earlier[1])
            later = earlier
        return None


class BoardClock:
    """Bounds on host time minus board time.

    An event happened before the host read it, and an answer happened after its ping was sent.
    No delay on the link can make either untrue; it only leaves the bounds wider.
    """

    def __init__(self) -> None:
        self._least, self._most, self._at_s = -math.inf, math.inf, 0.0

    def observe(self, board_s: float, read_s: float, asked_s: float = -math.inf) -> None:
        drift = _DRIFT * abs(board_s - self._at_s)
        self._most = min(self._most + drift, read_s - board_s)
        self._least = min(max(self._least - drift, asked_s - board_s), self._most)
        self._at_s = board_s

    def to_host(self, board_s: float) -> Window:
        drift = _DRIFT * abs(board_s - self._at_s)
        return board_s + self._least - drift, board_s + self._most + drift

    def to_board(self, host_s: float) -> float:
        """The best estimate, which is minus infinity until a ping has been answered."""
        return host_s - (self._least + self._most) / 2 if self._least > -math.inf else -math.inf
