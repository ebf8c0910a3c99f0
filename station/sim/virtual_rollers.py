"""A roller line on the virtual clock, whose camera makes up its views from the truth."""

import math
from collections import defaultdict
from functools import lru_cache, partial
from itertools import pairwise
from typing import Protocol

import numpy as np

from station.config.line import LineConfig
from station.line.admission import stale_look_s
from station.line.fruit import Sighting
from station.line.routing import Program
from station.line.surveys import BAND_CELLS, BAND_COLOURS, LayOut, LookAt, Place, Survey
from station.sim.cups import Shown
from station.sim.rig import Exposure, Harvest
from station.sim.roller_rig import RollerRig
from station.sim.virtual import Virtual
from station.vision.view import Surface, View

# As `vision/rolling/globe.py` has it for one view, and for a whole turn.
_ONE_VIEW_PCT, _WHOLE_TURN_PCT = 30.0, 92.0
_VIEW_SPAN = 2.0  # radians: a longer turn between two views leaves skin unseen


@lru_cache(maxsize=1024)
def _made_up_band(number: int) -> bytes:
    """No two fruit here look alike."""
    thousandths = np.random.default_rng(number).uniform(200, 600, (BAND_CELLS, BAND_COLOURS))
    return thousandths.astype(np.float32).tobytes()


class RolledHarvest(Harvest, Protocol):
    def view(self, number: int) -> View:
        """What any look at this fruit gives."""


class VirtualRollers(Virtual):
    rig: RollerRig

    def __init__(self, config: LineConfig, program: Program, harvest: RolledHarvest) -> None:
        super().__init__(config, program, harvest, RollerRig)
        self._harvest, self._frames, self._busy_until_s = harvest, 0, 0.0
        self.looking_s = 0.0
        """How long the camera takes over each look at a fruit."""
        self._held: dict[int, list[Shown]] = {}
        self._looks: dict[int, list[Shown | None]] = defaultdict(list)
        self._stale_s = stale_look_s(config)

    def sees(self, shown: Shown) -> bool:
        """Whether the survey finds a fruit that is in the picture."""
        return True

    def _from_camera(self, exposure: Exposure) -> None:
        if self._deferred(partial(self._from_camera, exposure)):
            return
        self._frames += 1
        found = self._held[self._frames] = [s for s in exposure.shown if self.sees(s)]
        self._held.pop(self._frames - 64, None)
        self.controller.surveyed(
            Survey(self._frames, exposure.window_s, tuple(map(self._place, found)))
        )
        self._transmit()

    def _place(self, shown: Shown) -> Place:
        mm, band = self._harvest.diameter_mm(shown.number), _made_up_band(shown.number)
        return Place(shown.along_mm, shown.across_mm, mm, mm, False, False, band)

    def _tell_cameras(self) -> None:
        for order in self.controller.orders:
            if isinstance(order, LookAt):
                self._look_at(order)
            else:
                self.rig.timers.at(self._busy_until_s, partial(self._lay_out, order))
        self.controller.orders.clear()

    def _look_at(self, order: LookAt) -> None:
        found, now_s = self._held.pop(order.frame_id, None), self.rig.now_s
        for place, fruit_id, _ in order.subjects if found else ():
            in_time = self._busy_until_s - now_s <= self._stale_s
            self._looks[fruit_id].append(found[place] if found and in_time else None)
            self._busy_until_s = max(self._busy_until_s, now_s) + self.looking_s * in_time

    def _lay_out(self, order: LayOut) -> None:
        if self._deferred(partial(self._lay_out, order)):
            return
        asked = self._looks.pop(order.fruit_id, [])
        if not (looks := [look for look in asked if look]):
            return
        steps = (abs(b.turned - a.turned) for a, b in pairwise(looks))
        turned = sum(min(step, _VIEW_SPAN) for step in steps)
        seen_pct = _ONE_VIEW_PCT + (_WHOLE_TURN_PCT - _ONE_VIEW_PCT) * min(turned / math.tau, 1)
        # One view for each fruit that was looked at, so that a mix-up shows in the verdict.
        views = tuple(map(self._harvest.view, dict.fromkeys(look.number for look in looks)))
        now_s, took_s = self.rig.now_s, len(asked) * self.looking_s
        surface = Surface(len(looks), seen_pct, math.degrees(turned))
        self.controller.sighted(
            Sighting(0, (now_s, now_s), now_s, views, order.fruit_id, None, took_s, surface)
        )
        self._transmit()
