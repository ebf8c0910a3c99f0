"""What every page works with: the line, its records, and whoever is logged in."""

import contextlib
import functools
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import current_app, g

from station.config.line import Console, LineConfig
from station.console.explanations import Explanations
from station.console.jobs import Job
from station.console.logins import Logins
from station.console.once import Once
from station.errors import InputError, StationError
from station.grading.judge import Judge
from station.records.database import NO_LOT, connect
from station.records.differences import Settings
from station.records.standing import Standing, read_standing
from station.records.versions import Versions
from station.service.control import Json, ask

DOWN = "down"
_STATUS_S = 3


@dataclass(frozen=True)
class Site:
    config: LineConfig
    console: Console
    logins: Logins
    versions: Versions
    explanations: Explanations
    once: Once
    judge: Callable[[int], Judge]
    """By version."""
    retraining: Job
    learning: Job
    backing_up: Job

    @classmethod
    def of(cls, config: LineConfig, console: Console, login_token: str | None) -> Site:
        state_dir, versions = config.state_dir, Versions(config.state_dir)
        return cls(
            config,
            console,
            Logins(state_dir, login_token),
            versions,
            Explanations(state_dir, console.training_pictures),
            Once(),
            functools.lru_cache(2)(lambda number: Judge(versions.recipe(number))),
            *(Job(state_dir / name) for name in ("candidate", "new-fruit", "backup")),
        )


def site() -> Site:
    found: Site = current_app.extensions["station"]
    return found


def db() -> sqlite3.Connection:
    if "db" not in g:
        g.db = connect(site().config.state_dir)
    connection: sqlite3.Connection = g.db
    return connection


def status() -> Json:
    """The line's own word, or an error."""
    return ask(site().config.state_dir, "status", _STATUS_S)


def line() -> Json:
    """The status, once for each page. While the line is silent it is DOWN, as it last stood."""
    if "line" not in g:
        try:
            g.line = status()
        except StationError:
            stood = Standing()
            with contextlib.suppress(StationError, sqlite3.Error):
                stood = read_standing(db())
            g.line = stood.model_dump(include={"version", "recipe", "lot_id"})
            g.line |= {"state": DOWN, "alarms": [], "drops": [], "started": False}
    answer: Json = g.line
    return answer


def lot_id() -> int:
    return int(line()["lot_id"] or NO_LOT)


def open_lot() -> sqlite3.Row | None:
    """Stop must be on every page, even if the records cannot be read."""
    with contextlib.suppress(StationError, sqlite3.Error):
        lot: sqlite3.Row = db().execute("SELECT * FROM lots WHERE id = ?", (lot_id(),)).fetchone()
        return lot
    return None


def version(number: int) -> Settings:
    if (found := site().versions.settings(number)) is None:
        raise InputError(f"Version {number} is missing or damaged.")
    return found


def running() -> Settings:
    return version(line()["version"])


def running_judge() -> Judge:
    return site().judge(line()["version"])


def who() -> str:
    return str(g.session.name) if g.session else "The station's screen"


def is_engineer() -> bool:
    return bool(g.session and g.session.role == "engineer")


def query_line(name: str, **arguments: Any) -> Json:
    return ask(site().config.state_dir, name, who=who(), **arguments)
