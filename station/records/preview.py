"""A lot's latest fruit, and the pack-out that other limits and outlets would give them."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from station.config.recipe import OWN_KIND, RECHECK, Recipe
from station.grading.judge import Judge
from station.grading.limits import PHRASES, colour_band, kept_by, rules_of, size_class
from station.grading.model import SALEABLE, SPOILT
from station.grading.policy import Opinion, decide
from station.grading.verdict import Doubt
from station.line.routing import Assignment, route
from station.records.differences import Settings
from station.records.versions import Versions
from station.vision.compiled import Array

MOST_FRUIT = 10_000  # which puts any share within a percentage point, 19 times in 20
_UNDONE_BY_A_CHANGE = (
    *(Doubt.OUT_OF_LIMITS, Doubt.LOW_CONFIDENCE),
    *(Doubt.NO_OUTLET, Doubt.UNKNOWN_SIZE, Doubt.OUTLETS_FULL),
)


@dataclass(frozen=True, slots=True)
class Sample:
    """Fruit that one model has judged, the newest first."""

    ids: Array
    figures: Mapping[str, Array]
    """NaN where a fruit has none."""
    answers: list[str]
    """The model's, in its own names."""
    confidences: Array
    doubts: list[tuple[Doubt, ...]]
    """Those that no change of the recipe would undo."""
    gate: bool

    def figure(self, name: str) -> Array:
        return self.figures.get(name, np.full(len(self.ids), np.nan))


@dataclass(frozen=True, slots=True)
class PackOut:
    grades: Counter[str]
    """Of the fruit that would reach an outlet."""
    outlets: Counter[str]
    sizes: Counter[str]
    rechecks: Counter[str]
    held_back: Counter[str]
    """For each grade, the saleable fruit that keep its limits and that the model puts lower."""


def sample_of(db: sqlite3.Connection, lot_id: int, running: Judge, versions: Versions) -> Sample:
    query = f"""SELECT * FROM (SELECT id, version, model_grade, confidence, doubt, cut, own_kinds,
        {", ".join(PHRASES)}, model_version FROM fruit WHERE lot_id = ? ORDER BY seq DESC LIMIT ?)
        WHERE model_grade IS NOT NULL AND model_version = ?"""
    cursor, gate = db.cursor(), running.model.metadata.gate
    cursor.row_factory = None
    rows = cursor.execute(query, (lot_id, MOST_FRUIT, running.model.version)).fetchall()
    recipes = {n: kept.recipe for n in {row[1] for row in rows} if (kept := versions.settings(n))}
    if not (rows := [row for row in rows if row[1] in recipes]):
        return Sample(np.empty(0, int), {}, [], np.empty(0), [], gate)
    ids, numbers, grades, confidences, doubts, cuts, own, *columns, _ = zip(*rows, strict=True)
    figures = {name: np.array(each, float) for name, each in zip(PHRASES, columns, strict=True)}
    own_kinds: list[dict[str, float]] = [json.loads(each) if each else {} for each in own]
    for kind in {kind for each in own_kinds for kind in each}:
        figures[OWN_KIND + kind] = np.array([each.get(kind) for each in own_kinds], float)
    said, doubted = list(zip(numbers, grades, strict=True)), list(zip(doubts, cuts, strict=True))
    answers = {(n, grade): _answer(recipes[n], grade, gate) for n, grade in set(said)}
    lasting = {each: lasting_doubts(*each) for each in set(doubted)}
    return Sample(
        np.array(ids),
        figures,
        [answers[each] for each in said],
        np.array(confidences),
        [lasting[each] for each in doubted],
        gate,
    )


def lasting_doubts(doubt: str | None, cut: bool) -> tuple[Doubt, ...]:
    stays = (Doubt(doubt),) if doubt and doubt not in _UNDONE_BY_A_CHANGE else ()
    return stays + (Doubt.CUT,) * cut


def pack_out(sample: Sample, settings: Settings) -> PackOut:
    """By the policy and the routing that the line uses. The model's answers stay as they were."""
    recipe, grades = settings.recipe, list(settings.recipe.grades)
    made = PackOut(Counter(), Counter(), Counter(), Counter(), Counter())
    partnered = Counter[tuple[str, ...]]()
    for (answer, sure, bits, size, colour, doubts), count in Counter(
        _cases(sample, recipe)
    ).items():
        spoilt = sample.gate and answer != SALEABLE
        named = recipe.model_grades.get(answer, answer)
        allowed = grades.index(named) if named in grades and not sample.gate else 0
        within = [bool(bits >> rank & 1) for rank in range(len(grades))]
        opinion = Opinion(len(grades) - 1 if spoilt else allowed, float(sure), spoilt)
        rank, doubt = decide(recipe, opinion, within, doubts)
        if True in within[:allowed]:
            made.held_back[grades[within.index(True)]] += count
        classes = size_class(recipe, size), size >= 0, colour_band(recipe, colour)
        partners = doubt or route(settings.outlets, grades[rank], *classes)
        if isinstance(partners, Doubt):
            made.rechecks[partners] += count
            made.outlets[RECHECK] += count
        else:
            made.grades[grades[rank]] += count
            made.sizes[classes[0] or ""] += count
            partnered[partners] += count
    for partners, count in partnered.items():
        made.outlets.update(_shared(count, partners, settings.outlets))
    return made


def _cases(
    sample: Sample, recipe: Recipe
) -> Iterator[tuple[str, bool, int, float, float, tuple[Doubt, ...]]]:
    """Fruit that differ in nothing that the policy or the outlets look at are decided once."""
    rules, count = [rules_of(limits) for limits in recipe.grades.values()], len(sample.ids)
    limited = {bound.measurement for each in rules for rule in each for bound in rule}
    figures = {name: sample.figure(name) for name in limited}
    kept = sum(kept_by(each, figures, count) << rank for rank, each in enumerate(rules))
    return zip(
        sample.answers,
        (sample.confidences >= recipe.min_confidence).tolist(),
        np.asarray(kept).tolist(),
        _classed(recipe.least_sizes, sample.figure(recipe.size_figure)),
        _classed(recipe.colour_bands, sample.figure(recipe.colour_figure)),
        sample.doubts,
        strict=True,
    )


def _answer(recipe: Recipe, grade: str, gate: bool) -> str:
    """A fruit's row has the name that its own version gave to the model's answer."""
    if gate:
        return SALEABLE if grade == next(iter(recipe.grades)) else SPOILT
    return next((own for own, name in recipe.model_grades.items() if name == grade), grade)


def _classed(leasts: Mapping[str, float], values: Array) -> list[float]:
    """Each value as the least of its class, or -1 if it is missing."""
    steps = np.array(sorted({0, *leasts.values()}))
    classed = np.where(np.isnan(values), -1, steps[steps.searchsorted(values, "right") - 1])
    return list(classed.tolist())


def _shared(
    count: int, partners: tuple[str, ...], outlets: Mapping[str, Assignment]
) -> dict[str, int]:
    shares = np.cumsum([outlets[name].share or 1 for name in partners])
    counts = np.diff(np.round(count * shares / shares[-1]), prepend=0)
    return dict(zip(partners, map(int, counts), strict=True))
