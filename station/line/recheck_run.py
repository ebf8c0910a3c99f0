"""Each lane's rechecks in a row, which show a fault that has no alarm of its own."""

from collections import Counter

from station.grading.verdict import Doubt
from station.line.alarms import Alarms, Effect, Kind
from station.line.fruit import Record

_SHORT_OF_TIME = Doubt.MISSING_VIEW, Doubt.LATE, Doubt.NOT_TURNED  # what dropped frames cause


class RecheckRun:
    def __init__(self, most: int, alarms: Alarms) -> None:
        """With 0 for `most`, no run is too long."""
        self._most, self._alarms, self._by_lane = most, alarms, Counter[int]()

    def reset(self) -> None:
        self._by_lane.clear()

    def too_long_with(self, record: Record) -> bool:
        # An overload has its own alarm, and must be free to pass without an operator.
        short_of_time = record.doubt == Doubt.OVERLOAD or (
            record.doubt in _SHORT_OF_TIME and Kind.OVERLOAD in self._alarms
        )
        if record.outlet is None or short_of_time or self._alarms.any(Effect.PAUSES):
            return False
        if record.program.judge.recipe.only_gathers:
            return False
        run = self._by_lane[record.lane] = self._by_lane[record.lane] + 1 if record.doubt else 0
        return run == self._most > 0
