"""How every action is taken: by someone who may, on what they saw, and once.

The page's script sends a form in place and is answered in JSON, so a refusal leaves all that was
typed. A client with no script is answered with a redirect, or with a page that says why not.
"""

import functools
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import Response, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from station.console import forms
from station.console.context import is_engineer, line, query_line, site
from station.console.forms import FieldError
from station.errors import InputError, StaleError, StationError
from station.records.words import plainly

REFUSALS = StationError, HTTPException, sqlite3.Error, OSError


@dataclass(frozen=True, slots=True)
class Done:
    text: str
    """What to tell the person. It is empty where the page itself shows it."""
    page: str
    """Where the result is to be seen."""
    go: bool = False
    """Whether to go there. If not, the page that is open is brought up to date."""


def action[**P](engineer: bool = False) -> Callable[[Callable[P, Done]], Callable[P, Response]]:
    def decorate(act: Callable[P, Done]) -> Callable[P, Response]:
        @functools.wraps(act)
        def view(*args: P.args, **kwargs: P.kwargs) -> Any:
            if engineer:
                need_engineer()
            work = functools.partial(act, *args, **kwargs)
            sent = request.path, *sorted(p for p in request.form.items(True) if p[0] != "csrf")
            done = site().once.do(sent, work) if "once" in request.form else work()
            if is_scripted():
                return {"done": done.text, "go": done.page if done.go else None}
            return redirect(done.page, 303)

        return view

    return decorate


def need_engineer() -> None:
    if not is_engineer():
        abort(403, "Only an engineer can do this.")


def command(name: str, **arguments: Any) -> str:
    """Have the line do it, unless its lot or version is no longer the one on the page."""
    seen = {key: forms.whole(request.form, key) for key in ("seen_lot", "seen_version")}
    answer = query_line(name, **seen, **arguments)
    g.pop("line", None)
    return str(answer["done"])


def seen_version() -> int:
    """The running version, provided that it is the one that the page showed."""
    if forms.whole(request.form, "seen_version") not in (None, number := line()["version"]):
        raise StaleError("Someone changed the recipe meanwhile, so nothing was done. Look again.")
    return int(number)


def is_scripted() -> bool:
    return request.headers.get("X-Requested-With") == "console"


def refusal(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        problem, code = error.description, error.code or 500
    elif isinstance(error, InputError):
        problem, code = plainly(str(error)), 409 if isinstance(error, StaleError) else 400
    elif isinstance(error, StationError):
        problem, code = plainly(str(error)), 503
    else:
        problem, code = f"The records cannot be read or written: {error}. Check the disk.", 503
    if is_scripted():
        field = error.field if isinstance(error, FieldError) else None
        return {"problem": problem, "field": field}, code
    return render_template("problem.html", problem=problem), code
