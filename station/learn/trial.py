"""Recorded fruit put through a model again, to see which outlet each would reach."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from station.config.recipe import OWN_KIND, RECHECK
from station.grading.combine import combine, own_kinds_of
from station.grading.judge import Judge
from station.grading.limits import breaches, rules_of
from station.grading.verdict import Doubt, Verdict
from station.learn.remeasure import remeasured
from station.line.routing import Program
from station.records.browse import Fruit, stored_features
from station.records.candidate import Score
from station.records.database import FIGURES
from station.records.totals import DEFECT_KINDS
from station.vision.compiled import Array
from station.vision.view import Seen, Surface, View

_OF_THE_SKIN = (*DEFECT_KINDS, *(name for name in FIGURES if name.startswith("defect_")))


@dataclass(frozen=True, slots=True)
class Tried:
    """One fruit, as one model finds it."""

    fruit: Fruit
    verdict: Verdict
    worst_view: Array
    model_rank: int
    limits_rank: int
    """The best grade whose limits it keeps, whatever the model says."""


def tried(db: sqlite3.Connection, fruit: Fruit, judge: Judge) -> Tried | None:
    """None if neither its features, as this model measures them, nor its pictures were kept."""
    figures = {name: fruit[name] for name in FIGURES}
    own = tuple((k.removeprefix(OWN_KIND), v) for k, v in fruit.items() if k.startswith(OWN_KIND))
    vectors = stored_features(db, fruit["id"], judge.measured_as)
    if not vectors:
        if not (again := [seen.view for seen in remeasured(fruit, judge.measuring)]):
            return None
        skin, own = combine(again, judge.recipe), own_kinds_of(again)
        figures |= {name: skin[name] for name in _OF_THE_SKIN}
        vectors = [np.asarray(view.features) for view in again]
    # A few views from all round a rolling fruit are not neighbours that could confirm each other.
    worst = judge.worst_view(np.array(vectors))
    shown = vectors if len(vectors) <= 2 else [worst]
    views = [View(Seen.FRUIT, judge.measured_as, each, bool(fruit["cut"])) for each in shown]
    verdict = judge.judge(views, Surface(len(views), 100, 0, figures, own))
    grades, known = list(judge.recipe.grades), figures | {OWN_KIND + k: pct for k, pct in own}
    kept = [not breaches(g, rules_of(each), known) for g, each in judge.recipe.grades.items()]
    limits_rank = kept.index(True) if True in kept else len(grades) - 1
    return Tried(fruit, verdict, worst, grades.index(verdict.model_grade or ""), limits_rank)


def outlet_of(program: Program, verdict: Verdict) -> str:
    partners = program.outlets_for(verdict)
    return RECHECK if isinstance(partners, Doubt) else " or ".join(partners)


def score(program: Program, fruit: Sequence[Tried]) -> Score:
    """Against the outlet that the grade which a person gave would earn."""
    grades, counts = list(program.judge.recipe.grades), Counter[str]()
    for one in fruit:
        true_grade, verdict = one.fruit["correction"]["grade"], one.verdict
        outlet = outlet_of(program, verdict)
        if outlet == RECHECK:
            counts["rechecked"] += 1
        elif outlet == outlet_of(program, replace(verdict, grade=true_grade)):
            counts["right"] += 1
        else:
            flattered = grades.index(verdict.grade or "") < grades.index(true_grade)
            counts["too_good" if flattered else "too_poor"] += 1
    return Score(**counts)
