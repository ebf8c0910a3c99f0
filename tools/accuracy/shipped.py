"""Where the shipped recipes send real fruit."""

import functools
from pathlib import Path

import numpy as np

from station import Grader
from station.config.recipe import RECHECK
from station.grading.verdict import Verdict
from tools.accuracy.common import (
    GOOD_BOXES,
    Figures,
    held_out,
    pct,
    sent_pct,
    verdicts_of,
)
from tools.build_models.photographs import Health

_RECIPES = {
    "fresh-rotten/apple": "apple",
    "fresh-rotten/orange": "orange",
    "snapshots/apple": "apple",
    "snapshots/orange": "orange",
    "snapshots/pomegranate": "pomegranate",
    "lemons": "lemon",
    "golden-apples": "apple",
    "royal-apples": "apple",
}
_BANDS = (0.5, 0.7), (0.7, 0.9), (0.9, 0.98), (0.98, 1.01)


@functools.cache
def _graded(data: Path, folder: str, health: Health) -> list[Verdict]:
    return verdicts_of(Grader.load(_RECIPES[folder]), data, held_out(data, folder, health))


def escapes(data: Path) -> Figures:
    figures: Figures = {}
    for folder in _RECIPES:
        figures |= fates(folder, *(_graded(data, folder, h) for h in (Health.BAD, Health.SOUND)))
    return figures


def fates(name: str, bad: list[Verdict], sound: list[Verdict]) -> Figures:
    figures: Figures = {}
    if bad:
        figures[f"{name}, bad: pictures"] = len(bad)
        figures[f"{name}, bad: good box, %"] = sent_pct(bad, *GOOD_BOXES, "good")
        figures[f"{name}, bad: rechecked, %"] = sent_pct(bad, RECHECK)
    if sound:
        figures[f"{name}, sound: pictures"] = len(sound)
        figures[f"{name}, sound: good box, %"] = sent_pct(sound, *GOOD_BOXES, "good")
        figures[f"{name}, sound: downgraded, %"] = sent_pct(sound, "second", "reject", "bad")
        figures[f"{name}, sound: rechecked, %"] = sent_pct(sound, RECHECK)
    return figures


def confidence(data: Path) -> Figures:
    """How often the forest is right about a fruit's health, by how sure it says it is."""
    answers = [
        (
            verdict.confidence,
            (verdict.model_grade in ("premium", "good")) == (health == Health.SOUND),
        )
        for folder in _RECIPES
        for health in (Health.SOUND, Health.BAD)
        for verdict in _graded(data, folder, health)
        if verdict.confidence is not None
    ]
    sure, right = np.array(answers).T
    bands = {
        f"{low:.0%} to {min(high, 1):.0%}": (low <= sure) & (sure < high) for low, high in _BANDS
    }
    return {
        f"right of {own.sum()} at {name} sure, %": pct(right[own]) for name, own in bands.items()
    }


def strangers(data: Path) -> Figures:
    """Sound fruit of other kinds that reach a good box."""
    folders = (
        "fresh-rotten/apple",
        "fresh-rotten/orange",
        "fresh-rotten/banana",
        "lemons",
        "mangoes",
    )
    figures = {}
    for recipe in ("apple", "orange", "pomegranate"):
        others = [
            p for f in folders for p in held_out(data, f, Health.SOUND) if p.species != recipe
        ]
        verdicts = verdicts_of(Grader.load(recipe), data, others)
        figures[f"{recipe}: other fruit to a good box, %"] = sent_pct(verdicts, *GOOD_BOXES)
    return figures


def empty(data: Path) -> Figures:
    verdicts = verdicts_of(Grader.load("lemon"), data, held_out(data, "lemons-empty"))
    return {"bare concrete called empty, %": pct(v.status == "empty" for v in verdicts)}
