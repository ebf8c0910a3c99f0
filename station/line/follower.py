"""What the controller asks of the part that knows which fruit a frame shows."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from station.line.alarms import Kind
from station.line.clocks import BoardClock, Window
from station.line.fruit import Sighting
from station.line.messages import Eye, Outcome
from station.line.surveys import Survey


@dataclass(frozen=True, slots=True)
class Triggered:
    """A fruit is under a belt's camera."""

    station: int
    when_s: Window
    wanted: bool
    """False if there is no time to measure it, so that its frame should be dropped."""


class Follower(ABC):
    """It enters each fruit in the tracker, and brings it its views: on a belt, or on rollers.

    It is told nothing while the board is disarmed. Each event is the odometer's latest.
    """

    overloaded_s = -math.inf
    """When a fruit was last refused for want of time."""

    @property
    def off_centre_mm(self) -> list[tuple[float, float]]:
        """For each lane of cups: how far ahead of their middles fruit lie, and how far aside."""
        return []

    @property
    def fault(self) -> Kind | None:
        """Why it can follow no more."""
        return None

    @abstractmethod
    def restart(self, eye_blocked: bool) -> None:
        """The board has been armed, and nothing is known of what is on the belt."""

    @abstractmethod
    def edge(self, eye: Eye) -> None: ...

    @abstractmethod
    def takes(self, outcome: Outcome, clock: BoardClock) -> bool:
        """Whether this is of one of its own outputs, and not of an outlet's."""

    @abstractmethod
    def offer(self, frame: Sighting | Survey) -> None: ...

    @abstractmethod
    def advance(self, clock: BoardClock) -> None:
        """Take in each frame whose place on the belt has become known."""

    def before_feeding(self) -> None:  # noqa: B027
        """The feeder is about to run, or to go on running."""
