"""Retrain from what people taught on the line, and try the result against the running model."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from station.config import document
from station.config.recipe import MODEL_FILE, RECIPE_FILE, load_recipe
from station.errors import InputError
from station.files import write_whole
from station.grading.judge import Judge
from station.learn import export
from station.learn.dataset import Dataset
from station.learn.pointing import teach_from_marks
from station.learn.train import Prepared, train_on
from station.learn.trial import Tried, outlet_of, score, tried
from station.line.routing import Program
from station.records import browse
from station.records.browse import Fruit
from station.records.candidate import LEAST_GRADED, Comparison
from station.records.database import connect
from station.records.lessons import is_held_out, taught_under
from station.records.versions import Versions
from station.vision.features import catalogue
from station.vision.skin.taught import TaughtSkin

_UNTAUGHT = 300  # of the latest fruit: two thirds to fill gaps from, and the rest to try on
# Below these the running model's word is taken, so that it forgets no way in which fruit spoil.
_ENOUGH_BEST, _ENOUGH_WORST = 12, 150
_EMPHASIS = 3
_NOTE = (
    "Taught on the line, from {taught} fruit that people graded and {kept} that are model-labelled "
    "by the previous model. The figure below mixes both, so it flatters."
)

type Labelled = list[tuple[Tried, int]]
"""Each fruit with the best grade that the model is to allow it."""


def retrain(state_dir: Path, version: int, out: Path) -> Comparison:
    """Write a candidate recipe to `out`. Marks teach the skin, and grades teach the forest."""
    versions = Versions(state_dir)
    running = versions.program(version, None)
    grades, numbers = list(running.judge.recipe.grades), versions.named(running.judge.recipe.name)
    with contextlib.closing(connect(state_dir)) as db:
        said_of = browse.these_fruit(db, (row["id"] for row in taught_under(db, numbers)))
        latest = browse.these_fruit(db, _untaught(db, numbers))
        graded = [f for f in said_of if f["correction"] and f["correction"]["grade"] in grades]
        _need_enough(_all_tried(db, graded, running.judge))
        lessons, spare = (
            [f for f in each if not is_held_out(f["id"])] for each in (graded, latest)
        )

        judge = running.judge
        if marked := [f for f in said_of if f["marks"] and not is_held_out(f["id"])]:
            best = [f for f in lessons if f["correction"]["grade"] == grades[0] and not f["marks"]]
            judge = _with_skin(judge, teach_from_marks(marked, best, spare, judge.measuring), out)
        taught = _all_tried(db, lessons, judge)
        if any(_disputes_the_model(one, grades) for one in taught):
            judge = _with_forest(judge, taught, _all_tried(db, spare, judge), out)

        candidate = replace(running, judge=judge)
        trial, later = (
            _by_both(db, [f for f in each if is_held_out(f["id"])], running.judge, judge)
            for each in (graded, latest)
        )
    overruled = any(f["grade"] == grades[-1] != f["correction"]["grade"] for f in graded)
    routes = [
        (outlet_of(running, was.verdict), outlet_of(candidate, now.verdict))
        for was, now in (*later, *trial)
    ]
    were, would = (Counter(route[i] for route in routes[: len(later)]) for i in (0, 1))
    return Comparison(
        running_model=running.judge.model.version,
        grades=tuple(grades),
        taught=len(taught),
        marks=sum(len(fruit["marks"]) for fruit in marked),
        held_out=Counter(was.fruit["correction"]["grade"] for was, _ in trial),
        running=score(running, [was for was, _ in trial]),
        candidate=score(candidate, [now for _, now in trial]),
        moved=sum(was != now for was, now in routes),
        outlets={name: (were[name], would[name]) for name in _in_order(were | would, running)},
        reprieved=0 if overruled else _reprieved(later, grades[-1]),
        held_by_limits=sum(
            _true_rank(one, grades) < one.limits_rank for one in (*taught, *(n for _, n in trial))
        ),
    )


def _untaught(db: sqlite3.Connection, versions: Sequence[int]) -> list[int]:
    return browse.pictured(db, versions, "id DESC", _UNTAUGHT, untaught=True)


def _all_tried(db: sqlite3.Connection, fruit: Iterable[Fruit], judge: Judge) -> list[Tried]:
    return [one for each in fruit if each["grade"] and (one := tried(db, each, judge))]


def _by_both(
    db: sqlite3.Connection, fruit: list[Fruit], running: Judge, candidate: Judge
) -> list[tuple[Tried, Tried]]:
    now = {one.fruit["id"]: one for one in _all_tried(db, fruit, candidate)}
    return [(o, now[o.fruit["id"]]) for o in _all_tried(db, fruit, running) if o.fruit["id"] in now]


def _reprieved(fruit: list[tuple[Tried, Tried]], worst: str) -> int:
    verdicts = ((was.verdict, now.verdict) for was, now in fruit)
    return sum(was.grade == worst != now.grade and not now.doubt for was, now in verdicts)


def _in_order(names: Iterable[str], program: Program) -> list[str]:
    outlets = list(program.outlets)
    return sorted(names, key=lambda name: outlets.index(name) if name in outlets else len(outlets))


def _true_rank(one: Tried, grades: list[str]) -> int:
    return grades.index(one.fruit["correction"]["grade"])


def _need_enough(graded: list[Tried]) -> None:
    if len(graded) < LEAST_GRADED:
        raise InputError(f"Grade at least {LEAST_GRADED} fruit of this recipe first.")
    if len(given := {one.fruit["correction"]["grade"] for one in graded}) < 2:
        raise InputError(
            f"Every fruit was graded {given.pop()}, which cannot show where that grade ends. "
            "Grade some of another grade too, even where the station was right."
        )


def _disputes_the_model(one: Tried, grades: list[str]) -> bool:
    """Whether another forest could send it nearer to where the person said."""
    wanted = max(_true_rank(one, grades), one.limits_rank)
    return grades[wanted] != one.verdict.grade or bool(one.verdict.doubt and not one.fruit["cut"])


def _with_skin(judge: Judge, skin: TaughtSkin, out: Path) -> Judge:
    """The same forest over a new skin: a defect's area means to it what it did before."""
    seen = {"skin": skin, "network": judge.measuring.network_version}
    metadata = judge.model.metadata.model_copy(update=seen)
    write_whole(out / MODEL_FILE, export.sealed(onnx.load(judge.recipe.model_path), metadata))
    document.write(out / RECIPE_FILE, judge.recipe.model_copy(update={"model": MODEL_FILE}))
    return Judge(load_recipe(out))


