"""All that stands between a verdict and a closed carton: the scales, the packer and the drops."""

from collections.abc import Callable

from station.config.line import LineConfig
from station.line.alarms import Alarms, Kind
from station.line.cartons import Leftovers
from station.line.clocks import Odometer
from station.line.drops import Drops
from station.line.fruit import Fruit
from station.line.messages import Button, Command, Event, Outcome, Weight
from station.line.packing import Packer
from station.line.routing import Program
from station.line.scales import KnownTares, Scales


class Packhouse:
    def __init__(
        self,
        config: LineConfig,
        odometer: Odometer,
        alarms: Alarms,
        send: Callable[[Command], None],
        leftovers: Leftovers | None,
        tares: KnownTares,
    ) -> None:
        self.packer = Packer(config.outlets, leftovers)
        self.drops = Drops(config, self.packer, odometer, alarms, send)
        self.scales: Scales | None = None
        if config.weigher and config.rollers:
            self.scales = Scales(config.weigher, config.rollers, alarms, tares)
        self._odometer, self._alarms = odometer, alarms
        self._packed_for: Program | None = None

    def restart(self) -> None:
        """A session with the board has begun."""
        self.drops.restart()
        if self.scales:
            self.scales.restart()

    def reset(self) -> None:
        if self.scales and Kind.TARE_DRIFT in self._alarms:
            self.scales.accept()

    def takes(self, event: Event, now_s: float) -> bool:
        """Whether this is a weight, a button, or the outcome of a full signal."""
        if isinstance(event, Outcome):
            return self.drops.takes(event, now_s)
        if isinstance(event, Button):
            self.drops.pressed(event.lamp)
        elif isinstance(event, Weight) and self.scales:
            self.scales.read(event, self._odometer.position_mm, self._odometer.time_s)
        return isinstance(event, Button | Weight)

    def change_over(self, program: Program, oldest: Fruit | None) -> None:
        """Pack for a new program once the oldest fruit on the belt is its own."""
        if self._packed_for is not program and (oldest is None or oldest.program is program):
            self._packed_for = program
            self.packer.change_over(program)

    def await_tares(self, program: Program, wanted: bool) -> None:
        """Hold back a feeder that is `wanted`, if fruit need weights that cannot yet be had."""
        if self.scales:
            untared = wanted and not self.scales.ready and program.needs_weight
            self._alarms.show(Kind.NOT_TARED, untared)
