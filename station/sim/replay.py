"""Images through the folder camera, the controller and the simulated motors."""

from collections.abc import Callable, Iterator, Mapping

from station.config.recipe import RECHECK
from station.grading.judge import Judge
from station.images.folder import Shot
from station.line.fruit import Record
from station.line.routing import Assignment, Program, assignments_of
from station.line.tabletop import Tabletop
from station.parallel import in_parallel
from station.sim.layout import simulated_line
from station.sim.rig import Exposure
from station.sim.virtual import VirtualLine
from station.vision.view import View

_RATE_PER_S = 100
_DIAMETER_MM = 5.0  # what the photo-eye sees; a fruit's size comes from its pictures


class _Photographed:
    """Measures a little ahead of the belt, and forgets each fruit once it has landed."""

    def __init__(self, fruit: list[list[Shot]], look: Callable[[Shot], View]) -> None:
        measured = in_parallel(lambda shots: [(s.station, look(s)) for s in shots], fruit)
        self._measured = enumerate(measured)
        self.held: dict[int, list[tuple[int, View]]] = {}

    def diameter_mm(self, number: int) -> float:
        return _DIAMETER_MM

    def earns(self, number: int) -> str:
        return RECHECK  # a replay reports where each fruit went, and keeps no score

    def look(self, exposure: Exposure) -> tuple[tuple[View, ...], None]:
        number, station = exposure.number, exposure.station
        if number is None:
            return (), None
        while number not in self.held:
            self.held.update([next(self._measured)])
        return tuple(view for seen_at, view in self.held[number] if seen_at == station), None


def replay(
    fruit: list[list[Shot]],
    judge: Judge,
    look: Callable[[Shot], View],
    outlets: Mapping[str, Assignment] | None = None,
) -> Iterator[tuple[list[Shot], Record]]:
    """Each fruit's record, in order. Without `outlets`, each grade has one of its own."""
    stations = 1 + max(shot.station for shots in fruit for shot in shots)
    config = simulated_line(judge.recipe, _RATE_PER_S, stations, max_rechecks_in_a_row=0)
    harvest = _Photographed(fruit, look)
    line = VirtualLine(config, Program(judge, assignments_of(config)), harvest)
    # No one changes cartons in a replay, so the belt sorts by grade and the packing follows.
    tabletop = Tabletop(Program(judge, outlets or assignments_of(config)))
    # A reject leaves the belt before the good fruit ahead of it do.
    early: dict[int, Record] = {}
    number = 0
    for record in line.sort(len(fruit)):
        early[record.fruit_id - 1] = record
        while number in early:
            harvest.held.pop(number, None)
            yield fruit[number], tabletop.pack(early.pop(number))
            number += 1
