"""A recipe's limits and size classes, applied to measurements and put into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from station.config.recipe import OWN_KIND, Limits, Recipe
from station.vision.compiled import Array

# How each measurement is spoken of, and its unit.
PHRASES = {
    "decay_pct": ("rot or mould covers", "%"),
    "damage_pct": ("bruises and cuts cover", "%"),
    "blemish_pct": ("blemishes cover", "%"),
    "defect_pct": ("defects cover", "%"),
    "defect_mm2": ("defects total", " mm²"),
    "defect_largest_mm2": ("the largest defect is", " mm²"),
    "defect_length_mm": ("the longest defect is", " mm"),
    "defect_count": ("the defects number", ""),
    "blush_pct": ("red skin covers", "%"),
    "green_pct": ("green skin covers", "%"),
    "diameter_mm": ("diameter is", " mm"),
    "weight_g": ("weight is", " g"),
    "roundness": ("roundness is", ""),
    "shape_score": ("shape score is", ""),
}
_MOST_DECIMALS = 6


def decimals_for(value: float, least: int = 1) -> int:
    """Enough that a speck does not read as nothing."""
    return next((n for n in range(least, _MOST_DECIMALS) if round(value, n)), least)


@dataclass(frozen=True, slots=True)
class Bound:
    measurement: str
    limit: float
    is_maximum: bool

    def excess(self, value: Any) -> Any:
        return value - self.limit if self.is_maximum else self.limit - value

    def is_broken_by(self, value: float | None) -> bool:
        return value is not None and bool(self.excess(value) > 0)

    def explain(self, value: float, grade: str) -> str:
        own_kind = f"{self.measurement.removeprefix(OWN_KIND)} covers", "%"
        phrase, unit = PHRASES.get(self.measurement, own_kind)
        digits = decimals_for(value, 2 if self.measurement in ("roundness", "shape_score") else 1)
        broken = self.is_broken_by(value)
        # Never "5.0%; first allows 5%".
        while digits < _MOST_DECIMALS and self.is_broken_by(round(value, digits)) != broken:
            digits += 1
        verb = "allows" if self.is_maximum else "needs"
        limit = f"{self.limit:g}{unit}" if self.limit else "none"
        return f"{phrase} {round(value, digits):g}{unit}; {grade} {verb} {limit}"


type Rule = tuple[Bound, ...]
"""A grade's rule is broken only when all of its bounds are. Most rules have just one."""


def rules_of(limits: Limits) -> list[Rule]:
    bounds = {
        name: Bound(name[4:], limit, name.startswith("max_"))
        # Decay is the gravest reason, so it is given first.
        for name, limit in sorted(limits.bounds().items(), key=lambda p: p[0] != "max_decay_pct")
    }
    either = ("min_diameter_mm", "min_weight_g") if limits.diameter_or_weight else ()
    rules: list[Rule] = [(bound,) for name, bound in bounds.items() if name not in either]
    return [*rules, tuple(bounds[name] for name in either)] if either else rules


def breaches(grade: str, rules: list[Rule], figures: Mapping[str, float | None]) -> list[str]:
    """Why a fruit may not be of `grade`. A limit on a figure that is missing is not applied."""
    reasons = []
    for rule in rules:
        for bound in rule:
            if not bound.is_broken_by(figures[bound.measurement]):
                break
        else:
            reasons += [bound.explain(figures[bound.measurement] or 0, grade) for bound in rule]
    return reasons


def kept_by(rules: list[Rule], figures: Mapping[str, Array], count: int) -> Array:
    """Which of many fruit have no `breaches`. NaN is a missing figure."""
    kept = np.ones(count, bool)
    for rule in rules:
        kept &= ~np.all([bound.excess(figures[bound.measurement]) > 0 for bound in rule], axis=0)
    return kept


def hinges_on(measurement: str, rules: list[Rule], figures: Mapping[str, float | None]) -> bool:
    """Whether this figure alone could break one of the rules."""
    return any(
        all(b.measurement == measurement or b.is_broken_by(figures[b.measurement]) for b in rule)
        for rule in rules
        if any(bound.measurement == measurement for bound in rule)
    )


def size_class(recipe: Recipe, size: float | None) -> str | None:
    """`size` is the fruit's `recipe.size_figure`."""
    return _class_of(recipe.least_sizes, size)


def colour_band(recipe: Recipe, colour_pct: float | None) -> str | None:
    return _class_of(recipe.colour_bands, colour_pct)


def _class_of(leasts: Mapping[str, float], value: float | None) -> str | None:
    reached = [(least, n) for n, least in leasts.items() if value is not None and value >= least]
    return max(reached)[1] if reached else None
