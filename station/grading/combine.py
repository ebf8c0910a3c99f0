"""Any number of views, in any order, into one fruit's measurements."""

from collections.abc import Sequence

from station.config.recipe import Recipe
from station.vision.view import Surface, View

Figures = dict[str, float | None]

_USED = (
    *("widest_mm", "narrowest_mm", "roundness", "shape_score", "blush_pct", "green_pct"),
    *("defect_pct", "defect_mm2", "defect_largest_mm2", "defect_length_mm", "defect_count"),
    *("decay_pct", "damage_pct", "blemish_pct"),
)


def combine(views: Sequence[View], recipe: Recipe) -> Figures:
    """The fields of `Measurements`."""

    values: dict[str, list[float]] = {feature: [] for feature in _USED}
    equators: list[float] = []
    widths: list[float] = []
    heights, volumes = [], []
    for view in views:
        for feature, known in values.items():
            if (value := view.value(feature)) is not None:
                known.append(value)
        if (widest_mm := view.value("widest_mm")) is not None:
            (equators if view.end_on else widths).append(view.equator_mm or widest_mm)
        if view.height_mm is not None:
            heights.append(view.height_mm)
        if view.volume_cm3 is not None:
            volumes.append(view.volume_cm3)

    def over_whole_skin(feature: str) -> float | None:
        # Two opposite views tile the skin. More overlap, so their sum would count a spot twice.
        seen = values[feature]
        return max(*seen, sum(seen) * min(2 / len(seen), 1)) if seen else None

    if recipe.diameter == "narrowest":
        diameter, height = _mean(values["narrowest_mm"]), max(values["widest_mm"], default=None)
    else:
        # A tilt only widens an outline, and from the side it is widest corner to corner.
        diameter = min(equators or widths, default=None)
        height = _mean(heights)
    volume_cm3 = _mean(volumes)
    return {
        "diameter_mm": diameter,
        "height_mm": height,
        "weight_g": volume_cm3 and volume_cm3 * recipe.density_g_cm3,
        "roundness": min(values["roundness"], default=None),
        "shape_score": min(values["shape_score"], default=None),
        "defect_pct": _mean(values["defect_pct"]),
        "defect_mm2": over_whole_skin("defect_mm2"),
        "defect_largest_mm2": max(values["defect_largest_mm2"], default=None),
        "defect_length_mm": max(values["defect_length_mm"], default=None),
        "defect_count": over_whole_skin("defect_count"),
        "blush_pct": _mean(values["blush_pct"]),
        "green_pct": _mean(values["green_pct"]),
        "decay_pct": _mean(values["decay_pct"]),
        "damage_pct": _mean(values["damage_pct"]),
        "blemish_pct": _mean(values["blemish_pct"]),
    }


def combine_rolled(views: Sequence[View], surface: Surface, recipe: Recipe) -> Figures:
    """The same for a fruit whose skin has been mapped."""
    figures = combine(views, recipe)
    for feature in ("roundness", "shape_score"):  # among so many outlines, one may be faulty
        known = sorted(value for view in views if (value := view.value(feature)) is not None)
        figures[feature] = known[len(known) // 4] if known else None
    own = ("diameter_mm", "height_mm") if recipe.diameter == "narrowest" else ()
    return figures | {name: value for name, value in surface.figures.items() if name not in own}


def combine_own_kinds(views: Sequence[View]) -> tuple[tuple[str, float], ...]:
    by_kind = zip(*(view.own_kinds for view in views), strict=True)
    return tuple((seen[0][0], sum(pct for _, pct in seen) / len(seen)) for seen in by_kind)


def _mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None
