"""Which of its partners a fruit goes to, and the cartons that fill there.

A fruit is promised its place long before it drops, and counted only once the board confirms it.
So a carton is never promised more than fills it, and one that loses a fruit is topped up.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from station.grading.verdict import Doubt, Verdict
from station.line.cartons import Carton, Ending, Leftovers
from station.line.routing import Program


class Packer:
    def __init__(self, outlets: Iterable[str], left: Leftovers | None = None) -> None:
        left = left or Leftovers()
        self.changes: list[Carton] = []
        """Each carton as it changes, for whoever stores them to take away."""
        self.cartons = {carton.outlet: carton for carton in left.cartons}
        """The one at each outlet, until it is taken."""
        self.blocked: set[tuple[str, ...]] = set()
        """Partners that have had to let a fruit ride on, and are all still full."""
        self.revision = 0
        """It rises whenever `cartons` or `blocked` changes."""
        self._coming: dict[str, dict[int, float]] = {name: {} for name in outlets}
        self._endings: dict[str, Ending] = {}
        self._credits: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
        self._next_id = left.next_id
        self._unsure = set(self._coming) - set(self.cartons) if left.unsure else set()
        for name, carton in list(self.cartons.items()):
            if left.unsure and not carton.ending:
                self._change(carton, unsure=True)
            if name not in self._coming:  # the config has lost that outlet
                self._change(self.cartons[name], ending=carton.ending or Ending.CHANGEOVER)
                self.emptied(name)

    def coming(self, outlet: str) -> int:
        return len(self._coming[outlet])

    def is_full(self, outlet: str) -> bool:
        """Whether its carton is closed, and waits to be taken."""
        return outlet in self.cartons and self.cartons[outlet].ending is not None

    def promise(self, fruit_id: int, program: Program, verdict: Verdict) -> str | Doubt:
        """Choose a fruit's outlet, and keep its place there until `settle`."""
        partners = program.outlets_for(verdict)
        if isinstance(partners, Doubt):
            return partners
        if not (free := [name for name in partners if self._has_room(name, program)]):
            self.blocked.add(partners)
            self.revision += 1
            return Doubt.OUTLETS_FULL
        begun = [n for n in free if n in self.cartons and program.outlets[n].share is None]
        if begun:
            name = min(begun, key=lambda name: self.cartons[name].id)
        else:
            name = self._next_in_turn(partners, free, program)
        if program.outlets[name].fills:
            if name not in self.cartons:
                self._begin(name, program)
            self._coming[name][fruit_id] = verdict.weight_g or 0
        return name

    def settle(self, fruit_id: int, outlet: str, weighed: bool, dropped: bool | None) -> int | None:
        """`dropped` is None if nobody knows. Return the carton that the fruit is in, if any."""
        if (weight_g := self._coming[outlet].pop(fruit_id, None)) is None:
            return None
        carton = self.cartons[outlet]
        if dropped:
            self._change(
                carton,
                count=carton.count + 1,
                weight_g=carton.weight_g + weight_g,
                weighed=carton.weighed + weighed,
            )
        elif dropped is None:
            self._change(carton, unsure=True)
        else:
            self._unblock(outlet)
        self._close_if_due(outlet)
        return carton.id if dropped else None

    def close(self, outlet: str, ending: Ending) -> None:
        """End a carton short, once the fruit on their way to it have dropped."""
        if outlet in self.cartons and not self.is_full(outlet):
            self._endings[outlet] = ending
            self._close_if_due(outlet)

    def change_over(self, program: Program) -> None:
        """No fruit of an earlier program is left to pack, so close what this one cannot add to."""
        for name, carton in list(self.cartons.items()):
            if not _suits(carton, program):
                self.close(name, Ending.CHANGEOVER)

    def emptied(self, outlet: str) -> None:
        """A closed carton has been taken away, and an empty one is in its place."""
        if self.is_full(outlet):
            self._take(outlet)

    def _has_room(self, name: str, program: Program) -> bool:
        if not (carton := self.cartons.get(name)):
            return True
        coming = self._coming[name]
        spoken_for = carton.is_filled_by(len(coming), sum(coming.values()))
        ended = carton.ending or name in self._endings
        return not (spoken_for or ended) and _suits(carton, program)

    def _next_in_turn(self, partners: tuple[str, ...], free: list[str], program: Program) -> str:
        """Smooth weighted round robin, which keeps each within one fruit of its share."""
        credits = self._credits[partners]
        shares = {name: program.outlets[name].share or 1 for name in free}
        for name, share in shares.items():
            credits[name] = credits.get(name, 0) + share
        chosen = max(free, key=credits.__getitem__)
        credits[chosen] -= sum(shares.values())
        return chosen

    def _begin(self, name: str, program: Program) -> None:
        outlet = program.outlets[name]
        label = self._next_id, name, program.lot_id, program.product_at(name)
        self._change(Carton(*label, outlet.fill_count, outlet.fill_kg), unsure=name in self._unsure)
        self._unsure.discard(name)
        self._next_id += 1

    def _close_if_due(self, name: str) -> None:
        carton = self.cartons[name]
        ending = Ending.FULL if carton.is_filled_by(0, 0) else self._endings.get(name)
        if ending and not self._coming[name]:
            self._endings.pop(name, None)
            if carton.count or carton.unsure:
                self._change(carton, ending=ending)
            else:
                self._take(name)

    def _take(self, name: str) -> None:
        self.changes.append(replace(self.cartons.pop(name), taken=True))
        self._unblock(name)

    def _unblock(self, name: str) -> None:
        self.blocked = {partners for partners in self.blocked if name not in partners}
        self.revision += 1

    def _change(self, carton: Carton, **fields: Any) -> None:
        self.cartons[carton.outlet] = changed = replace(carton, **fields)
        self.changes.append(changed)
        self.revision += 1


def _suits(carton: Carton, program: Program) -> bool:
    """A carton holds one product of one lot."""
    outlet = program.outlets.get(carton.outlet)
    if not (outlet and outlet.fills):
        return False
    return (carton.lot_id, carton.product) == (program.lot_id, program.product_at(carton.outlet))
