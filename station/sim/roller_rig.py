"""The rig, with a chain of cups in place of the belt."""

from collections.abc import Callable
from functools import cached_property, partial

from station.config.line import LineConfig
from station.sim.belt import Body
from station.sim.cups import Cups
from station.sim.plc import SimulatedPlc
from station.sim.rig import Exposure, Rig
from station.sim.weigher import Bridge

_FED_CUPS_AHEAD = 2  # of the cup sensor
_STRAY_FLAG = 0.05  # of the pitch
_ROLLS_BACK = 0.8  # the chance that a hop is against the chain's travel
_NEAR_CUPS = 2
_LEAP_S = 0.24  # to rise 70 mm over a neighbour and fall again
_LONGEST_LEAP_CUPS = 3


class RollerRig(Rig):
    """Each cup is filled by chance, so that the lanes together get the rate that was asked for."""

    belt: Cups

    @cached_property
    def bridge(self) -> Bridge:
        assert self._config.weigher
        return Bridge(self._config.weigher, self._config.lanes, self._config.simulation.seed)

    def _make_belt(self, config: LineConfig, on_landing: Callable[[Body], None]) -> Cups:
        return Cups(config, on_landing)

    def _feed(self) -> None:
        belt, pitch_mm = self.belt, self._pitch_mm
        here_mm = round(belt.position_mm / pitch_mm) * pitch_mm
        belt.marks.at(here_mm + pitch_mm, self._feed)
        eye_mm, fed = here_mm + _FED_CUPS_AHEAD * pitch_mm, belt.fed
        for lane in range(self._config.lanes if self.board.feeding else 0):
            filled = self._random.random() < self._fruit_per_frame / self._config.lanes
            if filled and belt.fed < self.supply:
                self._fill(lane, eye_mm)
        if weigher := self._config.weigher:
            cup = round(eye_mm / pitch_mm) % weigher.cups
            belt.marks.at(eye_mm + weigher.offset_mm, partial(self._weigh, cup, eye_mm))
        if not self._strikes("missed_cup", belt.fed - fed):
            belt.flag(eye_mm)
        else:
            self._trouble(eye_mm)
        if self._strikes("stray_pulse", belt.fed - fed):
            belt.flag(eye_mm + self._random.uniform(0.25, 0.75) * pitch_mm, _STRAY_FLAG)
            self._trouble(eye_mm)

    def _weigh(self, cup: int, eye_mm: float) -> None:
        assert isinstance(self.board, SimulatedPlc)
        row = [b for b in self.belt.bodies.values() if abs(b.eye_mm - eye_mm) < self._pitch_mm / 2]
        for lane in range(self._config.lanes):
            held = [body for body in row if body.lane == lane]
            if self._strikes("dirty_cup", len(held)):
                self.bridge.soil(lane, cup)
            if self._strikes("lost_weight", len(held)):
                for body in held:
                    body.touched = True
            else:
                for body in held:
                    body.dirt_g = self.bridge.dirt_g[lane, cup]
                load_g = sum(body.weight_g for body in held)
                self.board.weigh(lane, cup == 0, self.bridge.reading_g(lane, cup, load_g))

    def _fill(self, lane: int, eye_mm: float) -> None:
        first = self._seat(lane, eye_mm)
        if self._strikes("close_pair") and self.belt.fed < self.supply:
            first.touched = self._seat(lane, eye_mm).touched = True
        elif self._strikes("hop"):
            cups_back = 1 if self._random.random() < _ROLLS_BACK else -1
            self._while_turning(eye_mm, partial(self.hop, first, cups_back))
        elif self._strikes("swap"):
            leap_mm = min(self.belt.speed_mm_s * _LEAP_S, _LONGEST_LEAP_CUPS * self._pitch_mm)
            self._while_turning(eye_mm, partial(self.swap, first, leap_mm), leap_mm)
        self._tempt_fate()

    def _while_turning(self, eye_mm: float, move: Callable[[], None], takes_mm: float = 0) -> None:
        """Have a fruit move anywhere from before the view to where it must have settled."""
        rollers = self._config.rollers
        assert rollers
        first_mm = -rollers.view_mm / 2 - self._pitch_mm
        past_mm = self._random.uniform(first_mm, max(rollers.settled_mm - takes_mm, first_mm))
        self.belt.marks.at(eye_mm + self._config.stations[0].offset_mm + past_mm, move)

    def hop(self, body: Body, cups_back: int) -> None:
        self.belt.hop(body, cups_back)
        self._disturb(body)

    def swap(self, body: Body, leap_mm: float = 0) -> None:
        """Have it change cups with the fruit behind, while the chain travels so far."""
        self.belt.swap(body, leap_mm)
        self._disturb(body)

    def _disturb(self, body: Body) -> None:
        for near in self.belt.around(body, _NEAR_CUPS):
            near.touched = True

    def _seat(self, lane: int, eye_mm: float) -> Body:
        stuck = self._strikes("stuck")
        body = self.belt.seat(self._harvest.diameter_mm(self.belt.fed), lane, eye_mm, stuck)
        self._count_in(body).touched |= stuck
        return body

    def _trouble(self, eye_mm: float) -> None:
        """Mark the fruit that this cup's frame shows, and those that may be counted from it."""
        for body in self.belt.bodies.values():
            body.touched |= body.eye_mm > eye_mm - _NEAR_CUPS * self._pitch_mm
        self.belt.marks.at(eye_mm + 2 * self._pitch_mm, self._trouble_in_view)

    def _trouble_in_view(self) -> None:
        for shown in self.belt.shown():
            self.belt.bodies[shown.number].touched = True

    def _expose(self, station: int) -> None:
        shown = self.belt.shown()
        exposure = Exposure(station, None, self.now_s, shown=shown, cup_mm=self.belt.past_mm(0))
        self._deliver(exposure, [self.belt.bodies[each.number] for each in shown])

    def _expose_free(self, station: int) -> None:
        self._expose(station)
