"""Any number of views, in any order, into one fruit's measurements."""

from collections.abc import Sequence

import numpy as np

from station.config.recipe import Recipe
from station.vision.features.catalogue import INDEX
from station.vision.view import Surface, View

Figures = dict[str, float | None]

_USED = (
    *("widest_mm", "narrowest_mm", "roundness", "shape_score", "blush_pct", "green_pct"),
    *("defect_pct", "defect_mm2", "defect_largest_mm2", "defect_length_mm", "defect_count"),
    *("decay_pct", "damage_pct", "blemish_pct"),
)
_COLUMNS = np.array([INDEX[feature] for feature in _USED])
_SHARES = "defect_pct", "blush_pct", "green_pct", "decay_pct", "damage_pct", "blemish_pct"

type _Known = dict[str, list[float]]
"""Each feature's values, in the views that could measure it."""


def combine(views: Sequence[View], recipe: Recipe, surface: Surface | None = None) -> Figures:
    """The fields of `Measurements`. Those that a rolling fruit's map gives are taken from it."""
    vectors = np.array([view.features for view in views])
    columns = zip(_USED, vectors.take(_COLUMNS, axis=1).T.tolist(), strict=True)
    known = {feature: [each for each in values if each == each] for feature, values in columns}
    mapped = surface.figures if surface else {}
    volume_cm3 = _mean([view.volume_cm3 for view in views if view.volume_cm3 is not None])
    figures = {"weight_g": volume_cm3 and volume_cm3 * recipe.density_g_cm3}
    for name in ("roundness", "shape_score"):
        # Among a rolling fruit's many outlines, some may be faulty.
        worst_first = sorted(known[name])
        figures[name] = worst_first[len(worst_first) // 4 if mapped else 0] if worst_first else None
    figures |= mapped or _of_separate_views(views, known)
    if recipe.diameter == "narrowest":
        figures["diameter_mm"] = _mean(known["narrowest_mm"])
        figures["height_mm"] = max(known["widest_mm"], default=None)
    return figures


def own_kinds_of(
    views: Sequence[View], surface: Surface | None = None
) -> tuple[tuple[str, float], ...]:
    if surface and surface.figures:
        return surface.own_kinds
    by_kind = zip(*[view.own_kinds for view in views], strict=True)
    return tuple([(seen[0][0], sum(pct for _, pct in seen) / len(seen)) for seen in by_kind])


def _of_separate_views(views: Sequence[View], known: _Known) -> Figures:
    """What a rolling fruit's map would give."""
    equators, widths = list[float](), list[float]()
    for view in views:
        if (widest_mm := view.value("widest_mm")) is not None:
            (equators if view.end_on else widths).append(view.equator_mm or widest_mm)
    return {name: _mean(known[name]) for name in _SHARES} | {
        # A tilt only widens an outline, and from the side it is widest corner to corner.
        "diameter_mm": min(equators or widths, default=None),
        "height_mm": _mean([view.height_mm for view in views if view.height_mm is not None]),
        "defect_mm2": _over_whole_skin(known["defect_mm2"]),
        "defect_largest_mm2": max(known["defect_largest_mm2"], default=None),
        "defect_length_mm": max(known["defect_length_mm"], default=None),
        "defect_count": _over_whole_skin(known["defect_count"]),
    }


def _over_whole_skin(seen: list[float]) -> float | None:
    """Two opposite views tile the skin. More overlap, so their sum would count a spot twice."""
    return max(*seen, sum(seen) * min(2 / len(seen), 1)) if seen else None


def _mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None
