"""Choosing fruit to teach with, retraining, and promoting or rolling back a model."""

import json
import re
from collections import Counter
from dataclasses import replace

from flask import Blueprint, render_template, request

from station.config.recipe import load_recipe
from station.console import forms, work
from station.console.actions import Done, action, seen_version
from station.console.context import db, line, running, running_judge, site, version
from station.console.pages.fruit import with_grades
from station.console.pages.versions import apply, can_share_a_model, with_model_of
from station.errors import InputError, StaleError
from station.records import browse, lessons
from station.records.candidate import ENOUGH_HELD_OUT, LEAST_GRADED, Comparison

pages = Blueprint("teach", __name__)

BATCH = 12
ORDERS = {"unsure": "Least certain", "marked": "Most marked", "new": "Newest", "taught": "Taught"}


@pages.get("/teach")
def teach() -> str:
    """The batch is in the page's address, so that it stays from tap to tap and over a reload."""
    order = request.args.get("order", "")
    given = [int(each) for each in re.findall("[0-9]{1,15}", request.args.get("fruit", ""))]
    ids = given[:BATCH] or _batch(order, forms.whole(request.args, "before"))
    skin = running_judge().model.metadata.skin
    return render_template(
        "teach.html",
        page=with_grades(browse.these_fruit(db(), ids)),
        batch=" ".join(map(str, ids)),
        order=order if order in ORDERS else "unsure",
        orders=ORDERS,
        own_kinds=skin.own_kinds if skin else (),
        **_model_panel(),
    )


@pages.get("/teach/model")
def model() -> str:
    return render_template("teach_model.html", **_model_panel())


@pages.post("/teach/retrain")
@action(engineer=True)
def retrain() -> Done:
    site().retraining.start(work.retrain, site().config.state_dir, seen_version())
    return Done("", "/teach")


@pages.post("/teach/promote")
@action(engineer=True)
def promote() -> Done:
    now, job = version(seen_version()), site().retraining
    comparison = Comparison.model_validate(job.result(request.form.get("candidate")))
    if not _is_current(comparison):
        raise StaleError("The line runs another model than it was compared with. Retrain.")
    if comparison.objection:
        raise InputError(comparison.objection)
    recipe = with_model_of(now.recipe, load_recipe(job.folder))
    apply(replace(now, recipe=recipe), "Promoted a retrained model.")
    job.forget()
    return Done("The new model sorts from the next fruit.", "/teach")


@pages.post("/teach/roll-back")
@action(engineer=True)
def roll_back() -> Done:
    now = version(seen_version())
    if (number := _earlier_model()) is None:
        raise InputError("This recipe has no earlier model to go back to.")
    recipe = with_model_of(now.recipe, version(number).recipe)
    apply(replace(now, recipe=recipe), note := f"Rolled back to the model of version {number}.")
    return Done(note, "/teach")


def _batch(order: str, before: int | None) -> list[int]:
    numbers = site().versions.named(running().recipe.name)
    if order == "taught":
        taught = (row["id"] for row in lessons.taught_under(db(), numbers))
        return [each for each in taught if before is None or each < before][:BATCH]
    if order in ("marked", "new"):
        by = "defect_pct DESC" if order == "marked" else "id DESC"
        return browse.pictured(db(), numbers, by, BATCH, untaught=True)
    return browse.least_certain(db(), numbers, BATCH)


def _model_panel() -> dict[str, object]:
    recipe, versions, job = running().recipe, site().versions, site().retraining
    taught = lessons.taught_under(db(), versions.named(recipe.name))
    usable = [row for row in taught if row["usable"] and row["grade"] in (None, *recipe.grades)]
    counts = Counter((row["grade"], lessons.is_held_out(row["id"])) for row in usable)
    outcome, models = job.outcome, versions.models(line()["version"])
    comparison = Comparison.model_validate(outcome.result) if outcome and outcome.result else None
    return {
        "recipe": recipe,
        "judge": running_judge(),
        "since": (models[-1], versions.about(models[-1])) if models else None,
        "graded": {grade: (counts[grade, False], counts[grade, True]) for grade in recipe.grades},
        "marks": Counter(kind for row in usable for kind in json.loads(row["marks"])),
        "unusable": len(taught) - len(usable),
        "retraining": job.running,
        "outcome": outcome,
        "comparison": comparison if comparison and _is_current(comparison) else None,
        "earlier": _earlier_model(),
        "least": LEAST_GRADED,
        "enough": ENOUGH_HELD_OUT,
    }


def _is_current(comparison: Comparison) -> bool:
    now = running_judge().model.version, tuple(running().recipe.grades)
    return (comparison.running_model, comparison.grades) == now


def _earlier_model() -> int | None:
    earlier = site().versions.models(line()["version"])[-2:-1]
    return next(
        (n for n in earlier if can_share_a_model(version(n).recipe, running().recipe)), None
    )
