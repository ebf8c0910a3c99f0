"""Retrain from the line's own records and the grades that people gave, and try the result."""

import contextlib
import functools
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from station.config.recipe import MODEL_FILE, load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.learn.dataset import Dataset
from station.learn.remeasure import remeasured
from station.learn.train import Prepared, train_on
from station.records.browse import stored_features
from station.records.database import connect
from station.records.versions import Versions
from station.vision.compiled import Array
from station.vision.features import catalogue

LEAST_CORRECTED = 6
_MOST_CORRECTED = 5000
_UNCORRECTED = 200  # of each grade, so that what the running model knows is not forgotten
_EMPHASIS = 3
_NOTE = (
    "Taught on the line, from {taught} fruit that people graded and {kept} that are model-labelled "
    "by the previous model. The figure below mixes both, so it flatters."
)


@dataclass(frozen=True, slots=True)
class _Fruit:
    id: int
    views: Array
    was: int
    grade: int
    """The station's grade at the time, and the one to learn, as ranks."""


def retrain(state_dir: Path, version: int, out: Path) -> dict[str, object]:
    """Write a candidate recipe to `out`. Every third graded fruit is held out to compare on."""
    versions = Versions(state_dir)
    running = Judge(versions.recipe(version))
    recipe, metadata = running.recipe, running.model.metadata
    with contextlib.closing(connect(state_dir)) as db:
        corrected, others = _read(db, running, versions)
    if len(corrected) < LEAST_CORRECTED:
        raise InputError(f"Grade at least {LEAST_CORRECTED} fruit of this recipe first.")
    held_out = corrected[2::3]
    taught = [fruit for i, fruit in enumerate(corrected) if i % 3 != 2]
    kept = _not_contradicted(others, taught, running)
    # The stored views hold only the groups that the running model had measured.
    groups = [
        g for g in catalogue.GROUPS if running.measuring.textured or g not in catalogue.TEXTURED
    ]
    candidate = recipe.model_copy(
        update={"model": MODEL_FILE, "model_grades": {}, "features": tuple(groups)}
    )
    data = _dataset(taught * _EMPHASIS + kept, running)
    ready = Prepared(candidate, data, catalogue.select(groups, metadata.scaled), running.measuring)
    train_on(ready, 0, _NOTE.format(taught=len(taught), kept=len(kept))).save(out)

    def right(judge: Judge) -> int:
        return sum(judge.forest_rank(fruit.views) == fruit.grade for fruit in held_out)

    # A forest that only tells saleable from spoilt has no grade without its limits.
    were_right = sum(fruit.was == fruit.grade for fruit in held_out)
    scores = {
        "running_right": were_right if metadata.gate else right(running),
        "candidate_right": right(Judge(load_recipe(out))),
    }
    return {"version": version, "taught": len(taught), "held_out": len(held_out), **scores}


def _read(
    db: sqlite3.Connection, running: Judge, versions: Versions
) -> tuple[list[_Fruit], list[_Fruit]]:
    grades = list(running.recipe.grades)

    @functools.cache
    def is_this_recipe(version: int) -> bool:
        kept = versions.read(version)
        return kept is not None and kept[1].name == running.recipe.name

    def fruit(query: str, *values: object) -> list[_Fruit]:
        found = []
        for fruit_id, version, was, grade in db.execute(query, values).fetchall():
            views = stored_features(db, fruit_id, running.measured_as)
            if not views and is_this_recipe(version):
                views = remeasured(db, fruit_id, running.measuring)
            if views and was in grades and grade in grades:
                found.append(
                    _Fruit(fruit_id, np.array(views), grades.index(was), grades.index(grade))
                )
        return found

    given = "fruit.grade" if running.model.metadata.gate else "model_grade"
    corrected = f"""SELECT id, version, {given}, corrections.grade FROM corrections
        CROSS JOIN fruit ON id = fruit_id ORDER BY fruit_id DESC LIMIT ?"""
    others = f"""SELECT id, version, {given}, {given} FROM fruit WHERE grade = ? AND +doubt IS NULL
        AND id NOT IN (SELECT fruit_id FROM corrections) ORDER BY seq DESC LIMIT ?"""
    return fruit(corrected, _MOST_CORRECTED), [
        f for g in grades for f in fruit(others, g, _UNCORRECTED)
    ]


def _not_contradicted(others: list[_Fruit], taught: list[_Fruit], running: Judge) -> list[_Fruit]:
    """Leave out a fruit if the one most like it that a person saw had the same wrong answer."""
    if not others:
        return []
    points = np.nan_to_num([running.worst_view(fruit.views) for fruit in (*taught, *others)])
    points /= points.std(axis=0) + 1e-6
    seen, unseen = points[: len(taught)], points[len(taught) :]
    nearest = (taught[i] for i in ((seen**2).sum(axis=1) - 2 * unseen @ seen.T).argmin(axis=1))
    return [
        f for f, like in zip(others, nearest, strict=True) if not like.was == f.was != like.grade
    ]


def _dataset(fruit: list[_Fruit], running: Judge) -> Dataset:
    grades = list(running.recipe.grades)
    for rank, grade in enumerate(grades):
        if len({one.id for one in fruit if one.grade == rank}) < 2:
            raise InputError(
                f"There are too few fruit of the grade {grade} to learn it. Run more, and grade "
                f"some {grade} fruit that the station got right."
            )
    rows = [(running.worst_view(one.views), one.grade, one.id) for one in fruit]
    return Dataset.of_vectors(grades, rows)
