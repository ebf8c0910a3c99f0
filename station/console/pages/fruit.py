"""Finding fruit, one fruit's page, and saying what it truly is."""

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from station.config.recipe import OWN_KIND, RECHECK
from station.console import forms
from station.console.actions import Done, action
from station.console.context import db, site, version, who
from station.console.pages.lots import ID
from station.errors import InputError
from station.grading.limits import PHRASES, rules_of
from station.grading.verdict import Doubt
from station.records import browse, lessons, report
from station.records.browse import Fruit
from station.records.outlines import patch_at
from station.records.totals import UNACCOUNTED
from station.records.words import cause_label

pages = Blueprint("fruit", __name__)

_LISTED_LOTS = 200


@pages.get("/fruit")
def fruit_list() -> ResponseReturnValue:
    asked = request.args
    if (number := forms.whole(asked, "number")) is not None:
        return redirect(f"/fruit/{number}")
    column, _, value = asked.get("show", "").partition(":")
    lot_id, where = forms.whole(asked, "lot"), (column, value) if column else None
    page = browse.page_of_fruit(db(), lot_id, where, forms.whole(asked, "before"))
    query = (
        "SELECT * FROM lots WHERE id > (SELECT max(id) FROM lots) - ? OR id = ? ORDER BY id DESC"
    )
    return render_template(
        "fruit_list.html",
        page=with_grades(page),
        older=page[-1]["seq"] if len(page) == browse.PAGE else None,
        lots=db().execute(query, (_LISTED_LOTS, lot_id)).fetchall(),
        choices=_choices(lot_id),
        lot_id=lot_id,
    )


@pages.get(f"/fruit/{ID}")
def fruit(id_: int) -> str:
    (found,) = with_grades([_found(id_)])
    kept = site().versions.settings(found["version"])
    bounds = {
        name: [bound for rule in rules_of(limits) for bound in rule]
        for name, limits in (kept.recipe.grades if kept else {}).items()
    }
    own = [name for name in found if name.startswith(OWN_KIND)]
    return render_template(
        "fruit.html",
        fruit=found,
        recipe=kept and kept.recipe,
        bounds=bounds,
        measurements=[*PHRASES, "height_mm", *own],
        own_kinds=_own_kinds(found),
        why=site().explanations.of(found, db()),
    )


@pages.post(f"/fruit/{ID}")
@action()
def correct(id_: int) -> Done:
    """An empty grade takes back the one that was given."""
    grade = request.form["grade"] or None
    if grade not in (None, *version(_found(id_)["version"]).recipe.grades):
        raise InputError("That is not one of this fruit's recipe's grades.")
    lessons.correct(db(), id_, grade, who())
    return Done("", f"/fruit/{id_}")


@pages.post(f"/fruit/{ID}/marks")
@action()
def point(id_: int) -> Done:
    form, found = request.form, _found(id_)
    station, kind = forms.whole(form, "station"), form.get("kind", "")
    picture = next((each for each in found["pictures"] if each["station"] == station), None)
    if picture is None:
        raise InputError("That picture is no longer kept. Teach with a newer fruit.")
    if kind not in (*lessons.KINDS, *_own_kinds(found)):
        raise InputError("First choose what the mark is, above the pictures. Then tap it.")
    said = "".join(mark["path"] for mark in found["marks"] if mark["station"] == station)
    x, y = (forms.needed(form, name, least=-1e4) for name in "xy")
    path = patch_at(picture["jpeg"], picture["outline"], said + picture["defects"], x, y)
    lessons.mark(db(), id_, picture["station"], path, kind, who())
    return Done("", f"/fruit/{id_}")


@pages.post(f"/fruit/{ID}/marks/remove")
@action()
def unpoint(id_: int) -> Done:
    lessons.unmark(db(), id_, who())
    return Done("", f"/fruit/{id_}")


def with_grades(page: list[Fruit]) -> list[Fruit]:
    """Each with the `grades` of the version that sorted it."""
    kept = {n: site().versions.settings(n) for n in {fruit["version"] for fruit in page}}
    grades = {n: list(settings.recipe.grades) for n, settings in kept.items() if settings}
    return [fruit | {"grades": grades.get(fruit["version"], [])} for fruit in page]


def _found(fruit_id: int) -> Fruit:
    return browse.one_fruit(db(), fruit_id) or abort(404, f"There is no fruit {fruit_id}.")


def _own_kinds(fruit: Fruit) -> list[str]:
    return [name.removeprefix(OWN_KIND) for name in fruit if name.startswith(OWN_KIND)]


def _choices(lot_id: int | None) -> dict[str, dict[str, str]]:
    """What a lot's fruit did get; or for all lots, whatever any fruit may have got."""
    if lot_id is None:
        kept = site().versions.sound().values()
        grades = [grade for _, recipe in kept for grade in recipe.grades]
        outlets = [name for about, _ in kept for name in about.outlets] + [RECHECK, UNACCOUNTED]
        doubts: list[str] = list(Doubt)
    else:
        lines, doubts = report.lines_in(db(), lot_id), list(report.rechecks_in(db(), lot_id))
        grades = sorted(line.grade for line in lines if line.grade != "ungraded")
        outlets = [line.outlet for line in lines]
    return {
        "Grade": {f"grade:{grade}": grade for grade in grades},
        "Outlet": {f"outlet:{name}": f"sent to {name}" for name in outlets},
        "Cause of recheck": {f"doubt:{doubt}": cause_label(doubt) for doubt in doubts},
    }
