"""The live page, lots, fruit and reports: what an operator uses."""

import time
from pathlib import Path

from flask import Blueprint, Response, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from station.config import shipped
from station.config.recipe import OWN_KIND, RECHECK, RECIPE_FILE
from station.console.context import command, db, site, status
from station.errors import InputError
from station.grading.limits import PHRASES, rules_of
from station.grading.verdict import Doubt
from station.records import browse, report

pages = Blueprint("line", __name__)

_RATE_S = 10
_ID = "<int(max=999999999999999):id_>"


@pages.get("/")
def live() -> str:
    query = """SELECT count(*), min(time)
        FROM (SELECT time FROM fruit ORDER BY seq DESC LIMIT 3000) WHERE time BETWEEN ? AND ?"""
    recent = browse.unless_damaged(db(), query, time.time() - _RATE_S, time.time())
    count, since = recent[0] if recent else (0, 0)
    lot = db().execute("SELECT * FROM lots WHERE id = ?", (status()["lot_id"],)).fetchone()
    return render_template(
        "live.html",
        status=status(),
        lot=lot,
        rate=(count - 1) / max(time.time() - since, 0.1) if count > 1 else 0,
        fruit=browse.latest_pictured(db()),
    )


@pages.post("/line/<any(start, stop, reset, acknowledge):action>")
def operate(action: str) -> ResponseReturnValue:
    command(action, code=request.form.get("code", ""))
    return redirect("/", 303)


@pages.get("/lots")
def lots() -> str:
    rows = db().execute("SELECT * FROM lots ORDER BY id DESC LIMIT 200").fetchall()
    return render_template("lots.html", lots=rows, status=status(), recipes=_recipes())


@pages.post("/lots")
def start_lot() -> ResponseReturnValue:
    form, recipes = request.form, _recipes()
    if form.get("recipe") and form["recipe"] not in recipes:
        raise InputError("There is no such recipe.")
    recipe = str(recipes[form["recipe"]]) if form.get("recipe") else None
    command("start_lot", grower=form["grower"], variety=form["variety"], recipe=recipe)
    return redirect("/lots", 303)


@pages.post("/lots/end")
def end_lot() -> ResponseReturnValue:
    command("end_lot")
    return redirect("/lots", 303)


@pages.get("/fruit")
def fruit_list() -> str:
    column, _, value = request.args.get("show", "").partition(":")
    lot_id, before = (_number(name) for name in ("lot", "before"))
    kept = site().versions.read(status()["version"])
    choices = {f"grade:{grade}": f"grade {grade}" for grade in (kept[1].grades if kept else ())}
    choices |= {f"outlet:{name}": f"outlet {name}" for name in (*site().config.outlets, RECHECK)}
    choices |= {f"doubt:{doubt}": f"recheck: {doubt.replace('_', ' ')}" for doubt in Doubt}
    return render_template(
        "fruit_list.html",
        page=browse.page_of_fruit(db(), lot_id, (column, value) if column else None, before),
        lots=db().execute("SELECT * FROM lots ORDER BY id DESC LIMIT 200").fetchall(),
        choices=choices,
        lot_id=lot_id,
        full=browse.PAGE,
    )


@pages.get(f"/fruit/{_ID}")
def fruit(id_: int) -> str:
    found = browse.one_fruit(db(), id_) or abort(404, f"There is no fruit {id_}.")
    grades = kept[1].grades if (kept := site().versions.read(found["version"])) else {}
    bounds = {
        name: [bound for rule in rules_of(limits) for bound in rule]
        for name, limits in grades.items()
    }
    return render_template(
        "fruit.html",
        fruit=found,
        bounds=bounds,
        measurements=[
            *PHRASES,
            "height_mm",
            *(name for name in found if name.startswith(OWN_KIND)),
        ],
        why=site().explanations.of(found, db()),
    )


@pages.post(f"/fruit/{_ID}")
def correct(id_: int) -> ResponseReturnValue:
    found = browse.one_fruit(db(), id_) or abort(404, f"There is no fruit {id_}.")
    if request.form["grade"] not in site().versions.recipe(found["version"]).grades:
        raise InputError("That is not one of this fruit's recipe's grades.")
    browse.correct(db(), id_, request.form["grade"], g.session.name)
    return redirect(
        f"/teach#fruit-{id_}" if request.form.get("from") == "teach" else f"/fruit/{id_}", 303
    )


@pages.get("/reports")
def latest_report() -> ResponseReturnValue:
    return redirect(f"/reports/{report.latest_lot(db())}")


@pages.get(f"/reports/{_ID}")
def lot_report(id_: int) -> str:
    body = Markup(report.as_html(report.lot_report(db(), id_), whole_page=False))
    return render_template("report.html", body=body, lot_id=id_)


@pages.get(f"/reports/{_ID}.csv")
def lot_csv(id_: int) -> Response:
    headers = {"Content-Disposition": f"attachment; filename=lot-{id_}.csv"}
    return Response(
        report.as_csv(report.lot_report(db(), id_)), headers=headers, mimetype="text/csv"
    )


@pages.get("/log")
def log() -> str:
    return render_template(
        "log.html", events=db().execute("SELECT * FROM events ORDER BY seq DESC LIMIT 200")
    )


def _number(name: str) -> int | None:
    value = request.args.get(name, type=int)
    return None if value is None else min(max(value, 0), 2**62)


def _recipes() -> dict[str, Path]:
    """The shipped recipes, the config's, and the latest version that has run under each name."""
    configured = Path(site().config.recipe)
    recipes = {name: shipped.RECIPES / f"{name}.yaml" for name in shipped.recipe_names()}
    recipes[configured.parent.name if configured.name == RECIPE_FILE else configured.stem] = (
        configured
    )
    versions = site().versions
    for number, (_, recipe) in reversed(versions.sound(100).items()):
        recipes[recipe.name] = versions.folder(number)
    return recipes
