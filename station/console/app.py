"""The console, put together."""

import base64
import logging
import sqlite3

import waitress
from flask import Flask, g, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from station.config.line import Console, LineConfig
from station.console import guard, line_pages, monitoring, recipe_pages
from station.console.context import Site
from station.console.explanations import Explanations
from station.console.logins import Logins
from station.console.retraining import Retraining
from station.errors import InputError, StationError
from station.records.gaps import when
from station.records.versions import Versions

_MAX_BODY = 200_000
_UNITS = {"pct": "%", "mm": "mm", "mm2": "mm²", "g": "g"}


def make_app(config: LineConfig, console: Console, login_token: str | None = None) -> Flask:
    app, state_dir = Flask(__name__), config.state_dir
    app.config["MAX_CONTENT_LENGTH"] = _MAX_BODY
    app.extensions["station"] = Site(
        config,
        console,
        Logins(state_dir, login_token),
        Versions(state_dir),
        Retraining(state_dir),
        Explanations(state_dir, console.training_pictures),
    )
    for module in (guard, line_pages, recipe_pages, monitoring):
        app.register_blueprint(module.pages)
    app.jinja_env.globals["lane"] = config.name
    app.jinja_env.filters |= {
        "when": when,
        "label": _label,
        "base64": lambda b: base64.b64encode(b).decode(),
    }
    for kind in (StationError, HTTPException, sqlite3.Error):
        app.register_error_handler(kind, _explained)
    app.teardown_appcontext(lambda _: g.db.close() if "db" in g else None)
    return app


def serve(config: LineConfig, console: Console, login_token: str | None) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = make_app(config, console, login_token)
    waitress.serve(
        app, host=console.host, port=console.port, max_request_body_size=_MAX_BODY, ident=None
    )


def _explained(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        problem, code = error.description, error.code or 500
    else:
        problem, code = str(error), 400 if isinstance(error, InputError) else 503
    return render_template("problem.html", problem=problem), code


def _label(name: str) -> str:
    """max_defect_mm2 as "max defect, mm²"."""
    *words, last = name.split("_")
    return f"{' '.join(words)}, {_UNITS[last]}" if last in _UNITS else " ".join([*words, last])
