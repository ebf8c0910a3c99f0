"""The pack-out that a lot would have had under other limits and outlets."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from station.config.recipe import OWN_KIND, RECHECK, Recipe
from station.grading.limits import colour_band, kept_by, rules_of, size_class
from station.grading.policy import Opinion, decide
from station.grading.verdict import Doubt
from station.line.routing import Assignment, route
from station.vision.compiled import Array

MOST_FRUIT = 200_000
_UNDONE_BY_A_CHANGE = (
    *(Doubt.OUT_OF_LIMITS, Doubt.LOW_CONFIDENCE),
    *(Doubt.NO_OUTLET, Doubt.UNKNOWN_SIZE, Doubt.OUTLETS_FULL),
)


@dataclass(frozen=True, slots=True)
class Preview:
    count: int
    grades: dict[str, tuple[int, int]]
    outlets: dict[str, tuple[int, int]]
    """Each as it was, and as it would have been."""


def preview(
    db: sqlite3.Connection,
    lot_id: int,
    recipe: Recipe,
    outlets: Mapping[str, Assignment],
    gate: bool,
) -> Preview:
    """Over the lot's latest graded fruit. The model's answers stay as they were.

    `gate` is whether that model only tells saleable fruit from spoilt.
    """
    grades, rules = list(recipe.grades), [rules_of(limits) for limits in recipe.grades.values()]
    limited = (bound.measurement for each in rules for rule in each for bound in rule)
    names = list(dict.fromkeys([recipe.size_figure, recipe.colour_figure, *limited]))
    stored = ["own_kinds" if name.startswith(OWN_KIND) else name for name in names]
    query = f"""SELECT grade, outlet, model_grade, confidence >= ?, doubt, cut, {", ".join(stored)}
        FROM fruit
        WHERE lot_id = ? AND +outlet IS NOT NULL AND model_grade IN ({", ".join("?" * len(grades))})
        ORDER BY seq DESC LIMIT {MOST_FRUIT}"""
    cursor = db.cursor()
    cursor.row_factory = None
    rows = cursor.execute(query, (recipe.min_confidence, lot_id, *grades)).fetchall()
    if not rows:
        return Preview(0, {}, {})
    old_grades, old_outlets, model_grades, sure, doubts, cuts, *columns = zip(*rows, strict=True)
    figures = {name: _figures(name, column) for name, column in zip(names, columns, strict=True)}
    # Fruit that differ in nothing that the policy or the outlets look at are decided once.
    kept = sum(kept_by(each, figures, len(rows)) << rank for rank, each in enumerate(rules))
    sizes = _classed(recipe.least_sizes, figures[recipe.size_figure])
    colours = _classed(recipe.colour_bands, figures[recipe.colour_figure])
    kept_bits = np.asarray(kept).tolist()
    cases = zip(model_grades, sure, kept_bits, sizes, colours, doubts, cuts, strict=True)

    new_grades, new_outlets = Counter[str](), Counter[str]()
    for (model_grade, is_sure, bits, size, colour, doubt, cut), count in Counter(cases).items():
        model_rank, sized = grades.index(model_grade), size >= 0
        lasting = [Doubt(doubt)] if doubt and doubt not in _UNDONE_BY_A_CHANGE else []
        rank, held = decide(
            recipe,
            Opinion(model_rank, float(is_sure), gate and model_rank > 0),
            [bool(bits >> rank & 1) for rank in range(len(grades))],
            lasting + [Doubt.CUT] * cut,
        )
        classes = size_class(recipe, size), sized, colour_band(recipe, colour)
        partners = held or route(outlets, grades[rank], *classes)
        new_grades[grades[rank]] += count
        new_outlets.update(
            {RECHECK: count} if isinstance(partners, Doubt) else _shared(count, partners, outlets)
        )
    were_graded, were_sent = Counter(old_grades), Counter(old_outlets)
    return Preview(
        len(rows),
        {grade: (were_graded[grade], new_grades[grade]) for grade in grades},
        {name: (were_sent[name], new_outlets[name]) for name in (*outlets, RECHECK)},
    )


def _classed(leasts: Mapping[str, float], values: Array) -> list[float]:
    """Each value as the least of its class, or -1 if it is missing."""
    steps = np.array(sorted({0, *leasts.values()}))
    return list(np.where(np.isnan(values), -1, steps[steps.searchsorted(values, "right") - 1]))


def _shared(
    count: int, partners: tuple[str, ...], outlets: Mapping[str, Assignment]
) -> dict[str, int]:
    shares = np.cumsum([outlets[name].share or 1 for name in partners])
    counts = np.diff(np.round(count * shares / shares[-1]), prepend=0)
    return dict(zip(partners, map(int, counts), strict=True))


def _figures(name: str, column: tuple[str | float | None, ...]) -> Array:
    """NaN where a fruit has none."""
    if name.startswith(OWN_KIND):
        kind = name.removeprefix(OWN_KIND)
        return np.array([json.loads(str(each or "{}")).get(kind) for each in column], float)
    return np.array(column, float)
