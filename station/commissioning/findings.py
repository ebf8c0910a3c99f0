"""What a check comes to. Each is a function that returns what it found, or raises the remedy."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from station.errors import StationError


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    passed: bool | None
    """None if it could not be tried."""
    text: str


class Untried(StationError):
    """A check that lacks something to go on."""


def run(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except (StationError, sqlite3.Error, PermissionError) as error:
        return Finding(name, None if isinstance(error, Untried) else False, str(error))
