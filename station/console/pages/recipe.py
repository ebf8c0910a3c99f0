"""Editing the running recipe against the lot's own fruit."""

from dataclasses import dataclass, field

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from station.console import forms
from station.console.actions import Done, action
from station.console.context import db, line, running, running_judge, site, version
from station.console.merging import merged
from station.console.pages.versions import apply
from station.console.recipe_form import Fields, Reading, fields_of, limits_of, rearrange
from station.console.review import evidence, review
from station.errors import InputError, StaleError
from station.records import browse
from station.records.differences import Settings
from station.records.preview import Sample, sample_of
from station.records.words import plainly

pages = Blueprint("recipe", __name__)


@dataclass
class Draft:
    number: int
    """The version that it began from."""
    fields: Fields
    settings: Settings | None
    """None while the fields cannot be read."""
    errors: dict[str, str] = field(default_factory=dict)
    notice: str = ""


@pages.get("/recipe")
def recipe() -> str:
    return _editor(Draft(line()["version"], fields_of(running()), running()))


@pages.post("/recipe")
def edit() -> ResponseReturnValue:
    """Whatever is wrong, the answer is the editor again, with all that was typed."""
    order, problem = request.form.get("action", ""), ""
    if order == "apply":
        try:
            return _apply()
        except StaleError:
            problem = "Nothing was applied. Check the preview, and apply it again."
        except InputError as error:
            problem = plainly(str(error))
    draft = _brought_up_to_date(_read(order))
    draft.errors = draft.errors or ({"": problem} if problem else {})
    if order.startswith("add "):  # a new row is blank, which is not yet a mistake
        draft.errors = {}
    return _editor(draft), 400 if draft.errors else 200


@action(engineer=True)
def _apply() -> Done:
    draft = _read()
    if draft.settings is None:
        raise InputError("Nothing was applied.")
    checked = review(_sample()[1], running(), draft.settings)
    if draft.number != line()["version"] or request.form.get("previewed") != checked.digest:
        raise StaleError("What is applied must be what was previewed.")
    if not apply(draft.settings):
        return Done("Nothing was changed.", "/recipe", go=True)
    return Done(f"Version {line()['version']} sorts from the next fruit.", "/recipe", go=True)


def _read(order: str = "") -> Draft:
    number, fields = forms.whole(request.form, "version") or 0, Fields(request.form)
    rearrange(fields, order)
    reading = Reading(fields, version(number), site().judge(number).model.metadata)
    return Draft(number, fields, reading.settings(), reading.errors)


def _brought_up_to_date(draft: Draft) -> Draft:
    base, number, now = version(draft.number), line()["version"], running()
    if draft.number == number or draft.settings is None:
        return draft
    if base.recipe.name != now.recipe.name:
        problem = (
            f"The line now runs {now.recipe.name}, so this edit of {base.recipe.name} cannot be "
            f"applied. Discard it, or preview it again when {base.recipe.name} is running."
        )
        return Draft(draft.number, draft.fields, None, {"": problem})
    try:
        settings = merged(base, draft.settings, now)
    except InputError:
        problem = f"This edit does not fit version {number}, which was applied meanwhile."
        return Draft(draft.number, draft.fields, None, {"": f"{problem} Discard it."})
    who = site().versions.about(number).who or "Someone"
    notice = f"{who} applied version {number} meanwhile. Your edit is now shown on top of it."
    return Draft(number, fields_of(settings), settings, notice=notice)


def _sample() -> tuple[int, Sample]:
    """The open lot's fruit; or if it has none yet, those of the lot before."""
    lot = browse.latest_lot_with_fruit(db())
    return lot, sample_of(db(), lot, running_judge(), site().versions)


def _editor(draft: Draft) -> str:
    (lot, sample), base = _sample(), version(draft.number)
    drawn = (draft.settings or base).recipe
    limits = limits_of(site().judge(draft.number).model.metadata)
    shown = evidence(db(), sample, drawn)
    return render_template(
        "recipe.html",
        draft=draft,
        base=base,
        edited=request.method == "POST",
        lot=lot,
        count=len(sample.ids),
        review=draft.settings and review(sample, running(), draft.settings),
        evidence=shown,
        used=[name for name in limits if name in shown],
        unused=[name for name in limits if name not in shown],
    )
