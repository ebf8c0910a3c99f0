"""Signs that the belt is not doing what the encoder says."""

import math

from station.config.line import Belt
from station.line.alarms import Kind
from station.line.clocks import Odometer
from station.line.messages import Event, Eye, Flags, Status

_JAM_FRUIT = 5  # fruit lengths of belt under a blocked photo-eye
_STILL_MM = 1.0
_STILL_EDGES = 3  # two would be a fruit rocking in the beam of a stopped belt
_BACKLASH_MM = 10.0
_STARTING_S = 2.0  # the longest that a drive may say it runs before the belt moves


class BeltWatch:
    def __init__(self, belt: Belt, odometer: Odometer) -> None:
        self._belt, self._odometer = belt, odometer
        self._blocked_at_mm: float | None = None
        self._edge_mm, self._still_edges = math.inf, 0
        self._furthest_mm = odometer.position_mm

    def check(self, event: Event) -> Kind | None:
        position_mm = self._odometer.position_mm
        if isinstance(event, Eye):
            self._blocked_at_mm = position_mm if event.blocked else None
            moved = abs(position_mm - self._edge_mm) > _STILL_MM
            self._edge_mm, self._still_edges = position_mm, 1 if moved else self._still_edges + 1
            if self._still_edges >= _STILL_EDGES and self._belt.counts_per_mm:
                return Kind.ENCODER_STILL
        elif isinstance(event, Status) and event.flags & Flags.EYE_BLOCKED:
            if self._blocked_at_mm is None:
                self._blocked_at_mm = position_mm
            if position_mm - self._blocked_at_mm > _JAM_FRUIT * self._belt.max_fruit_mm:
                return Kind.EYE_BLOCKED
        self._furthest_mm = max(self._furthest_mm, position_mm)
        if position_mm < self._furthest_mm - _BACKLASH_MM:
            return Kind.REVERSE_TRAVEL
        # Speed is taken over 40 ms or more, so one count either way is this much of it.
        if (
            self._odometer.speed_mm_s
            > 1.02 * self._belt.fastest_mm_s + 25 * self._belt.mm_per_count
        ):
            return Kind.OVERSPEED
        return None


class DriveWatch:
    """Holds the belt-running input against the encoder, whether or not the board is armed."""

    def __init__(self, belt: Belt, odometer: Odometer) -> None:
        self.may_arm = False
        """Whether the board's position can be believed, as of the last Status."""
        self._has_encoder, self._odometer = belt.counts_per_mm is not None, odometer
        self._position_mm, self._agreed_s = math.nan, 0.0

    @property
    def encoder_is_dead(self) -> bool:
        return self._odometer.time_s - self._agreed_s > _STARTING_S

    def observe(self, status: Status) -> None:
        running, odometer = bool(status.flags & Flags.BELT_RUNNING), self._odometer
        silent = running and odometer.position_mm == self._position_mm
        self._position_mm = odometer.position_mm
        self.may_arm = not silent if self._has_encoder else running
        if not (silent and self._has_encoder):
            self._agreed_s = odometer.time_s
