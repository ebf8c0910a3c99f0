"""Which outlet each fruit on rollers earned, by the pictures that were taken of it.

A rolling fruit's frames differ each time that it is fed, so its verdict cannot be worked out
ahead. The controller's record says when and where in the picture each of its views was taken, and
the rig knows which fruit really lay there. Neither cups nor tags come into it.
"""

import bisect
import math
from operator import attrgetter
from typing import NamedTuple

from station.config.recipe import RECHECK
from station.line.fruit import Record
from station.sim.rig import Exposure
from station.sim.tally import Earned, earned_by

_REMEMBERED_FRAMES = 2000
_SAME_FRUIT_MM = 20.0
_TIME = attrgetter("time_s")


class Claim(NamedTuple):
    outlet: Earned
    views: tuple[tuple[float, float, float], ...]
    """The latest time of each exposure, and the fruit's place along and across."""

    @classmethod
    def of(cls, record: Record) -> Claim:
        views = tuple(
            (exposed_s[1], place.along_mm, place.across_mm)
            for sighting in record.sightings
            for exposed_s, place in sighting.trail
        )
        return cls(earned_by(record.program.outlets_for(record.verdict)), views)


class Audit:
    def __init__(self, start_s: float = 0) -> None:
        """`start_s` is the host's time at which the rig's began."""
        self._start_s = start_s
        self._exposures: list[Exposure] = []
        self._earned: dict[int, Earned] = {}

    def exposed(self, exposure: Exposure) -> None:
        """A late frame comes out of order, and a stopped chain gives the same one many times."""
        if not self._exposures or exposure.cup_mm != self._exposures[-1].cup_mm:
            bisect.insort(self._exposures, exposure, key=_TIME)
            del self._exposures[:-_REMEMBERED_FRAMES]

    def hear(self, claim: Claim) -> None:
        """A verdict that rests on several fruit, or partly on none, earns none of them a box."""
        numbers = {self._fruit_at(*view) for view in claim.views}
        for number in numbers:
            if number is not None:
                self._earned[number] = claim.outlet if len(numbers) == 1 else RECHECK

    def earns(self, number: int) -> Earned | None:
        return self._earned.pop(number, None)

    def _fruit_at(self, time_s: float, along_mm: float, across_mm: float) -> int | None:
        after = bisect.bisect(self._exposures, time_s - self._start_s, key=_TIME)
        exposure = self._exposures[after - 1] if after else None
        off_mm, number = min(
            (
                (math.hypot(s.along_mm - along_mm, s.across_mm - across_mm), s.number)
                for s in (exposure.shown if exposure else ())
            ),
            default=(math.inf, None),
        )
        return number if off_mm < _SAME_FRUIT_MM else None
