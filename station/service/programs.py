"""Changing the recipe, the outlets or the lot while the belt runs."""

from collections.abc import Callable

from station.line.routing import Program
from station.service.loop import Loop
from station.service.setup import Setup
from station.sim.live import LiveRig


class Programs:
    def __init__(
        self, setup: Setup, loop: Loop, rig: LiveRig | None, remember: Callable[..., None]
    ) -> None:
        self._setup, self._loop, self._rig, self._remember = setup, loop, rig, remember
        self._measurers = {setup.program.judge: setup.measurers(setup.program)}

    def prepare(self, program: Program) -> Callable[[Program], int]:
        """Do the slow part, off the loop. The result, on the loop, switches from the next fruit."""
        measurers = self._setup.measurers(program)
        tell_rig = self._rig.regrade(program, measurers) if self._rig else lambda: None

        def switch(numbered: Program) -> int:
            tracker = self._loop.controller.tracker
            self._measurers[numbered.judge], tracker.program = measurers, numbered
            self._remember(version=numbered.number or None, lot_id=numbered.lot_id)
            tell_rig()
            return tracker.next_id

        return switch

    def follow(self) -> None:
        """Switch each camera to a new recipe just before the first fruit that has it."""
        if len(self._measurers) == 1:
            return
        controller = self._loop.controller
        for i, camera in enumerate(self._loop.cameras):
            camera.measure_with(self._measurers[controller.program_at(i).judge][i])
        newest = controller.tracker.program.judge
        if all(fruit.program.judge is newest for fruit in controller.tracker.on_belt.values()):
            self._measurers = {newest: self._measurers[newest]}
