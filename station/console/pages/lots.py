"""Starting and ending lots, finding them, and their reports."""

from pathlib import Path

from flask import Blueprint, Response, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from station.config import shipped
from station.config.recipe import RECIPE_FILE
from station.console import forms
from station.console.actions import Done, action, command
from station.console.context import db, line, running, site
from station.console.forms import FieldError
from station.errors import InputError
from station.records import report, search
from station.records.database import NO_LOT
from station.records.packout import cartons_as_csv

pages = Blueprint("lots", __name__)

ID = "<int(max=999999999999999):id_>"


@pages.get("/lots")
def lots() -> str:
    asked = request.args
    words, day, before = asked.get("q", ""), forms.day(asked, "day"), forms.whole(asked, "before")
    found = search.find_lots(db(), words, day, before)
    recent = db().execute("SELECT grower, variety FROM lots ORDER BY id DESC LIMIT 200").fetchall()
    return render_template(
        "lots.html",
        lots=[(lot, search.lot_totals(db(), lot["id"])) for lot in found],
        older=found[-1]["id"] if len(found) == search.LOTS else None,
        outside=None if words or day or before else search.lot_totals(db(), NO_LOT),
        growers=sorted({lot["grower"] for lot in recent}),
        varieties=sorted({lot["variety"] for lot in recent}),
        recipes=_recipes(),
        grades_of=_grades_of(),
        running=running().recipe,
    )


@pages.post("/lots")
@action()
def start_lot() -> Done:
    form, recipes = request.form, _recipes()
    grower, variety = forms.name(form, "grower"), forms.name(form, "variety")
    name, path = form.get("recipe") or line()["recipe"], None
    if name != line()["recipe"] or running().recipe.only_gathers:
        if name not in recipes:
            raise FieldError("recipe", "Choose one of the recipes in the list.")
        path = str(recipes[name])
    command("start_lot", grower=grower, variety=variety, recipe=path)
    return Done(f"Started lot {line()['lot_id']}, with {line()['recipe']}.", "/lots")


@pages.post("/lots/end")
@action()
def end_lot() -> Done:
    ended = command("end_lot")
    return Done("The lot has ended." if ended else "No lot was open.", "/lots")


@pages.get("/reports")
def latest_report() -> ResponseReturnValue:
    return redirect(f"/reports/{report.latest_lot(db())}")


@pages.get(f"/reports/{ID}")
def lot_report(id_: int) -> str:
    made = _report(id_)
    body = Markup(report.as_html(made, whole_page=False))
    return render_template("report.html", body=body, report=made)


@pages.get(f"/reports/{ID}.csv")
def lot_csv(id_: int) -> Response:
    return _csv(f"lot-{id_}", report.as_csv(_report(id_)))


@pages.get(f"/reports/{ID}/cartons.csv")
def cartons_csv(id_: int) -> Response:
    made = _report(id_)
    return _csv(f"lot-{id_}-cartons", cartons_as_csv(made.lot, made.cartons))


def _csv(name: str, text: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(text, headers=headers, mimetype="text/csv")


def _report(lot_id: int) -> report.Report:
    try:
        return report.lot_report(db(), lot_id, site().versions)
    except InputError as error:
        abort(404, str(error))


def _grades_of() -> dict[str, list[str]]:
    kept = reversed(site().versions.sound().values())
    return {recipe.name: list(recipe.grades) for _, recipe in kept}


def _recipes() -> dict[str, Path]:
    """The shipped recipes, the config's, and the latest version that has run under each name."""
    configured, versions = Path(site().config.recipe), site().versions
    recipes = {name: shipped.RECIPES / f"{name}.yaml" for name in shipped.recipe_names()}
    name = configured.parent.name if configured.name == RECIPE_FILE else configured.stem
    recipes[name] = configured
    for number, (_, recipe) in reversed(versions.sound().items()):
        if not recipe.only_gathers:
            recipes[recipe.name] = versions.folder(number)
    return recipes
