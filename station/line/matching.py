"""Which trigger or belt position a frame belongs to. Time decides, never the order of arrival."""

from collections import deque
from collections.abc import Iterator
from typing import Protocol

from station.line.clocks import BoardClock, Odometer, Window

_REMEMBERED = 512


class Exposed(Protocol):
    @property
    def exposed_s(self) -> Window: ...


"""What a trigger was for: a fruit on a belt, and a position on rollers."""


class Matcher[SubjectT, FrameT: Exposed]:
    """One station's triggers, and the frames that wait for the board to report theirs."""

    def __init__(self, least_gap_s: float) -> None:
        """Fruit that can be sorted at all are triggered at least `least_gap_s` apart."""
        self._least_gap_s = least_gap_s
        self._triggers: deque[tuple[Window, SubjectT | None]] = deque(maxlen=_REMEMBERED)
        self._frames: deque[FrameT] = deque(maxlen=_REMEMBERED)

    def triggered(self, when_s: Window, subject: SubjectT | None) -> None:
        self._triggers.append((when_s, subject))

    def offer(self, frame: FrameT) -> None:
        self._frames.append(frame)

    def matches(self, reported_to_s: float) -> list[tuple[SubjectT, FrameT]]:
        """Pair off each frame that can have come from just one trigger.

        The board has reported every trigger before `reported_to_s`.
        """
        pairs = []
        for _ in range(len(self._frames)):
            frame = self._frames.popleft()
            earliest, latest = frame.exposed_s
            candidates = self._triggers_within(earliest, latest)
            next_trigger_s = candidates[0][0][0] + self._least_gap_s if candidates else earliest
            if len(candidates) < 2 and latest >= max(reported_to_s, next_trigger_s):
                self._frames.append(frame)
            elif len(candidates) == 1 and (subject := candidates[0][1]) is not None:
                pairs.append((subject, frame))
        return pairs

    def _triggers_within(
        self, earliest: float, latest: float
    ) -> list[tuple[Window, SubjectT | None]]:
        found = []
        for trigger in reversed(self._triggers):
            (start, end), _ = trigger
            if end < earliest:
                break
            if start <= latest:
                found.append(trigger)
        return found


class Placer[FrameT: Exposed]:
    """A free-running camera's frames, which wait for the board to say where the belt was."""

    def __init__(self, odometer: Odometer, within_mm: float) -> None:
        self._odometer, self._within_mm = odometer, within_mm
        self._frames: deque[FrameT] = deque(maxlen=_REMEMBERED)

    def offer(self, frame: FrameT) -> None:
        self._frames.append(frame)

    def clear(self) -> None:
        self._frames.clear()

    def placed(self, clock: BoardClock) -> Iterator[tuple[float, FrameT]]:
        """Each frame with the belt's position. One that cannot be placed well enough is dropped."""
        while self._frames:
            earliest_s, latest_s = map(clock.to_board, self._frames[0].exposed_s)
            if latest_s > self._odometer.time_s:
                return
            frame = self._frames.popleft()
            first_mm, last_mm = map(self._odometer.position_at, (earliest_s, latest_s))
            if first_mm is None or last_mm is None:
                continue
            if abs(last_mm - first_mm) / 2 <= self._within_mm:
                yield (first_mm + last_mm) / 2, frame
