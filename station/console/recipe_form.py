"""The recipe editor's fields, to and from a version's settings.

Each grade, size class and colour band is a row with a key, so that no name can confuse a field,
and a row that is renamed keeps its limits and its outlets. A row's key is its place in the version
that is being edited. `grade` lists the keys in order, `grade-2` is a name, and `size-least-2` and
`max_decay_pct-2` are figures. An outlet's fields end in its place, as in `grades-0`.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from werkzeug.datastructures import MultiDict

from station.config import document
from station.config.recipe import MAX_GRADES, OWN_KIND, RECHECK, REJECT, Limits, Recipe
from station.console import forms
from station.console.forms import FieldError
from station.errors import InputError
from station.grading.model import Metadata
from station.line.routing import Assignment
from station.records.differences import Settings
from station.records.totals import DEFECT_KINDS
from station.records.words import amount, unit_of

Fields = MultiDict[str, str]

ROWS = {"grade": "grades", "size": "size_classes", "colour": "colour_bands"}
_MOST_ROWS = {"grade": MAX_GRADES, "size": 40, "colour": 20}
_CHOICES = "size_by", "colour_by"
_LEAST_ABOVE_NOUGHT = 0.001
_NEW_KEYS = 100  # past any version's own


def limits_of(model: Metadata) -> list[str]:
    """Every limit that a grade may set."""
    named = [n for n in Limits.model_fields if n.startswith(("min_", "max_")) and n != "max_pct_of"]
    return named + [
        f"max_{OWN_KIND}{kind}" for kind in (model.skin.own_kinds if model.skin else ())
    ]


def fields_of(settings: Settings) -> Fields:
    recipe, fields = settings.recipe, Fields()
    for row, attribute in ROWS.items():
        for key, (name, value) in enumerate(getattr(recipe, attribute).items()):
            fields.add(row, str(key))
            fields[f"{row}-{key}"] = name
            figures = value.bounds() if row == "grade" else {f"{row}-least": value}
            fields.update({f"{n}-{key}": forms.shown(each) for n, each in figures.items()})
            if row == "grade" and value.diameter_or_weight:
                fields[f"either-{key}"] = "on"
            for i, outlet in enumerate(settings.outlets.values()):
                if name in getattr(outlet, f"{row}s"):
                    fields.add(f"{row}s-{i}", str(key))
    for i, outlet in enumerate(settings.outlets.values()):
        fields[f"share-{i}"] = forms.shown(outlet.share)
        fields[f"fill-{i}"] = forms.shown(outlet.fill_count or outlet.fill_kg)
        fields[f"fill_by-{i}"] = "kg" if outlet.fill_kg else "count"
    fields.update({name: getattr(recipe, name) for name in _CHOICES})
    fields["carton_kg"] = forms.shown(recipe.carton_kg)
    fields["confidence_pct"] = forms.shown(100 * recipe.min_confidence)
    return fields


def rearrange(fields: Fields, order: str) -> None:
    """Obey `add grade`, `remove size 2` or `raise grade 1`."""
    verb, row, key, *_ = *order.split(), "", "", ""
    if row not in ROWS:
        return
    keys = fields.getlist(row)
    if verb == "add" and len(keys) < _MOST_ROWS[row]:
        free = next(k for k in map(str, itertools.count(_NEW_KEYS)) if k not in keys)
        keys.insert(len(keys) - (row == "grade"), free)
    elif verb == "remove" and key in keys:
        keys.remove(key)
    elif verb == "raise" and key in keys[1:]:
        keys.insert(keys.index(key) - 1, keys.pop(keys.index(key)))
    fields.setlist(row, keys)


@dataclass
class Reading:
    """What the fields say. Every error is gathered, each under its field's name."""

    fields: Fields
    base: Settings
    model: Metadata
    errors: dict[str, str] = field(default_factory=dict)

    def settings(self) -> Settings | None:
        fields, content = self.fields, self.base.recipe.model_dump()
        names = {row: self._names(row) for row in ROWS}
        content["grades"] = {name: self._limits(key) for key, name in names["grade"].items()}
        content["model_grades"] = self._model_grades(names["grade"])
        self._check_grades(names["grade"])
        for row, most in (("size", 1e5), ("colour", 100)):
            content[ROWS[row]] = self._classes(row, names[row], most)
        content |= {name: fields.get(name, content[name]) for name in _CHOICES}
        with self._noting():
            read = forms.needed if content["size_by"] == "count" else forms.number
            content["carton_kg"] = read(fields, "carton_kg", 0.01, 1000)
        with self._noting():
            content["min_confidence"] = round(
                forms.needed(fields, "confidence_pct", 0, 99.9) / 100, 12
            )
        outlets = {
            name: self._outlet(i, was, names)
            for i, (name, was) in enumerate(self.base.outlets.items())
        }
        if not self.errors:
            with self._noting():
                return Settings(document.checked(content, Recipe), outlets, self.base.model)
        return None

    @contextlib.contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.setdefault(error.field if isinstance(error, FieldError) else "", str(error))

    def _names(self, row: str) -> dict[str, str]:
        names: dict[str, str] = {}
        for key in self.fields.getlist(row):
            with self._noting():
                if (name := forms.name(self.fields, f"{row}-{key}")) in names.values():
                    raise FieldError(f"{row}-{key}", f"There is already a {row} called {name}.")
                names[key] = name
        return names

    def _limits(self, key: str) -> dict[str, Any]:
        found: dict[str, float] = {}
        for name in limits_of(self.model):
            with self._noting():
                if (value := forms.number(self.fields, f"{name}-{key}", *_range(name))) is not None:
                    found[name] = value
        for name, low in found.items():
            if low > found.get(name.replace("min_", "max_"), low):
                self.errors[f"{name}-{key}"] = "This is above the grade's own upper limit."
        own = {n.removeprefix(f"max_{OWN_KIND}"): v for n, v in found.items() if OWN_KIND in n}
        either = f"either-{key}" in self.fields
        if either and not {"min_diameter_mm", "min_weight_g"} <= found.keys():
            self.errors[f"either-{key}"] = "This needs both a least diameter and a least weight."
        plain = {name: value for name, value in found.items() if OWN_KIND not in name}
        return plain | {"max_pct_of": own or None, "diameter_or_weight": either}

    def _check_grades(self, grades: Mapping[str, str]) -> None:
        """A better grade that allows more of a defect than a worse one is surely a slip."""
        if len(self.fields.getlist("grade")) < 2:
            self.errors["grade"] = "A recipe needs two grades or more."
        for place, (key, name) in enumerate(grades.items(), 1):
            if name == RECHECK or (name == REJECT and place < len(grades)):
                self.errors[f"grade-{key}"] = f"The name {name} is kept for the end of the line."
        was = fields_of(self.base)
        defects = [n for n in limits_of(self.model) if _is_of_defects(n)]
        for limit, (better, worse) in itertools.product(defects, itertools.combinations(grades, 2)):
            pair = f"{limit}-{better}", f"{limit}-{worse}"
            with self._noting():
                first, second = (forms.number(self.fields, each) for each in pair)
                edited = [n for n in pair if forms.number(self.fields, n) != forms.number(was, n)]
                if edited and first is not None and second is not None and first > second:
                    unit = unit_of(limit[4:])
                    raise FieldError(
                        edited[0],
                        f"{grades[better]} would allow {amount(first, unit)}, but {grades[worse]} "
                        f"only {amount(second, unit)}. A better grade may not allow more.",
                    )

    def _model_grades(self, grades: Mapping[str, str]) -> dict[str, str]:
        """A forest that was taught grades goes on giving them, under their new names."""
        recipe, renamed = self.base.recipe, {}
        keys = {name: str(key) for key, name in enumerate(recipe.grades)}
        for answer in () if self.model.gate else self.model.grades:
            key = keys[was := recipe.model_grades.get(answer, answer)]
            if key not in self.fields.getlist("grade"):
                self.errors["grade"] = (
                    f"The model gives the grade {was}, so it cannot be removed. Discard this "
                    "edit, and send that grade to another's outlet instead."
                )
            elif grades.get(key, answer) != answer:
                renamed[answer] = grades[key]
        return renamed

    def _classes(self, row: str, names: Mapping[str, str], most: float) -> dict[str, float]:
        leasts: dict[str, float] = {}
        counts = row == "size" and self.fields.get("size_by") == "count"
        for key, name in names.items():
            with self._noting():
                least = forms.needed(self.fields, field := f"{row}-least-{key}", counts, most)
                if least in leasts.values():
                    raise FieldError(field, f"Another {row} has this same figure.")
                leasts[name] = least
        return leasts

    def _outlet(self, i: int, was: Assignment, names: Mapping[str, dict[str, str]]) -> Assignment:
        fields = self.fields
        grades, sizes, colours = (
            tuple(name for key, name in names[row].items() if key in fields.getlist(f"{row}s-{i}"))
            for row in ROWS
        )
        for row, taken in (("size", sizes), ("colour", colours)):
            if grades and fields.getlist(f"{row}s-{i}") and not taken:
                self.errors[f"{row}s-{i}"] = (
                    f"Its only {row} is gone, so it would take every {row}. Tick another, or "
                    "preview again to accept that."
                )
        # It keeps the grades of other recipes, and if it has none of this one's, their classes.
        others = tuple(grade for grade in was.grades if grade not in names["grade"].values())
        if not grades:
            sizes += tuple(s for s in was.sizes if s not in self.base.recipe.size_classes)
            colours += tuple(c for c in was.colours if c not in self.base.recipe.colour_bands)
        share = count = kg = None
        with self._noting():
            share = forms.number(fields, f"share-{i}", 0.001, 1000)
        with self._noting():
            if fields.get(f"fill_by-{i}") == "kg":
                kg = forms.number(fields, f"fill-{i}", 0.001, 2000)
            elif forms.number(fields, f"fill-{i}", 1, 100_000):
                count = forms.whole(fields, f"fill-{i}")
        return Assignment(grades + others, sizes, colours, share, count, kg)


def _range(limit: str) -> tuple[float, float]:
    """As the schema has it. A kind of the user's own is a percentage."""
    schema = Limits.model_fields.get(limit) or Limits.model_fields["max_defect_pct"]
    least = _LEAST_ABOVE_NOUGHT if any(hasattr(rule, "gt") for rule in schema.metadata) else 0
    return least, next((rule.le for rule in schema.metadata if hasattr(rule, "le")), 1e6)


def _is_of_defects(limit: str) -> bool:
    return limit.startswith(("max_defect_", f"max_{OWN_KIND}")) or limit[4:] in DEFECT_KINDS
