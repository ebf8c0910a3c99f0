"""The pack-out that a lot would have had under other limits and outlets."""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from station.config.recipe import RECHECK, Recipe
from station.grading.limits import best_allowed, rules_of, size_class
from station.grading.verdict import Doubt
from station.line.routing import Assignment, route

MOST_FRUIT = 200_000
_UNDONE_BY_A_CHANGE = Doubt.CUT, Doubt.OUT_OF_LIMITS, Doubt.NO_OUTLET, Doubt.UNKNOWN_SIZE


@dataclass(frozen=True, slots=True)
class Preview:
    count: int
    grades: dict[str, tuple[int, int]]
    outlets: dict[str, tuple[int, int]]
    """Each as it was, and as it would have been."""


def preview(
    db: sqlite3.Connection, lot_id: int, recipe: Recipe, outlets: Mapping[str, Assignment]
) -> Preview:
    """Over the lot's latest graded fruit. The forest's answers and doubts stay as they were."""
    grades = list(recipe.grades)
    bounds = (
        bound for limits in recipe.grades.values() for rule in rules_of(limits) for bound in rule
    )
    names = list(dict.fromkeys(["diameter_mm", *(bound.measurement for bound in bounds)]))
    query = f"""SELECT grade, outlet, model_grade, doubt, cut, {", ".join(names)} FROM fruit
        WHERE lot_id = ? AND +outlet IS NOT NULL AND model_grade IN ({", ".join("?" * len(grades))})
        ORDER BY seq DESC LIMIT {MOST_FRUIT}"""
    cursor = db.cursor()
    cursor.row_factory = None
    rows = cursor.execute(query, (lot_id, *grades)).fetchall()
    if not rows:
        return Preview(0, {}, {})
    old_grades, old_outlets, model_grades, doubts, cuts, *columns = zip(*rows, strict=True)
    figures = dict(zip(names, np.array(columns, float), strict=True))
    rank_of = {grade: rank for rank, grade in enumerate(grades)}
    ranks = best_allowed(recipe, np.array([rank_of[grade] for grade in model_grades]), figures)
    # Each diameter is taken down to its class's least, so that few cases are left to route.
    leasts = np.array(sorted({0, *recipe.size_classes.values()}))
    diameters = np.where(
        np.isnan(figures["diameter_mm"]),
        -1,
        leasts[leasts.searchsorted(figures["diameter_mm"], "right") - 1],
    )

    new_grades, new_outlets = Counter[str](), Counter[str]()
    cases = Counter(zip(ranks.tolist(), diameters.tolist(), doubts, cuts, strict=True))
    for (rank, diameter, doubt, cut), count in cases.items():
        grade, sized = grades[rank], diameter >= 0
        held = (
            rank < 0
            or doubt not in (None, *_UNDONE_BY_A_CHANGE)
            or (cut and grade != recipe.reject_grade)
        )
        outlet = route(outlets, grade, size_class(recipe, diameter if sized else None), sized)
        new_grades[grade] += count
        new_outlets[RECHECK if held or isinstance(outlet, Doubt) else outlet] += count
    were_graded, were_sent = Counter(old_grades), Counter(old_outlets)
    return Preview(
        len(rows),
        {grade: (were_graded[grade], new_grades[grade]) for grade in grades},
        {name: (were_sent[name], new_outlets[name]) for name in (*outlets, RECHECK)},
    )
