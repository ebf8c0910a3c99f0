"""Setting up a fruit that no recipe knows. The step that is shown follows from what is running."""

from flask import Blueprint, render_template, request

from station.config import document, shipped
from station.config.recipe import ANY_FRUIT, Limits, Recipe, load_recipe
from station.console import forms, work
from station.console.actions import Done, action, command, need_engineer, seen_version
from station.console.context import db, line, lot_id, open_lot, running, site, version
from station.console.forms import FieldError
from station.console.pages.fruit import with_grades
from station.errors import InputError, StaleError
from station.records import browse
from station.records.totals import DEFECT_KINDS

pages = Blueprint("new_fruit", __name__)

EXAMPLES, TRIAL = "Examples", "Trial"
"""In place of a grower's name, so that these fruit count in nobody's pack-out."""
LEAST, MOST = 8, 48
_FLAGGED = 6
_HERE = "/setup/new-fruit"
_SUITS_ANY_FRUIT = {f"max_{figure}" for figure in ("defect_pct", *DEFECT_KINDS)}


@pages.get(_HERE)
def new_fruit() -> str:
    need_engineer()
    recipe, lot, job = running().recipe, open_lot(), site().learning
    outcome, step, ids = job.outcome, 1, []
    if recipe.only_gathers:
        learned = outcome and outcome.result and outcome.result["lot_id"] == lot_id()
        step, ids = 3 if learned else 2, _examples()
    elif lot and (lot["grower"], lot["variety"]) == (TRIAL, recipe.name):
        step, ids = 4, browse.pictured(db(), [line()["version"]], "defect_pct DESC", _FLAGGED)
    return render_template(
        "new_fruit.html",
        step=step,
        recipe=recipe,
        page=with_grades(browse.these_fruit(db(), ids)),
        learning=job.running,
        outcome=outcome,
        least=LEAST,
        most=MOST,
    )


@pages.post(_HERE)
@action(engineer=True)
def begin() -> Done:
    name, now = forms.name(request.form, "name"), version(seen_version()).recipe
    if name.casefold() in shipped.recipe_names():
        raise FieldError("name", f"A recipe called {name} comes with station. Use another name.")
    if line()["started"]:
        raise InputError("Stop the feeder first, so that no other fruit is taken for an example.")
    # The outlets name these classes, so they stay until the recipe is edited.
    classes = {"size_by", "size_classes", "carton_kg", "colour_by", "colour_bands"}
    settings = now.model_dump(include=classes) | {
        "name": name,
        "model": ANY_FRUIT,
        "segmentation": {"blush": request.form.get("blush", "none")},
        "grades": dict.fromkeys(now.grades),
        "min_confidence": 1,
    }
    _start_lot(EXAMPLES, document.checked(settings, Recipe), "Began gathering sound examples.")
    site().learning.forget()
    return Done("", _HERE)


@pages.post(f"{_HERE}/learn")
@action(engineer=True)
def learn() -> Done:
    gathering, examples = _gathering(), _examples()
    ids = [each for each in examples if str(each) in request.form.getlist("sound")]
    if len(ids) < LEAST:
        raise InputError(f"It needs {LEAST} sound fruit or more, and has {len(ids)}. Run more.")
    before = version(_version_before()).recipe
    grades = {
        grade: _starting_limits(before.grades.get(grade, Limits())) for grade in gathering.grades
    }
    grades[list(grades)[-1]] = Limits()
    base = gathering.model_copy(update={"grades": grades, "min_confidence": before.min_confidence})
    site().learning.start(work.learn_fruit, site().config.state_dir, base, ids, lot_id())
    return Done("", _HERE)


@pages.post(f"{_HERE}/try")
@action(engineer=True)
def try_it() -> Done:
    _gathering()
    job = site().learning
    if job.result(request.form.get("candidate"))["lot_id"] != lot_id():
        raise StaleError("That was learned from other examples. Learn it again.")
    _start_lot(TRIAL, load_recipe(job.folder), "Learned from sound examples.")
    job.forget()
    return Done("", _HERE)


@pages.post(f"{_HERE}/give-up")
@action(engineer=True)
def give_up() -> Done:
    _gathering()
    command("end_lot", recipe=str(site().versions.folder(_version_before())))
    return Done(f"The line is back on {line()['recipe']}, with no lot open.", _HERE)


def _start_lot(grower: str, recipe: Recipe, note: str) -> None:
    edited = recipe.model_dump(mode="json")
    command("start_lot", grower=grower, variety=recipe.name, edited=edited, note=note)


def _gathering() -> Recipe:
    if not (recipe := version(seen_version()).recipe).only_gathers:
        raise StaleError("The line is no longer gathering examples. Look again.")
    return recipe


def _examples() -> list[int]:
    """The oldest first, so that no picture moves as more arrive."""
    return browse.pictured(db(), [line()["version"]], f"lot_id = {lot_id()} DESC, id", MOST)


def _version_before() -> int:
    kept = site().versions.sound().items()
    return next((n for n, (_, recipe) in kept if not recipe.only_gathers), 0)


def _starting_limits(other_fruit: Limits) -> Limits:
    kept = other_fruit.model_dump(include=_SUITS_ANY_FRUIT)
    return Limits.model_validate(kept | {"max_decay_pct": 0})