def _with_forest(judge: Judge, taught: list[Tried], untaught: list[Tried], out: Path) -> Judge:
    grades = list(judge.recipe.grades)
    labelled = _caps(taught, grades)
    kept = _filling_gaps(labelled, untaught, grades)
    ranks = sorted({cap for _, cap in labelled + kept})
    rows = [
        (one.worst_view, ranks.index(cap), one.fruit["id"])
        for one, cap in labelled * _EMPHASIS + kept
    ]
    # The stored views hold only the groups that the running model had measured.
    textured = judge.measuring.textured
    groups = [group for group in catalogue.GROUPS if textured or group not in catalogue.TEXTURED]
    recipe = judge.recipe.model_copy(
        update={"model": MODEL_FILE, "model_grades": {}, "features": tuple(groups)}
    )
    data = Dataset.of_vectors([grades[rank] for rank in ranks], rows)
    features = catalogue.select(groups, judge.model.metadata.scaled)
    note = _NOTE.format(taught=len(taught), kept=len(kept))
    train_on(Prepared(recipe, data, features, judge.measuring), 0, note).save(out)
    return Judge(load_recipe(out))


def _caps(taught: list[Tried], grades: list[str]) -> Labelled:
    """The forest learns only what the limits do not explain, so that a limit stays in charge.

    Where they do explain a fruit's grade, it takes the cap of the plain case most like it.
    """
    ranked = [(one, _true_rank(one, grades)) for one in taught]
    plain = [
        (o, rank) for o, rank in ranked if rank in (0, len(grades) - 1) or rank > o.limits_rank
    ]
    plain_ids = {one.fruit["id"] for one, _ in plain}
    explained = [(one, rank) for one, rank in ranked if one.fruit["id"] not in plain_ids]
    saleable = [(one, rank) for one, rank in plain if rank < len(grades) - 1]
    likes = _most_like([one for one, _ in explained], saleable)
    return plain + [
        (one, min(rank, like[1]) if like else 0)
        for (one, rank), like in zip(explained, likes, strict=True)
    ]


def _filling_gaps(labelled: Labelled, untaught: list[Tried], grades: list[str]) -> Labelled:
    """The running model's word as of now, only to fill out the two ends of the scale.

    A fruit is left out if a person overruled that same word on the fruit most like it.
    """
    sure = [one for one in untaught if not one.verdict.doubt]
    unopposed = [
        one
        for one, like in zip(sure, _most_like(sure, labelled), strict=True)
        if not (like and like[0].model_rank == one.model_rank != like[1])
    ]
    kept: Labelled = []
    for rank, enough in ((0, _ENOUGH_BEST), (len(grades) - 1, _ENOUGH_WORST)):
        given = sum(cap == rank for _, cap in labelled)
        alike = [one for one in unopposed if one.verdict.grade == grades[rank]]
        kept += [(one, rank) for one in alike[: max(enough - given, 0)]]
        if given + len(alike) < 2:
            raise InputError(
                f"There are too few fruit of the grade {grades[rank]} to learn it. Run more, and "
                f"grade some {grades[rank]} fruit that the station got right."
            )
    return kept


def _most_like(fruit: list[Tried], among: Labelled) -> list[tuple[Tried, int] | None]:
    if not (fruit and among):
        return [None] * len(fruit)
    points = np.nan_to_num([one.worst_view for one in (*(one for one, _ in among), *fruit)])
    points /= points.std(axis=0) + 1e-6
    seen, unseen = points[: len(among)], points[len(among) :]
    return [among[i] for i in ((seen**2).sum(axis=1) - 2 * unseen @ seen.T).argmin(axis=1)]
