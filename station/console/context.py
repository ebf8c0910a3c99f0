"""What every page works with: the line, its records, and whoever is logged in."""

import sqlite3
from dataclasses import dataclass
from typing import Any

from flask import abort, current_app, g

from station.config.line import Console, LineConfig
from station.console.explanations import Explanations
from station.console.logins import Logins, Session
from station.console.retraining import Retraining
from station.records.database import connect
from station.records.versions import Versions
from station.service.control import Json, ask


@dataclass(frozen=True)
class Site:
    config: LineConfig
    console: Console
    logins: Logins
    versions: Versions
    retraining: Retraining
    explanations: Explanations


def site() -> Site:
    found: Site = current_app.extensions["station"]
    return found


def db() -> sqlite3.Connection:
    if "db" not in g:
        g.db = connect(site().config.state_dir)
    connection: sqlite3.Connection = g.db
    return connection


def status() -> Json:
    if "status" not in g:
        g.status = ask(site().config.state_dir, "status")
    answer: Json = g.status
    return answer


def engineer() -> Session:
    session: Session = g.session
    if session.role != "engineer":
        abort(403, "Only an engineer can change this.")
    return session


def command(name: str, **arguments: Any) -> Json:
    return ask(site().config.state_dir, name, who=g.session.name, **arguments)
