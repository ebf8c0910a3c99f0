"""The chain of a roller line and its fruit, which turn under the camera."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from station.config.line import LineConfig
from station.sim.belt import Belt, Body

ROLL = 0.2  # of the chain's travel, at the rollers' surface: 29 degrees a cup for a 75 mm apple
_FLAG = 1 / 3  # of the pitch, for which each cup blocks the sensor
_LOOSE = 0.03  # of the pitch: how far off its cup's middle a seated fruit may lie
_SQUEEZED = 0.16, 0.2  # likewise along and across, for each of two in one cup
_SLIPPING_CHANCE = 0.15
_GRIPS, _SLIPPING_GRIPS = (0.94, 1.0), (0.65, 0.9)  # of the turn that the rollers offer
_STUTTER_CUPS = 0.7  # a fruit that slips loses and regains its grip over 2π times this
_LATCH_MM = 1e-9


class Shown(NamedTuple):
    """A fruit under the camera."""

    number: int
    along_mm: float
    across_mm: float
    turned: float
    """In radians."""


@dataclass(slots=True)
class _Pose:
    ahead_mm: float
    aside_mm: float
    start: float
    grip: float
    leap: tuple[float, float, float] | None = None
    """How far ahead of its new cup it began, where the chain then was, and the travel it takes."""


class Cups(Belt):
    """A paddle here trips a cup's latch, and tips whatever that cup holds."""

    def __init__(self, config: LineConfig, on_landing: Callable[[Body], None]) -> None:
        assert config.rollers
        super().__init__(config, on_landing)
        self._rollers, self._poses = config.rollers, dict[int, _Pose]()
        self._reach_mm = config.rollers.view_mm / 2 + config.rollers.pitch_mm

    def flag(self, eye_mm: float, share: float = _FLAG) -> None:
        """Have something pass the cup sensor, with its middle at this position."""
        for change in (1, -1):
            edge_mm = eye_mm - change * share * self._rollers.pitch_mm / 2
            self.marks.at(edge_mm, partial(self._beam, change))

    def seat(self, diameter_mm: float, lane: int, eye_mm: float, stuck: bool) -> Body:
        body, chance = self._add(diameter_mm, eye_mm), self._random
        body.lane = lane
        self._carry(body, eye_mm)
        ahead, aside = (chance.uniform(-1, 1) * _LOOSE * self._rollers.pitch_mm for _ in range(2))
        grip = chance.uniform(*(_SLIPPING_GRIPS if chance.random() < _SLIPPING_CHANCE else _GRIPS))
        self._poses[body.number] = _Pose(
            ahead, aside, chance.uniform(0, math.tau), grip * (not stuck)
        )
        return body

    def hop(self, body: Body, cups_back: int) -> None:
        """Two fruit in a cup wedge each other in."""
        if body.landed is None and self.around(body, 0) == [body]:
            body.origin_mm = body.eye_mm = body.eye_mm + cups_back * self._rollers.pitch_mm

    def swap(self, body: Body, leap_mm: float) -> None:
        near = self.around(body, 1) if body.landed is None else []
        behind = [other for other in near if other.eye_mm > body.eye_mm]
        if len(behind) == 1 and self.around(body, 0) == [body]:
            for each, cups_back in ((body, 1), (behind[0], -1)):
                back_mm = cups_back * self._rollers.pitch_mm
                each.origin_mm = each.eye_mm = each.eye_mm + back_mm
                if leap_mm:
                    self._poses[each.number].leap = back_mm, self.position_mm, leap_mm

    def around(self, body: Body, cups: int) -> list[Body]:
        """The fruit of its lane within so many cups of it, itself included."""
        within_mm = (cups + 0.5) * self._rollers.pitch_mm
        lane = (other for other in self.bodies.values() if other.lane == body.lane)
        return [other for other in lane if abs(other.eye_mm - body.eye_mm) < within_mm]

    def past_mm(self, eye_mm: float) -> float:
        """How far a cup is past the middle of the picture."""
        return self.position_mm - eye_mm - self._station_offsets_mm[0]

    def next_at_eye(self) -> int:
        """A fruit on rollers is counted as it comes into view."""
        edge_mm = -self._rollers.view_mm / 2
        return next(
            (n for n, b in self.bodies.items() if self.past_mm(b.eye_mm) < edge_mm), self.fed
        )

    def shown(self) -> tuple[Shown, ...]:
        pitch_mm, by_cup = self._rollers.pitch_mm, defaultdict(list)
        middle_mm, reach_mm = self.past_mm(0), self._reach_mm
        for body in self.bodies.values():
            if -reach_mm < middle_mm - body.eye_mm < reach_mm:
                by_cup[body.lane, round(body.eye_mm / pitch_mm)].append(body)
        shown = []
        for (lane, _), bodies in by_cup.items():
            for i, body in enumerate(bodies):
                pose, past_mm = self._poses[body.number], middle_mm - body.eye_mm
                if pose.leap:
                    ahead_mm, from_mm, leap_mm = pose.leap
                    past_mm += ahead_mm * max(1 - (self.position_mm - from_mm) / leap_mm, 0)
                squeeze_mm = (-1) ** i * pitch_mm * (len(bodies) > 1)
                along_mm = past_mm + pose.ahead_mm + _SQUEEZED[0] * squeeze_mm
                across_mm = self._rollers.lanes_mm[lane] + pose.aside_mm + _SQUEEZED[1] * squeeze_mm
                shown.append(Shown(body.number, along_mm, across_mm, self._turned(body, past_mm)))
        return tuple(shown)

    def _turned(self, body: Body, past_mm: float) -> float:
        """The rollers move every skin at one speed, so a small fruit turns further."""
        pose, period_mm = self._poses[body.number], _STUTTER_CUPS * self._rollers.pitch_mm
        stutter_mm = min(1 - pose.grip, pose.grip) * period_mm * math.sin(past_mm / period_mm)
        return pose.start + ROLL * (pose.grip * past_mm + stutter_mm) / (body.diameter_mm / 2)

    def _target_mm(self, body: Body) -> float:
        return _LATCH_MM

    def _land(self, body: Body, place: str) -> None:
        self._poses.pop(body.number, None)
        super()._land(body, place)
