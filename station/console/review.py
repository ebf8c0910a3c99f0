"""What an edit would do to the lot, and what its author should know before applying it."""

import hashlib
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station.config.recipe import Recipe
from station.console import charts
from station.grading.limits import Bound
from station.grading.verdict import Doubt
from station.records import browse
from station.records.browse import Fruit
from station.records.differences import Difference, Settings, differences
from station.records.preview import PackOut, Sample, pack_out


@dataclass(frozen=True, slots=True)
class Review:
    changes: list[Difference]
    now: PackOut
    then: PackOut
    """The same fruit under the running version, and under the edit."""
    objections: list[str]
    """The line would refuse it."""
    warnings: list[str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.changes).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Edge:
    """The pictured fruit that lie nearest to a limit, on each side, in order of the figure."""

    name: str
    limit: float
    under: list[Fruit]
    over: list[Fruit]


@dataclass(frozen=True, slots=True)
class Evidence:
    figure: str
    histogram: charts.Histogram | None
    edges: list[Edge]


def review(sample: Sample, running: Settings, edited: Settings) -> Review:
    changes, now = differences(running, edited), pack_out(sample, running)
    then = pack_out(sample, edited) if changes else now
    taken = {grade for outlet in edited.outlets.values() for grade in outlet.grades}
    objections = [
        f"No outlet takes the grade {grade}. Tick it under one of the outlets."
        for grade in edited.recipe.grades
        if grade not in taken
    ]
    warnings = [
        f"{count} of these fruit keep the limits of {grade}, but the model holds them below it. "
        "Only teaching will lift them."
        for grade, count in then.held_back.items()
    ]
    if (stranded := then.rechecks[Doubt.NO_OUTLET]) and not objections:
        warnings.append(
            f"No outlet takes the grade, size and colour of {stranded} of these fruit, so they "
            "would go to recheck."
        )
    warnings += [
        f"{grade} has no limits, so it would take every saleable fruit from the grades below it."
        for grade, limits in list(edited.recipe.grades.items())[:-1]
        if not limits.bounds() and sample.gate
    ]
    return Review(changes, now, then, objections, warnings)


def evidence(db: sqlite3.Connection, sample: Sample, recipe: Recipe) -> dict[str, Evidence]:
    """For each limit that is set, and for the `size` classes and the `colour` bands."""
    kept = browse.with_pictures(db, int(sample.ids.min())) if len(sample.ids) else set()
    pictured = np.isin(sample.ids, list(kept))

    def of(figure: str, limits: Sequence[tuple[str, float]], is_most: bool, each: int) -> Evidence:
        values = sample.figure(figure)
        shown = np.flatnonzero(pictured & ~np.isnan(values))
        order = shown[np.argsort(values[shown])]
        ids, edges = sample.ids[order].tolist(), []
        for limit in sorted({limit for _, limit in limits if limit or is_most}):
            over = Bound(figure, limit, is_most).excess(values[order])
            cut = int((over <= 0).sum() if is_most else (over > 0).sum())
            sides = ids[max(cut - each, 0) : cut], ids[cut : cut + each]
            names = ", ".join(name for name, value in limits if value == limit)
            edges.append(Edge(names, limit, *(browse.these_fruit(db, side) for side in sides)))
        return Evidence(figure, charts.of_values(values, limits), edges if ids else [])

    by_limit: dict[str, list[tuple[str, float]]] = {}
    for grade, limits in recipe.grades.items():
        for name, limit in limits.bounds().items():
            by_limit.setdefault(name, []).append((grade, limit))
    found = {n: of(n[4:], each, n.startswith("max_"), 2) for n, each in by_limit.items()}
    return found | {
        "size": of(recipe.size_figure, list(recipe.least_sizes.items()), False, 1),
        "colour": of(recipe.colour_figure, list(recipe.colour_bands.items()), False, 1),
    }
