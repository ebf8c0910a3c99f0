"""What differs between two versions of a recipe and its outlets, in the packhouse's words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from station.config.recipe import Recipe
from station.line.routing import Assignment, Program
from station.records.words import amount, limit_label, unit_of

FRUIT, MODEL = "Fruit", "Model"
SIZE_UNITS = {"diameter": "mm", "weight": "g", "count": "to a carton"}
_OTHER_SETTINGS = {
    "size_by": "Sized by",
    "carton_kg": "Weight of a carton, kg",
    "colour_by": "Colour that is banded",
    "diameter": "Diameter taken at the",
    "density_g_cm3": "Density, g/cm³",
    "model_grades": "Names for the model's grades",
    "features": "What the model may use",
    "min_frame_pct": "Least of the picture that a fruit covers, %",
    "clusters": "Fruit that touch get a grade",
    "blush": "Second colour of sound skin",
    "sound_skin": "Colours of sound skin",
}
_TOLD_APART = {
    "format",
    "name",
    "model",
    "grades",
    "size_classes",
    "colour_bands",
    "min_confidence",
    "possible_mm",
    "segmentation",
}


@dataclass(frozen=True, slots=True)
class Settings:
    """All that a version is."""

    recipe: Recipe
    outlets: Mapping[str, Assignment]
    model: str
    """The model's checksum."""

    @classmethod
    def of(cls, program: Program) -> Settings:
        return cls(program.judge.recipe, program.outlets, program.judge.model.version)


@dataclass(frozen=True, slots=True)
class Difference:
    what: str
    was: str
    now: str

    def __str__(self) -> str:
        return f"{self.what}: from {self.was} to {self.now}."


def differences(old: Settings, new: Settings) -> list[Difference]:
    """Empty only if both would sort alike. Another fruit's limits are not worth listing."""
    same_fruit = old.recipe.name == new.recipe.name
    was, now = (dict(_told(each, same_fruit)) for each in (old, new))
    return [
        Difference(what, was.get(what, "none"), now.get(what, "none"))
        for what in was | now
        if was.get(what) != now.get(what)
    ]


def in_words(settings: Settings) -> list[tuple[str, str]]:
    return list(_told(settings, with_limits=True))


def takes(outlet: Assignment) -> str:
    said = [" or ".join(sorted(outlet.grades)) or "nothing"]
    said += [f"size {' or '.join(sorted(outlet.sizes))}"] * bool(outlet.sizes)
    said += [f"colour {' or '.join(sorted(outlet.colours))}"] * bool(outlet.colours)
    amounts = ("share", outlet.share, ""), ("filled to", outlet.fill_count, "fruit")
    for words, value, unit in (*amounts, ("filled to", outlet.fill_kg, "kg")):
        said += [f"{words} {amount(value, unit)}"] if value else []
    return ", ".join(said)


def _told(settings: Settings, with_limits: bool) -> Iterator[tuple[str, str]]:
    yield FRUIT, settings.recipe.name
    if with_limits:
        yield MODEL, settings.model
        yield from _of_recipe(settings.recipe)
    for name, outlet in settings.outlets.items():
        yield f"Outlet {name}", takes(outlet)


def _of_recipe(recipe: Recipe) -> Iterator[tuple[str, str]]:
    yield "Grades", ", ".join(recipe.grades)
    for grade, limits in recipe.grades.items():
        for name, limit in limits.bounds().items():
            yield f"Grade {grade}, {limit_label(name)}", amount(limit, unit_of(name[4:]))
        if limits.diameter_or_weight:
            yield f"Grade {grade}, least size", "diameter or weight"
    for name, least in recipe.size_classes.items():
        yield f"Size {name}", amount(least, SIZE_UNITS[recipe.size_by])
    for name, least in recipe.colour_bands.items():
        yield f"Colour {name}", amount(least, "%")
    yield "Least confidence", amount(100 * recipe.min_confidence, "%")
    yield "Possible sizes", "{:g}\N{EN DASH}{:g} mm".format(*recipe.possible_mm)
    others = recipe.model_dump(exclude=_TOLD_APART) | recipe.segmentation.model_dump()
    for name, value in others.items():
        if text := _plain(value):
            yield _OTHER_SETTINGS.get(name, name), text


def _plain(value: object) -> str:
    if isinstance(value, dict):
        parts = ((str(key).replace("_", " "), _plain(each)) for key, each in value.items())
        return ", ".join(f"{key} {text}" for key, text in parts if text)
    if isinstance(value, tuple):
        return ", ".join(map(_plain, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return amount(value, "") if isinstance(value, float) else str(value or "")
