"""Which fruit sits in which cup of a lane, and whether it has stayed there alone.

A frame may miss a fruit once. Any other change in what a cup holds means that a fruit has moved,
and every cup that it may have left or reached is rechecked.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from station.config.line import LineConfig
from station.config.rollers import Rollers
from station.grading.verdict import Doubt
from station.line.chain import Row
from station.line.fruit import Fruit
from station.line.seat import Seat
from station.line.surveys import Place
from station.line.swaps import swapped
from station.line.tracker import Tracker

_GONE_FRAMES = 2
_SAME_WIDTH = 0.15  # the most that a fruit's width changes between views, as a share of it
_MEMORY = 0.99


class Sitter(NamedTuple):
    """A fruit in a frame, and how far it lies from the middle of the nearest cup."""

    number: int
    """Among the survey's places."""
    place: Place
    ahead_mm: float
    aside_mm: float


class Seating:
    def __init__(
        self,
        lane: int,
        config: LineConfig,
        rollers: Rollers,
        tracker: Tracker,
        admit: Callable[[Fruit], None],
    ) -> None:
        """`admit` is told of each fruit that enters."""
        self.off_centre_mm = 0.0, 0.0
        """How far ahead of their cups' middles fruit lie on average, and how far aside."""
        self._lane, self._tracker, self._admit = lane, tracker, admit
        self._seat_mm, self._longest_mm = (
            rollers.seat_mm,
            min(config.belt.max_fruit_mm, rollers.pitch_mm),
        )
        self._settled_mm, self._sitters_seen = rollers.settled_mm, 0
        self._passed = Seat()
        """The cup that last left the view, which a fruit in view can still reach."""

    def take_in(
        self, rows: Sequence[Row], sitters: Sequence[Sequence[Sitter]]
    ) -> Iterator[tuple[Fruit, Sitter]]:
        """Take in what one frame shows in each of the rows, and yield the fruit worth a look."""
        seats = [row.seats[self._lane] for row in rows]
        counts = [self._count(in_cup) for in_cup in sitters]
        changes = [0 if s.held is None else n - s.held for s, n in zip(seats, counts, strict=True)]
        if any(changes):
            self._trace_hops(seats, changes)
        bands = [in_cup[0].place.band if len(in_cup) == 1 else b"" for in_cup in sitters]
        for i in swapped([seat.band for seat in seats], bands):
            self._doubt(seats[i : i + 2], Doubt.UNSEATED)
        padded = [self._passed, *seats]  # in which cup i is at i + 1
        for i, (row, seat, in_cup) in enumerate(zip(rows, seats, sitters, strict=True)):
            arrived = changes[i] > 0 and (seat.held or seat.empty_frames >= _GONE_FRAMES)
            if in_cup and seat.fruit is None:
                seat.fruit = self._tracker.seat(self._lane, row.number, row.middle_mm)
                self._admit(seat.fruit)
            seat.held, seat.empty_frames = counts[i], 0 if in_cup else seat.empty_frames + 1
            if counts[i] > 1:
                self._doubt([seat], Doubt.SHARED_CUP)
            if arrived or (seat.fruit and seat.empty_frames == _GONE_FRAMES):
                self._doubt(padded[i : i + 3], Doubt.UNSEATED)
        for i, (seat, in_cup) in enumerate(zip(seats, sitters, strict=True)):
            for sitter in in_cup:
                self._check_seat(padded, i + 1, sitter)
            # A fruit in doubt is looked at once, so that its record has a picture.
            fruit, whole = seat.fruit, in_cup and not in_cup[0].place.cut
            if (
                fruit
                and whole
                and fruit.doubt != Doubt.OVERLOAD
                and not (fruit.doubt and seat.looks)
            ):
                seat.looks += 1
                yield fruit, in_cup[0]

    def leave(self, row: Row, behind: Row | None) -> Fruit | None:
        """The row has had its last frame. Return its fruit, if it has views to lay out."""
        seat = row.seats[self._lane]
        ahead, self._passed = self._passed, seat
        if seat.fruit and 0 < seat.empty_frames < _GONE_FRAMES:
            next_seats = behind.seats[self._lane :][:1] if behind else []
            self._doubt([ahead, seat, *next_seats], Doubt.UNSEATED)
        if seat.fruit and row.seen_to_mm < self._settled_mm:  # it may have hopped forward unseen
            self._doubt([ahead, seat], Doubt.MISSING_VIEW)
        return seat.fruit if seat.looks else None

    def _count(self, in_cup: Sequence[Sitter]) -> int:
        """One fruit that lies on another shows no waist, and passes for a single long one."""
        return sum(1 + (sitter.place.length_mm > self._longest_mm) for sitter in in_cup)

    def _trace_hops(self, seats: Sequence[Seat], changes: list[int]) -> None:
        """Pair each loss with a gain in the next cup, and strike both from `changes`."""
        for i, left in enumerate(seats):
            for j in (i + 1, i - 1):
                if changes[i] < 0 and 0 <= j < len(seats) and changes[j] > 0:
                    changes[i] += 1
                    changes[j] -= 1
                    reached = seats[j]
                    self._doubt([left], Doubt.UNSEATED)
                    self._doubt([reached], Doubt.SHARED_CUP)
                    if reached.fruit is None and left.held == 1:  # so that it is counted once
                        reached.fruit, reached.looks = left.fruit, left.looks
                        left.fruit, left.looks = None, 0
                    left.empty_frames = _GONE_FRAMES  # its neighbours need not answer for it
        # A loss and a gain further apart may be a row of fruit that have each moved one cup.
        if min(changes) < 0 < max(changes):
            changed = [i for i, change in enumerate(changes) if change]
            self._doubt(seats[changed[0] : changed[-1] + 1], Doubt.UNSEATED)

    def _check_seat(self, seats: Sequence[Seat], i: int, sitter: Sitter) -> None:
        seat, place = seats[i], sitter.place
        if place.cut:
            return
        if place.touching:
            self._doubt([seat], Doubt.SHARED_CUP)
        if abs(sitter.ahead_mm) > self._seat_mm:  # either cup may tip it
            other = i - 1 if sitter.ahead_mm > 0 else i + 1
            self._doubt([seat, *seats[other : other + 1]], Doubt.UNSEATED)
        another = seat.width_mm and abs(place.width_mm / seat.width_mm - 1) > _SAME_WIDTH
        if another or abs(sitter.aside_mm) > self._seat_mm:
            self._doubt([seat], Doubt.UNSEATED)
        seat.width_mm, seat.band = place.width_mm, place.band
        self._sitters_seen += 1
        share, (ahead, aside) = max(1 / self._sitters_seen, 1 - _MEMORY), self.off_centre_mm
        self.off_centre_mm = (
            ahead + share * (sitter.ahead_mm - ahead),
            aside + share * (sitter.aside_mm - aside),
        )

    def _doubt(self, seats: Sequence[Seat], doubt: Doubt) -> None:
        for seat in seats:
            if seat.fruit:
                self._tracker.doubt(seat.fruit, doubt)
