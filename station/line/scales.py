"""The weigh cells' readings, each given to the cup that was on the cell.

A reading goes by the chain's position, as a frame does, and never by its order. The cell may be
before the camera or after it, so a reading and the word on its cup may come in either order.
"""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from station.config.packing import Weigher
from station.config.recipe import Recipe
from station.config.rollers import Rollers
from station.grading.verdict import Verdict
from station.grading.weighing import Weighing
from station.line.alarms import Alarms, Kind, lane_name
from station.line.messages import UNKNOWN, Weight
from station.line.tares import Tares

KnownTares = Sequence[Sequence[float | None]]
"""By lane, and then by cup."""

_SAME_CUP = 0.3  # of the pitch
_BOUNCE_S = 0.02  # no two cups are weighed this soon after each other
_REMEMBERED = 256  # cups, which is further than any cell is from its camera
_ENOUGH_TARED = 0.9  # the rest are by then past the feeder, and empty
_SILENT_FRUIT = 20
_COMPARED, _LEAST_COMPARED = 200, 20  # fruit, whose weights are held against their estimates
_MOST_CORRECTION = 0.1
_LIKELY_RATIOS = 0.5, 1.6  # beyond these it is an empty cup or two fruit, and no word on density


class _Reading(NamedTuple):
    middle_mm: float
    cup: int | None
    gross_g: float | None


@dataclass(slots=True)
class _Lane:
    tares: Tares
    readings: deque[_Reading] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    empties_mm: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    """Cups that were seen empty, and have yet to be weighed."""
    numbered: bool = True
    adrift: bool = False
    """Whether the count of cups is lost until the marked one comes round."""
    read_s: float = -math.inf
    unweighed: int = 0


class Scales:
    def __init__(
        self, weigher: Weigher, rollers: Rollers, alarms: Alarms, known: KnownTares
    ) -> None:
        known = known if len(known) == len(rollers.lanes_mm) else [()] * len(rollers.lanes_mm)
        self.correction = 1.0
        """What weighed fruit come to, as a share of the pictures' estimates."""
        self.tares = [Tares(weigher.cups, weigher.drift_g, each) for each in known]
        self._lanes = [_Lane(tares) for tares in self.tares]
        self._weigher, self._pitch_mm, self._alarms = weigher, rollers.pitch_mm, alarms
        self._ratios: deque[float] = deque(maxlen=_COMPARED)
        self._compared_as: tuple[str, float] | None = None

    @property
    def ready(self) -> bool:
        return all(n.numbered and n.tares.share_known >= _ENOUGH_TARED for n in self._lanes)

    def restart(self) -> None:
        for lane in self._lanes:
            lane.readings.clear()
            lane.empties_mm.clear()

    def accept(self) -> None:
        for lane, tares in enumerate(self.tares):
            tares.accept()
            self._watch_drift(lane)

    def read(self, weight: Weight, position_mm: float, time_s: float) -> None:
        if weight.lane >= len(self._lanes):
            return
        lane, middle_mm = self._lanes[weight.lane], position_mm - self._weigher.offset_mm
        cup = self._number(lane, weight.cup, middle_mm, time_s)
        gross_g = None if weight.decigrams == UNKNOWN else weight.decigrams / 10
        lane.readings.append(_Reading(middle_mm, cup, gross_g))
        lane.numbered, lane.read_s = cup is not None, time_s
        self._take_tares(weight.lane)

    def seen_empty(self, lane: int, middle_mm: float) -> None:
        self._lanes[lane].empties_mm.append(middle_mm)
        self._take_tares(lane)

    def weighing(
        self, lane: int, middle_mm: float, position_mm: float, recipe: Recipe
    ) -> Weighing | None:
        """None until the cup has passed the cell."""
        if position_mm < middle_mm + self._weigher.offset_mm + _SAME_CUP * self._pitch_mm:
            return None
        if self._compared_as != (recipe.name, recipe.density_g_cm3):
            self._compared_as, self.correction = (recipe.name, recipe.density_g_cm3), 1.0
            self._ratios.clear()
        its, net_g = self._lanes[lane], None
        if (found := self._of_cup(its, middle_mm)) and (
            tare_g := its.tares.of(found[0])
        ) is not None:
            net_g = found[1] - tare_g
        its.unweighed = its.unweighed + 1 if net_g is None else 0
        self._alarms.show(Kind.NO_WEIGHTS, its.unweighed >= _SILENT_FRUIT, lane_name(lane))
        return Weighing(net_g, self.correction)

    def compare(self, weighing: Weighing, verdict: Verdict, recipe: Recipe) -> None:
        """Keep the pictures' estimate honest, by a fruit that has both."""
        if weighing.net_g is None or not verdict.estimate_g:
            return
        if _LIKELY_RATIOS[0] < (ratio := weighing.net_g / verdict.estimate_g) < _LIKELY_RATIOS[1]:
            self._ratios.append(ratio)
        if len(self._ratios) >= _LEAST_COMPARED:
            self.correction = statistics.median(self._ratios)
        detail = f"they suggest a density_g_cm3 of {recipe.density_g_cm3 * self.correction:.2f}"
        at_odds = abs(self.correction - 1) > _MOST_CORRECTION
        self._alarms.show(Kind.WEIGHTS_DISAGREE, at_odds, detail=detail)

    def _number(self, lane: _Lane, counted: int, middle_mm: float, time_s: float) -> int | None:
        """The PLC counts readings, so one that is missed or doubled would shift every tare."""
        last = lane.readings[-1] if lane.readings else None
        if counted == 0:
            lane.adrift = False
        elif last and last.cup is not None:
            steps = round((middle_mm - last.middle_mm) / self._pitch_mm)
            # One cup was weighed twice, or the encoder missed the travel between two.
            lane.adrift = not steps and time_s - lane.read_s > _BOUNCE_S
            counted = last.cup + steps
        return None if lane.adrift or counted == UNKNOWN else counted % self._weigher.cups

    def _of_cup(self, lane: _Lane, middle_mm: float) -> tuple[int, float] | None:
        """Its number and gross weight. A cup that has two readings has none."""
        reach_mm = _SAME_CUP * self._pitch_mm
        match [r for r in lane.readings if abs(r.middle_mm - middle_mm) < reach_mm]:
            case [_Reading(_, int(cup), float(gross_g))]:
                return cup, gross_g
        return None

    def _take_tares(self, number: int) -> None:
        lane = self._lanes[number]
        read_to_mm = lane.readings[-1].middle_mm if lane.readings else -math.inf
        while lane.empties_mm and lane.empties_mm[0] < read_to_mm + _SAME_CUP * self._pitch_mm:
            if found := self._of_cup(lane, lane.empties_mm.popleft()):
                lane.tares.learn(*found)
                self._watch_drift(number)

    def _watch_drift(self, lane: int) -> None:
        tares = self.tares[lane]
        found = [f"the cell's zero by {tares.zero_g:+.0f} g"] * tares.zero_has_drifted
        if cups := tares.drifted_cups:
            found.append(f"cups {', '.join(map(str, cups[:10]))}{' and more' * (len(cups) > 10)}")
        self._alarms.show(Kind.TARE_DRIFT, bool(found), lane_name(lane), ", and ".join(found))
