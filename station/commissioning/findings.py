"""What a check comes to. Each is a function that returns what it found, or raises the remedy."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from station.errors import StationError


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    passed: bool | None
    """None if it could not be tried, or is for a person to judge."""
    text: str


class Untried(StationError):
    """A check that lacks something to go on."""


class Caution(StationError):
    """A check that finds something amiss, which does not keep the line from sorting."""


def run(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except (Untried, Caution) as error:
        return Finding(name, None, str(error))
    except (StationError, sqlite3.Error, PermissionError) as error:
        return Finding(name, False, str(error))
