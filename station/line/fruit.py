"""A fruit on the belt, and the account of it once it has left."""

import math
from collections import Counter
from dataclasses import dataclass, field

from station.config.recipe import RECHECK
from station.grading.verdict import Doubt, Verdict
from station.line.clocks import Window
from station.line.routing import Program
from station.line.surveys import Place
from station.vision.traffic import Traffic
from station.vision.view import Surface, View

_LINE_REASONS = {
    Doubt.MISSING_VIEW: "a camera's view of it is missing",
    Doubt.AMBIGUOUS_FRAME: "two different frames claim to show it",
    Doubt.CROWDED: "it is too close to its neighbour for the paddle",
    Doubt.TOUCHING: "it is longer than one fruit",
    Doubt.LATE: "its grade came too late for its outlet",
    Doubt.OVERLOAD: "the cameras had no time to measure it",
    Doubt.UNKNOWN_SIZE: "its outlet depends on its size, which is unknown",
    Doubt.NO_OUTLET: "no outlet takes its grade, size and colour",
    Doubt.OUTLETS_FULL: "every outlet that takes it is full",
    Doubt.NO_WEIGHT: "its outlet depends on its weight, and its cup gave none",
    Doubt.WEIGHT_AT_ODDS: "its cup's weight is at odds with its picture",
    Doubt.BOARD_REFUSED: "the board refused its command",
    Doubt.SHARED_CUP: "another fruit lies in its cup, or against it",
    Doubt.UNSEATED: "it or its neighbour did not stay seated in one cup",
}


@dataclass(frozen=True, slots=True)
class Sighting:
    """One frame's result, as a camera process sends it; or on rollers, one fruit's."""

    station: int
    exposed_s: Window
    delivered_s: float
    views: tuple[View, ...]
    """One, except on rollers and in a replay that gives a station several photographs."""
    frame_id: int = 0
    """What the camera keeps its pictures under. On rollers that is the fruit's id."""
    traffic: Traffic | None = None
    """Where everything in view lies along the belt. Only a free-running camera says."""
    took_s: float = 0
    """How long the camera's process spent on it."""
    surface: Surface | None = None
    """The skin of a fruit that turned, from all its views."""
    trail: tuple[tuple[Window, Place], ...] = ()
    """When and where each of those views was taken."""


@dataclass(slots=True)
class Fruit:
    id: int
    tag: int
    program: Program
    front_mm: float
    rear_mm: float | None = None
    """The belt positions at which its two ends passed the photo-eye."""
    origin_mm: float | None = None
    """Its middle's coordinate, once it is on the belt that the outlets are on."""
    room_ahead_mm: float = math.inf
    room_behind_mm: float = math.inf
    sightings: dict[int, Sighting] = field(default_factory=dict)
    verdict: Verdict | None = None
    outlet: str | None = None
    doubt: Doubt | None = None
    commanded: bool = False
    lane: int = 0
    cup: int | None = None
    """On rollers, its row's number since the schedule was last voided."""

    @property
    def middle_mm(self) -> float:
        return math.inf if self.rear_mm is None else (self.front_mm + self.rear_mm) / 2


@dataclass(frozen=True, slots=True)
class Record:
    fruit_id: int
    program: Program
    sightings: tuple[Sighting, ...]
    verdict: Verdict
    commanded: str | None
    """The outlet that the board was told to fire."""
    outlet: str | None
    """Where it went: an outlet that the board confirmed, RECHECK, or None if that is unknown."""
    doubt: Doubt | None
    lane: int = 0
    carton_id: int | None = None

    @property
    def views(self) -> int:
        return sum(s.surface.views if s.surface else len(s.views) for s in self.sightings)

    @property
    def title(self) -> str:
        grade = self.verdict.grade or f"none ({self.verdict.status})"
        return f"Grade: {grade}. Outlet: {self.outlet}."

    @property
    def reason(self) -> str:
        if self.outlet is None:
            return f"{self.verdict.reason}; it was on the belt when the schedule was voided"
        if self.doubt is None or self.doubt == self.verdict.doubt:
            return self.verdict.reason
        return f"{self.verdict.reason}; recheck: {_LINE_REASONS[self.doubt]}"

    @classmethod
    def of(cls, fruit: Fruit, outlet: str | None, carton_id: int | None) -> Record:
        doubt = fruit.doubt or (Doubt.LATE if fruit.verdict else Doubt.MISSING_VIEW)
        return cls(
            fruit.id,
            fruit.program,
            tuple(fruit.sightings[station] for station in sorted(fruit.sightings)),
            fruit.verdict or Verdict.ungraded(doubt, _LINE_REASONS[doubt]),
            fruit.outlet if fruit.commanded else None,
            outlet,
            doubt if outlet == RECHECK else None,
            fruit.lane,
            carton_id,
        )


@dataclass(slots=True)
class Counts:
    """fed = delivered + rechecked + unaccounted + those still on the belt."""

    fed: int = 0
    unaccounted: int = 0
    views: int = 0
    """Of the fruit that were delivered."""
    by_outlet: Counter[str] = field(default_factory=Counter)
    by_grade: Counter[str] = field(default_factory=Counter)
    by_doubt: Counter[str] = field(default_factory=Counter)

    @property
    def delivered(self) -> int:
        return self.by_outlet.total()

    @property
    def rechecked(self) -> int:
        return self.by_doubt.total()

    def add(self, record: Record) -> None:
        if record.outlet is None:
            self.unaccounted += 1
        elif record.doubt:
            self.by_doubt[record.doubt.value] += 1
        else:
            self.views += record.views
            self.by_outlet[record.outlet] += 1
            self.by_grade[record.verdict.grade or ""] += 1
