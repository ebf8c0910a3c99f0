"""Packing with no machine, as a replay does: each fruit drops at once, and no carton waits."""

from dataclasses import replace

from station.config.recipe import RECHECK
from station.grading.verdict import Doubt, Verdict
from station.line.fruit import Record, Sighting
from station.line.packing import Packer
from station.line.routing import Program


class Tabletop:
    def __init__(self, program: Program) -> None:
        self._program, self._packer = program, Packer(program.outlets)

    def earned(self, fruit_id: int, seen: Sighting, verdict: Verdict, lane: int) -> Record:
        """The record of a fruit that was on no belt."""
        return self.pack(Record(fruit_id, self._program, (seen,), verdict, None, None, None, lane))

    def pack(self, record: Record) -> Record:
        """The same fruit at this program's outlets, unless it was rechecked already."""
        packer, record = self._packer, replace(record, program=self._program)
        outlet = record.doubt or packer.promise(record.fruit_id, self._program, record.verdict)
        if isinstance(outlet, Doubt):
            return replace(record, commanded=None, outlet=RECHECK, doubt=outlet)
        carton_id = packer.settle(record.fruit_id, outlet, record.verdict.weighed, dropped=True)
        packer.emptied(outlet)
        packer.changes.clear()
        return replace(record, commanded=outlet, outlet=outlet, carton_id=carton_id)
