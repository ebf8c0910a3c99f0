"""The pack-out that a lot would have had under other limits and outlets."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from station.config.recipe import OWN_KIND, RECHECK, Recipe
from station.grading.limits import kept_by, rules_of, size_class
from station.grading.policy import Opinion, decide
from station.grading.verdict import Doubt
from station.line.routing import Assignment, route
from station.vision.compiled import Array

MOST_FRUIT = 200_000
_UNDONE_BY_A_CHANGE = Doubt.OUT_OF_LIMITS, Doubt.LOW_CONFIDENCE, Doubt.NO_OUTLET, Doubt.UNKNOWN_SIZE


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
    names = list(dict.fromkeys(["diameter_mm", *limited]))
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
    leasts = np.array(sorted({0, *recipe.size_classes.values()}))
    classed = leasts[leasts.searchsorted(figures["diameter_mm"], "right") - 1]
    diameters = np.where(np.isnan(figures["diameter_mm"]), -1, classed).tolist()
    cases = zip(model_grades, sure, np.asarray(kept).tolist(), diameters, doubts, cuts, strict=True)

    new_grades, new_outlets = Counter[str](), Counter[str]()
    for (model_grade, is_sure, bits, diameter, doubt, cut), count in Counter(cases).items():
        model_rank, sized = grades.index(model_grade), diameter >= 0
        lasting = [Doubt(doubt)] if doubt and doubt not in _UNDONE_BY_A_CHANGE else []
        rank, held = decide(
            recipe,
            Opinion(model_rank, float(is_sure), gate and model_rank > 0),
            [bool(bits >> rank & 1) for rank in range(len(grades))],
            lasting + [Doubt.CUT] * cut,
        )
        size = size_class(recipe, diameter if sized else None)
        outlet = held or route(outlets, grades[rank], size, sized)
        new_grades[grades[rank]] += count
        new_outlets[RECHECK if isinstance(outlet, Doubt) else outlet] += count
    were_graded, were_sent = Counter(old_grades), Counter(old_outlets)
    return Preview(
        len(rows),
        {grade: (were_graded[grade], new_grades[grade]) for grade in grades},
        {name: (were_sent[name], new_outlets[name]) for name in (*outlets, RECHECK)},
    )


def _figures(name: str, column: tuple[str | float | None, ...]) -> Array:
    """NaN where a fruit has none."""
    if name.startswith(OWN_KIND):
        kind = name.removeprefix(OWN_KIND)
        return np.array([json.loads(str(each or "{}")).get(kind) for each in column], float)
    return np.array(column, float)
