"""The bar that is on every page, the live page, and working the line."""

import time
from collections import Counter
from collections.abc import Mapping

from flask import Blueprint, render_template, request

from station.config.recipe import RECHECK, Recipe
from station.console import charts, forms
from station.console.actions import Done, action, command
from station.console.context import db, line, lot_id, query_line, running
from station.console.display import tone
from station.errors import StaleError
from station.records import browse
from station.records.summary import rate_per_s, summary
from station.records.totals import COLOURS, HISTOGRAMS, UNACCOUNTED

pages = Blueprint("live", __name__)

START_S = 8
"""A Start counts for this long from when its button was drawn. The script waits longer."""
_STOP_S = 5


@pages.get("/bar")
def bar() -> str:
    return render_template("bar.html")


@pages.get("/")
def live() -> str:
    recipe, now = running().recipe, time.time()
    lot = summary(db(), lot_id(), recipe.reject_grade, now)
    packed = {name: (count, kg) for name, count, kg in lot.report.totals("grade")}
    others = sorted(packed, key=lambda name: name in (RECHECK, UNACCOUNTED))
    title, width, _ = HISTOGRAMS[recipe.size_figure]
    sizes, colours = lot.report.histograms[title], lot.colours[recipe.colour_figure]
    grades_at = {
        name: [grade for grade in recipe.grades if grade in outlet.grades]
        for name, outlet in running().outlets.items()
    }
    return render_template(
        "live.html",
        recipe=recipe,
        lot=lot,
        pack_out={name: packed.get(name, (0, 0)) for name in (*recipe.grades, *others, RECHECK)},
        by_outlet={name: count for name, count, _ in lot.report.totals("outlet")},
        rates=[moment.per_minute for moment in lot.trend],
        rejects=[moment.rejected_pct if moment.per_minute else None for moment in lot.trend],
        doubts=[moment.rechecked_pct if moment.per_minute else None for moment in lot.trend],
        grades_at=grades_at,
        lanes={lane: _by_grades(counts, grades_at, recipe) for lane, counts in lot.lanes.items()},
        sizes=charts.of_counts(sizes, width, recipe.least_sizes.items()),
        colours=charts.of_counts(
            colours, COLOURS[recipe.colour_figure], recipe.colour_bands.items(), (0, 100)
        ),
        per_minute=60 * rate_per_s(db(), now),
        fruit=browse.last_pictured(db(), lot_id()),
    )


def _by_grades(
    by_outlet: Counter[str], grades_at: Mapping[str, list[str]], recipe: Recipe
) -> list[tuple[str, int, str]]:
    """Outlets that take the same grades count as one, best first. Each has a count and a tone."""
    grades, counts = list(recipe.grades), Counter[tuple[str, ...]]()
    for outlet, count in by_outlet.items():
        counts[tuple(grades_at.get(outlet) or [outlet])] += count
    order = sorted(counts, key=lambda taken: ([*grades, taken[0]].index(taken[0]), taken))
    return [("/".join(taken), counts[taken], tone(taken[0], grades)) for taken in order]


@pages.post("/line/stop")
@action()
def stop() -> Done:
    """Whatever the page showed, and however often."""
    query_line("stop", timeout_s=_STOP_S)
    return Done("The feeder is stopped.", "/")


@pages.post("/line/start")
@action()
def start() -> Done:
    now_s = time.monotonic()
    drawn_s = forms.number(request.form, "drawn_s") or now_s
    if not 0 <= now_s - drawn_s <= START_S:
        raise StaleError("That Start was too long on its way, so it was dropped. Press it again.")
    command("start", expires_s=drawn_s + START_S, timeout_s=START_S + 2)
    waits = line()["state"] != "running"
    return Done("The feeder will start as soon as the line is ready." * waits, "/")


@pages.post("/line/<any(reset, acknowledge):what>")
@action()
def alarms(what: str) -> Done:
    command(what, code=request.form.get("code", ""))
    return Done("", "/")


@pages.post("/line/<any(close, emptied):what>")
@action()
def carton(what: str) -> Done:
    seen = forms.whole(request.form, "seen_carton")
    return Done(command(what, outlet=request.form.get("outlet", ""), seen_carton=seen), "/")
