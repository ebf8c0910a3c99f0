"""Recipes from `station train`, on fruit that they did not learn from."""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from station import Grader
from station.config.recipe import RECHECK, load_recipe
from station.grading.verdict import Doubt, Verdict
from station.learn.train import Lesson, train
from tools.accuracy.common import (
    Figures,
    held_out,
    linked,
    loaded,
    pct,
    photos_of,
    sent_pct,
    verdicts_of,
)
from tools.build_models.photographs import Health, Photograph

LABELLED = {
    "lemons": ("lemon", ["good", "bad"]),
    "fresh-rotten/apple": ("apple", ["fresh", "rotten"]),
    "fresh-rotten/orange": ("orange", ["fresh", "rotten"]),
    "fresh-rotten/banana": ("apple", ["fresh", "rotten"]),
}
_MANGO_GRADES = ["extra", "class-1", "class-2"]
_PARTS = 3


def _trained(data: Path, photos: Sequence[Photograph], base: str, grades: list[str]) -> Grader:
    with tempfile.TemporaryDirectory() as scratch:
        folder = linked(data, photos, Path(scratch))
        return loaded(train(Lesson(folder, load_recipe(base), "trained", grades)))


@functools.cache
def _on_the_rest(data: Path, folder: str) -> Grader:
    return _trained(data, [p for p in photos_of(data, folder) if not p.held_out], *LABELLED[folder])


def _is_right(photo: Photograph, verdict: Verdict) -> bool:
    return verdict.model_grade == Path(photo.name).parent.name


def graded_right(data: Path, folder: str) -> list[bool]:
    """For each held-out picture. One with no grade counts as wrong."""
    photos = held_out(data, folder)
    return list(
        map(_is_right, photos, verdicts_of(_on_the_rest(data, folder), data, photos), strict=True)
    )


def grading(data: Path, folders: Sequence[str] = tuple(LABELLED)) -> Figures:
    right = {folder: graded_right(data, folder) for folder in folders}
    if three := [r for folder in right if folder.startswith("fresh") for r in right[folder]]:
        right["fresh-rotten, all three"] = three
    return {f"{name}: right, %": pct(each) for name, each in right.items()}


def mangoes(data: Path) -> Figures:
    """Each class in the order of shooting, in three parts. Each is graded by the other two."""
    photos, pairs = photos_of(data, "mango-grades"), list[tuple[Photograph, Verdict]]()
    by_class = [[p for p in photos if f"/{grade}/" in p.name] for grade in _MANGO_GRADES]
    part_of = {p: _PARTS * i // len(own) for own in by_class for i, p in enumerate(own)}
    for part in range(_PARTS):
        grader = _trained(data, [p for p in photos if part_of[p] != part], "apple", _MANGO_GRADES)
        tested = [p for p in photos if part_of[p] == part]
        pairs += zip(tested, verdicts_of(grader, data, tested), strict=True)
    verdicts = [verdict for _, verdict in pairs]
    return {
        "right, %": pct(_is_right(*pair) for pair in pairs),
        "right of those not rechecked, %": pct(_is_right(p, v) for p, v in pairs if not v.doubt),
        "rechecked, %": sent_pct(verdicts, RECHECK),
        "called unfamiliar, %": pct(v.doubt == Doubt.UNFAMILIAR for v in verdicts),
    }


def unfamiliar(data: Path) -> Figures:
    """Percent of sound fruit that a recipe trained on one set sends to recheck as strangers."""
    others = "lemons", "fresh-rotten/apple", "fresh-rotten/orange", "fresh-rotten/banana", "mangoes"
    figures = {}
    for name in ("lemons", "fresh-rotten/apple", "fresh-rotten/orange"):
        for folder in others:
            photos = held_out(data, folder, Health.SOUND)
            verdicts = [v for v in verdicts_of(_on_the_rest(data, name), data, photos) if v.grade]
            strange = pct(verdict.doubt == Doubt.UNFAMILIAR for verdict in verdicts)
            figures[f"trained on {name}: {folder}, %"] = strange
    return figures
