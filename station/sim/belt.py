"""The belt and its fruit. It knows where each one lands, and nothing of what was intended."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from station.config.line import LineConfig, Paddle
from station.config.recipe import RECHECK
from station.line.geometry import end_mm
from station.sim.timeline import Timeline

FLOOR = "floor"  # where a glancing blow sends a fruit
_G_PER_MM3 = 0.00043  # of the diameter cubed: a 75 mm apple weighs 180 g
_WEIGHT_SPREAD = 0.05
_DISORDER_MM = 500.0  # a fruit that hops, or one of a close pair, may lie this far out of its order


@dataclass(slots=True)
class Body:
    number: int
    diameter_mm: float
    eye_mm: float
    """The belt position at which its middle is at the photo-eye."""
    origin_mm: float | None
    """Likewise for the origin of the outlets. None until a transfer motor pushes it."""
    touched: bool = False
    """Whether an injected fault may have affected it."""
    landed: str | None = None
    lane: int = 0
    slip_mm: float = 0
    """How far it falls behind the encoder on its way to the outlets."""
    dirt_g: float = 0
    """What had stuck to its cup, and was weighed with it."""

    @property
    def weight_g(self) -> float:
        """Fruit of one size differ a little in shape and density."""
        spread = 1 + _WEIGHT_SPREAD * random.Random(self.number).uniform(-1, 1)
        return _G_PER_MM3 * self.diameter_mm**3 * spread


class Belt:
    def __init__(self, config: LineConfig, on_landing: Callable[[Body], None]) -> None:
        self.position_mm = 0.0
        self.speed_mm_s = config.belt.speed_mm_s
        self.marks = Timeline()
        self.bodies: dict[int, Body] = {}
        self.fed = 0
        self.in_beam = 0
        self._config, self._on_landing = config, on_landing
        self._end_mm = end_mm(config)
        self._extended_mm: dict[int, float] = {}
        self._paddles = {paddle.output: paddle for paddle in config.paddles}
        self._random = random.Random(f"belt {config.simulation.seed}")
        # The config has the offsets as somebody measured them, and these are the true ones.
        self._station_offsets_mm = [self._truly(s.offset_mm) for s in config.stations]
        self._offsets_mm = {p.output: self._truly(p.outlet.offset_mm) for p in config.paddles}

    def load(self, diameter_mm: float, before_eye_mm: float) -> Body:
        eye_mm = self.position_mm + before_eye_mm
        body = self._add(diameter_mm, eye_mm)
        self.marks.at(eye_mm - diameter_mm / 2, partial(self._beam, 1))
        self.marks.at(eye_mm + diameter_mm / 2, partial(self._beam, -1))
        if not self._config.transfer:
            self._carry(body, eye_mm)
        return body

    def next_at_eye(self) -> int:
        """The number of the next fruit to reach the photo-eye."""
        coming = (
            b for b in self.bodies.values() if b.eye_mm - b.diameter_mm / 2 > self.position_mm
        )
        return next((body.number for body in coming), self.fed)

    def in_view(self, station: int, reach_mm: float) -> list[tuple[float, Body]]:
        """The fruit near a station, nearest first, each with how far past its middle it is."""
        offsets_mm, transfer = self._station_offsets_mm, self._config.transfer
        stop_mm = offsets_mm[-1] if transfer else math.inf
        near = []
        for body in reversed(self.bodies.values()):
            past_mm = min(self.position_mm - body.eye_mm, stop_mm) - offsets_mm[station]
            if past_mm > reach_mm + _DISORDER_MM:
                break
            if abs(past_mm) < reach_mm and (not transfer or body.origin_mm is None):
                near.append((past_mm, body))
        return sorted(near, key=lambda each: (abs(each[0]), each[1].number))

    def touches_another(self, body: Body) -> bool:
        neighbours = (self.bodies.get(body.number + step) for step in (-1, 1))
        return any(
            abs(other.eye_mm - body.eye_mm) < (other.diameter_mm + body.diameter_mm) / 2 + 0.5
            for other in neighbours
            if other
        )

    def move_motor(self, output: int, extended: bool) -> None:
        if output not in self._paddles:
            if extended:
                for _, body in self.in_view(len(self._config.stations) - 1, reach_mm=60):
                    self._carry(body, self.position_mm)
        elif extended:
            self._extended_mm[output] = self.position_mm
        else:
            self._sweep(self._paddles[output], self._extended_mm.pop(output))

    def _truly(self, offset_mm: float) -> float:
        return offset_mm + self._random.uniform(-1, 1) * self._config.simulation.offset_error_mm

    def _add(self, diameter_mm: float, eye_mm: float) -> Body:
        slip_mm = self._random.uniform(-1, 1) * self._config.simulation.slip_mm
        body = self.bodies[self.fed] = Body(self.fed, diameter_mm, eye_mm, None, slip_mm=slip_mm)
        self.fed += 1
        return body

    def _sweep(self, paddle: Paddle, since_mm: float) -> None:
        """A paddle takes every fruit that came before it while it was out."""
        low, high = sorted((since_mm, self.position_mm))
        offset_mm, half_mm = self._offsets_mm[paddle.output], paddle.outlet.width_mm / 2
        first_mm, last_mm = low - offset_mm - half_mm, high - offset_mm + half_mm
        struck = []
        for body in self.bodies.values():
            if body.lane == paddle.lane and body.origin_mm is not None:
                at_mm = body.origin_mm + body.slip_mm
                if at_mm > last_mm + _DISORDER_MM + body.diameter_mm:
                    break
                miss_mm = first_mm - at_mm if at_mm < first_mm else at_mm - last_mm
                if miss_mm < self._target_mm(body) / 2:
                    struck.append((body, paddle.name if miss_mm <= 0 else FLOOR))
        for body, place in struck:
            self._land(body, place)

    def _target_mm(self, body: Body) -> float:
        """The length of what a paddle can strike."""
        return body.diameter_mm

    def _carry(self, body: Body, origin_mm: float) -> None:
        body.origin_mm = origin_mm
        self.marks.at(origin_mm + self._end_mm, partial(self._land, body, RECHECK))

    def _beam(self, change: int) -> None:
        self.in_beam += change

    def _land(self, body: Body, place: str) -> None:
        if body.landed is None:
            body.landed = place
            del self.bodies[body.number]
            self._on_landing(body)
