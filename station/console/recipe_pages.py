"""Editing the recipe and teaching the model: what an engineer changes."""

from flask import Blueprint, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from station.config import document
from station.config.recipe import Limits, Recipe, load_recipe
from station.console.context import command, db, engineer, site, status
from station.errors import InputError
from station.grading.model import Model
from station.line.routing import Assignment
from station.records import browse
from station.records.database import NO_LOT
from station.records.preview import Preview, preview

pages = Blueprint("recipe", __name__)

LIMITS = [
    name
    for name in Limits.model_fields
    if name.startswith(("min_", "max_")) and name != "max_pct_of"
]
_SHOWN_VERSIONS = 30


@pages.get("/recipe")
def recipe() -> str:
    number, versions = status()["version"], site().versions
    return _editor(number, versions.recipe(number), versions.about(number).outlets)


@pages.post("/recipe")
def edit() -> ResponseReturnValue:
    number = request.form.get("version", 0, type=int)
    edited, outlets = _from_form(number)
    if request.form.get("action") != "apply":
        lot_id, gate = status()["lot_id"] or NO_LOT, Model(edited.model_path).metadata.gate
        return _editor(number, edited, outlets, preview(db(), lot_id, edited, outlets, gate))
    engineer()
    assigned = {name: {"grades": o.grades, "sizes": o.sizes} for name, o in outlets.items()}
    note = _changes(site().versions.recipe(number), edited) or "Changed the outlets."
    command(
        "apply", version=number, edited=edited.model_dump(mode="json"), outlets=assigned, note=note
    )
    return redirect("/recipe", 303)


@pages.post("/recipe/restore")
def restore() -> ResponseReturnValue:
    engineer()
    command("restore", version=request.form["version"])
    return redirect("/recipe", 303)


@pages.get("/teach")
def teach() -> str:
    number = status()["version"]
    # The same fruit stay on the page from tap to tap, though the line runs on.
    if g.session is None or not g.session.shown or "fresh" in request.args:
        shown = browse.last_pictured(db(), 12)
    else:
        shown = g.session.shown[:]
    if g.session:
        g.session.shown[:] = shown
    return render_template(
        "teach.html",
        page=[fruit for fruit_id in shown if (fruit := browse.one_fruit(db(), fruit_id))],
        grades=list(site().versions.recipe(number).grades),
        corrected=db().execute("SELECT count(*) FROM corrections").fetchone()[0],
        retraining=site().retraining,
        earlier=_earlier_model(number),
    )


@pages.post("/teach/retrain")
def retrain() -> ResponseReturnValue:
    engineer()
    site().retraining.start(status()["version"])
    return redirect("/teach", 303)


@pages.post("/teach/promote")
def promote() -> ResponseReturnValue:
    engineer()
    if site().retraining.result is None:
        raise InputError("There is no new model. Retrain first.")
    _use_model_of(load_recipe(site().retraining.folder), "Promoted a retrained model.")
    site().retraining.forget()
    return redirect("/teach", 303)


@pages.post("/teach/roll-back")
def roll_back() -> ResponseReturnValue:
    engineer()
    if (number := _earlier_model(status()["version"])) is None:
        raise InputError("This recipe has had no other model.")
    _use_model_of(site().versions.recipe(number), f"Rolled back to the model of version {number}.")
    return redirect("/teach", 303)


def _use_model_of(other: Recipe, note: str) -> None:
    """Swap the model alone. The limits stay as they are now."""
    number = status()["version"]
    current = site().versions.recipe(number)
    if (other.segmentation, list(other.grades)) != (current.segmentation, list(current.grades)):
        raise InputError("That model was made for another recipe than the one now running.")
    swapped = current.model_copy(
        update={k: getattr(other, k) for k in ("model", "model_grades", "features")}
    )
    command("apply", version=number, edited=swapped.model_dump(mode="json"), note=note)


def _earlier_model(number: int) -> int | None:
    """The latest version of this recipe that had another model."""
    versions = site().versions
    model, name = versions.about(number).model_version, versions.recipe(number).name
    for n in versions.numbers():
        kept = versions.read(n) if n < number else None
        if kept and kept[0].model_version != model and kept[1].name == name:
            return n
    return None


def _editor(
    number: int, recipe: Recipe, outlets: dict[str, Assignment], effect: Preview | None = None
) -> str:
    versions = site().versions
    used = {name for limits in recipe.grades.values() for name in limits.bounds()}
    return render_template(
        "recipe.html",
        number=number,
        recipe=recipe,
        outlets=outlets,
        used=[name for name in LIMITS if name in used],
        unused=[name for name in LIMITS if name not in used],
        effect=effect,
        versions={n: about for n, (about, _) in versions.sound(_SHOWN_VERSIONS).items()},
    )


def _from_form(number: int) -> tuple[Recipe, dict[str, Assignment]]:
    """Fields are named by position, so that no grade's or outlet's name can confuse them."""
    old_outlets, old = site().versions.about(number).outlets, site().versions.recipe(number)
    form, content = request.form, old.model_dump()
    for i, grade in enumerate(old.grades):
        content["grades"][grade] |= {
            name: form.get(f"{name}-{i}", "").strip() or None for name in LIMITS
        }
    content["min_confidence"] = form["min_confidence"]
    outlets = {
        # An outlet keeps the grades of other recipes that it takes.
        name: Assignment(
            tuple(sorted({*form.getlist(f"grades-{i}"), *(set(outlet.grades) - set(old.grades))})),
            tuple(form.getlist(f"sizes-{i}")),
        )
        for i, (name, outlet) in enumerate(old_outlets.items())
    }
    return document.checked(content, Recipe), outlets


def _changes(old: Recipe, new: Recipe) -> str:
    def settings(recipe: Recipe) -> dict[str, float]:
        limits = {
            f"{g} {name}": v
            for g, each in recipe.grades.items()
            for name, v in each.bounds().items()
        }
        return limits | {"min_confidence": recipe.min_confidence}

    was, now = settings(old), settings(new)
    changed = [key for key in was | now if was.get(key) != now.get(key)]
    return " ".join(f"{key}: {was.get(key, 'none')} to {now.get(key, 'none')}." for key in changed)
