"""What the templates may call."""

import base64
import secrets
import time
from collections.abc import Sequence
from urllib.parse import urlencode

from flask import Flask, request

from station.config.recipe import RECHECK
from station.console import charts, context, forms, guard
from station.records import words
from station.records.gaps import when
from station.records.lessons import KINDS
from station.records.totals import UNACCOUNTED

_TONES = 4


def equip(app: Flask, lane: str) -> None:
    app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals |= {
        "lane": lane,
        "run": secrets.token_hex(4),  # it tells a page that the console has restarted
        "line": context.line,
        "open_lot": context.open_lot,
        "is_engineer": context.is_engineer,
        "may_see_the_line": guard.may_see_the_line,
        "may_look": guard.may_look,
        "fresh_token": lambda: secrets.token_hex(8),
        "monotonic": time.monotonic,
        "tone": tone,
        "charts": charts,
        "with_arguments": with_arguments,
        "KINDS": KINDS,
    }
    app.jinja_env.tests["field_of"] = lambda field, names: field.rpartition("-")[0] in names
    app.jinja_env.filters |= {
        "when": when,
        "figure": words.figure_label,
        "named": words.name_of,
        "unit": words.unit_of,
        "limit": words.limit_label,
        "cause": words.cause_label,
        "amount": words.amount,
        "shown": forms.shown,
        "count": "{:,}".format,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "plainly": words.plainly,
        "most_marked": lambda pictures: max(pictures, key=lambda each: len(each["defects"])),
        "base64": lambda content: base64.b64encode(content).decode(),
    }


def tone(name: str | None, grades: Sequence[str]) -> str:
    """A grade's colour, from the best to the worst, as a class of the style sheet."""
    if name is None or name not in grades:
        return {RECHECK: "doubt", UNACCOUNTED: "lost"}.get(name or "", "other")
    rank, last = list(grades).index(name), len(grades) - 1
    return f"rank{_TONES - 1 if rank == last else rank * (_TONES - 1) // last}"


def with_arguments(**changed: object) -> str:
    """This page's address, with some of its query changed."""
    query = request.args.to_dict() | changed
    return f"{request.path}?{urlencode({key: value for key, value in query.items() if value})}"
