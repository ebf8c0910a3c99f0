"""The rows of cups on a roller line, numbered by where the cup sensor saw them."""

from collections import deque
from dataclasses import dataclass, field

from station.line.seat import Seat

_IN_STEP = 0.1  # of the pitch
_MOST_STRAYS = 3  # in a row: more is no longer noise, but a chain that has slipped or a wrong pitch
_MOST_MISSED = 8  # cups in a row


@dataclass(slots=True)
class Row:
    """One cup in each lane."""

    number: int
    middle_mm: float
    """The belt position at which it passed the cup sensor."""
    seats: list[Seat] = field(default_factory=list)
    """By lane, from when the camera first sees it."""
    seen_to_mm: float = 0
    """How far past the middle of the view it was in its last frame."""


class Chain:
    """A pulse counts only a whole number of pitches after the last.

    So a missed pulse or a stray one shifts no cup's number or position.
    """

    def __init__(self, pitch_mm: float, position_mm: float) -> None:
        self.rows: deque[Row] = deque()
        """Those that have yet to leave the camera's view, the furthest along first."""
        self._pitch_mm, self._heard_mm = pitch_mm, position_mm
        self._last: Row | None = None
        self._front_mm: float | None = None
        self._strays: list[float] = []

    def edge(self, blocked: bool, position_mm: float) -> None:
        if not blocked and self._front_mm is not None:
            self._pulse((self._front_mm + position_mm) / 2)
        self._front_mm = position_mm if blocked else None

    def is_lost(self, position_mm: float) -> bool:
        silent = position_mm - self._heard_mm > (_MOST_MISSED + 2) * self._pitch_mm
        return silent or len(self._strays) > _MOST_STRAYS

    def _pulse(self, middle_mm: float) -> None:
        # Any one pulse may be a stray, but not two in a row that are a pitch apart.
        if not self._last and self._strays and self._steps(self._strays[-1], middle_mm) == 1:
            self._add(Row(0, self._strays[-1]))
        last = self._last
        if not (last and (steps := self._steps(last.middle_mm, middle_mm))):
            self._strays.append(middle_mm)
            return
        for step in range(1, steps + 1):
            share_mm = (middle_mm - last.middle_mm) * step / steps
            self._add(Row(last.number + step, last.middle_mm + share_mm))
        self._strays.clear()

    def _steps(self, from_mm: float, to_mm: float) -> int:
        """How many pitches apart two pulses are, or 0 if they are out of step."""
        pitches = (to_mm - from_mm) / self._pitch_mm
        return max(round(pitches), 0) if abs(pitches - round(pitches)) <= _IN_STEP else 0

    def _add(self, row: Row) -> None:
        self.rows.append(row)
        self._last, self._heard_mm = row, row.middle_mm
