"""A day's picking of imaginary fruit, and the grade that each one truly is."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from station.config.recipe import Recipe
from station.grading.limits import breaches, rules_of
from station.sim.fruit import DEFECT_OF, NOT_DECAY, Fruit, another_side, grow

type Sides = tuple[Fruit, ...]
"""One fruit, as each station sees it."""


@dataclass(frozen=True, slots=True)
class _Condition:
    share: float
    """Of all the fruit."""
    defect_pct: tuple[float, float]
    """The mean over its sides."""
    kinds: tuple[str, ...] = NOT_DECAY


# Three of these straddle the shipped recipes' limits of 0.5, 5 and 10%.
_CONDITIONS = (
    _Condition(0.42, (0, 0)),
    _Condition(0.09, (0.05, 0.3)),
    _Condition(0.05, (0.38, 0.62)),
    _Condition(0.18, (1, 4)),
    _Condition(0.05, (4.3, 5.7)),
    _Condition(0.07, (6.3, 8.7)),
    _Condition(0.05, (9, 11)),
    _Condition(0.03, (13, 20)),
    _Condition(0.06, (1.5, 18), ("rot", "rot", "mould")),
)
_ONE_SIDED_CHANCE = 0.55
_MOST_ON_A_SIDE_PCT = 45
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # steps of this size fill 0 to 1 evenly, however few


def pick(species: str, count: int, sides: int, seed: int) -> list[Sides]:
    """Fruit in a packhouse's usual mix of conditions, which even the first dozen keep to."""
    rng = np.random.default_rng(seed)
    up_to = np.cumsum([condition.share for condition in _CONDITIONS])[:-1]
    draws = (rng.random() + _GOLDEN_STEP * np.arange(count)) % 1
    return [_one(species, _CONDITIONS[i], sides, rng) for i in np.searchsorted(up_to, draws)]


def true_figures(sides: Sides) -> dict[str, float | None]:
    """What a faultless camera would measure. Any other figure reads as None."""
    figures: dict[str, float | None] = defaultdict(lambda: None)
    figures["diameter_mm"] = sides[0].diameter_mm
    figures["defect_pct"] = fmean(side.defect_pct for side in sides)
    for defect in DEFECT_OF.values():
        figures[f"{defect}_pct"] = fmean(side.pct_of(defect) for side in sides)
    return figures


def true_grade(sides: Sides, recipe: Recipe) -> str | None:
    """The best grade whose limits the true figures keep, if there is one."""
    figures = true_figures(sides)
    for grade, limits in recipe.grades.items():
        if not breaches(grade, rules_of(limits), figures):
            return grade
    return None


def _one(species: str, condition: _Condition, sides: int, rng: np.random.Generator) -> Sides:
    fruit = grow(species, 0, rng)
    total_pct = sides * rng.uniform(*condition.defect_pct)
    if rng.random() < _ONE_SIDED_CHANCE and total_pct <= _MOST_ON_A_SIDE_PCT:
        weights = np.eye(sides)[rng.integers(sides)]
    else:
        weights = rng.uniform(1, 3, sides)
    pcts = (total_pct * weights / weights.sum()).tolist()
    return tuple(another_side(fruit, pct, rng, condition.kinds) for pct in pcts)
