"""Which fruit a triggered frame shows. Time decides, and the order of arrival never does."""

from collections import deque

from station.line.clocks import Window
from station.line.fruit import Fruit, Sighting

_REMEMBERED = 512


class Matcher:
    """One station's triggers, and the frames that wait for the board to report theirs."""

    def __init__(self, least_gap_s: float) -> None:
        """Fruit that can be sorted at all are triggered at least `least_gap_s` apart."""
        self._least_gap_s = least_gap_s
        self._triggers: deque[tuple[Window, Fruit | None]] = deque(maxlen=_REMEMBERED)
        self._frames: deque[Sighting] = deque(maxlen=_REMEMBERED)

    def triggered(self, when_s: Window, fruit: Fruit | None) -> None:
        self._triggers.append((when_s, fruit))

    def offer(self, sighting: Sighting) -> None:
        self._frames.append(sighting)

    def matches(self, reported_to_s: float) -> list[tuple[Fruit, Sighting]]:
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
            elif len(candidates) == 1 and (fruit := candidates[0][1]):
                pairs.append((fruit, frame))
        return pairs

    def _triggers_within(self, earliest: float, latest: float) -> list[tuple[Window, Fruit | None]]:
        found = []
        for trigger in reversed(self._triggers):
            (start, end), _ = trigger
            if end < earliest:
                break
            if start <= latest:
                found.append(trigger)
        return found
