"""Looking at versions, comparing two, and going back to one."""

from dataclasses import asdict

from flask import Blueprint, abort, render_template, request

from station.config.recipe import Recipe
from station.console import forms
from station.console.actions import Done, action, command, seen_version
from station.console.context import line, running, site, version
from station.console.pages.lots import ID
from station.errors import InputError
from station.records.differences import Settings, differences, in_words

pages = Blueprint("versions", __name__)

_PAGE = 20


@pages.get("/recipe/versions")
def versions() -> str:
    before, kept = forms.whole(request.args, "before"), site().versions
    numbers = [n for n in kept.numbers() if before is None or n < before]
    return render_template(
        "versions.html",
        versions={n: found for n in numbers[:_PAGE] if (found := kept.read(n))},
        older=numbers[_PAGE - 1] if len(numbers) > _PAGE else None,
    )


@pages.get(f"/recipe/versions/{ID}")
def one_version(id_: int) -> str:
    about, _ = site().versions.read(id_) or abort(404, f"Version {id_} is missing or damaged.")
    others, now = site().versions.sound(200), line()["version"]
    before = max((number for number in others if number < id_), default=id_)
    against = forms.whole(request.args, "against") or (before if id_ == now else now)
    return render_template(
        "version.html",
        number=id_,
        about=about,
        settings=version(id_),
        running=running(),
        against=against,
        others=others,
        changes=differences(version(against), version(id_)),
        restoring=differences(running(), version(id_)),
        listed=in_words(version(id_)),
        may_keep_model=_may_keep_model(version(id_), running()),
    )


@pages.post("/recipe/restore")
@action(engineer=True)
def restore() -> Done:
    """The fruit and the model change only if the form says in so many words that they may."""
    number, now = forms.whole(request.form, "version") or 0, version(seen_version())
    old = version(number)
    if request.form.get("whole") or (old.recipe.name, old.model) == (now.recipe.name, now.model):
        done = command("restore", version=number)
    elif _may_keep_model(old, now):
        note = f"Restored the limits and outlets of version {number}."
        done = apply(Settings(with_model_of(old.recipe, now.recipe), old.outlets, now.model), note)
    else:
        raise InputError(f"Version {number} has another fruit or model. Open it to restore it.")
    said = f"Restored, as version {line()['version']}." if done else "It is the same as now."
    return Done(said, "/recipe", go=True)


def apply(settings: Settings, note: str = "") -> str:
    return command(
        "apply",
        version=seen_version(),
        edited=settings.recipe.model_dump(mode="json"),
        outlets={name: asdict(outlet) for name, outlet in settings.outlets.items()},
        note=note,
    )


def with_model_of(recipe: Recipe, other: Recipe) -> Recipe:
    """The model alone is swapped. The limits stay."""
    if not can_share_a_model(recipe, other):
        raise InputError("That model was made for other grades or another fruit. Retrain instead.")
    return recipe.model_copy(
        update={name: getattr(other, name) for name in ("model", "model_grades", "features")}
    )


def can_share_a_model(one: Recipe, other: Recipe) -> bool:
    first, second = ((each.name, each.segmentation, list(each.grades)) for each in (one, other))
    return first == second


def _may_keep_model(old: Settings, now: Settings) -> bool:
    return old.model != now.model and can_share_a_model(old.recipe, now.recipe)
