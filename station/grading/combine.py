"""Any number of views, in any order, into one fruit's measurements."""

from collections.abc import Iterable, Sequence

from station.config.recipe import Recipe
from station.vision.view import View

Figures = dict[str, float | None]


def combine(views: Sequence[View], recipe: Recipe) -> Figures:
    """The fields of `Measurements`."""

    def values(feature: str) -> list[float]:
        return _known(view.value(feature) for view in views)

    def over_whole_skin(feature: str) -> float | None:
        # Two opposite views tile the skin. More overlap, so their sum would count a spot twice.
        seen = values(feature)
        return max(*seen, sum(seen) * min(2 / len(seen), 1)) if seen else None

    if recipe.diameter == "narrowest":
        diameter, height = _mean(values("narrowest_mm")), max(values("widest_mm"), default=None)
    else:
        # An outline seen from the side is widest corner to corner, not across the equator.
        equators = _known(view.value("widest_mm") for view in views if view.end_on)
        diameter = _mean(equators) or min(values("widest_mm"), default=None)
        height = _mean(_known(view.height_mm for view in views))
    volume_cm3 = _mean(_known(view.volume_cm3 for view in views))
    return {
        "diameter_mm": diameter,
        "height_mm": height,
        "weight_g": volume_cm3 and volume_cm3 * recipe.density_g_cm3,
        "roundness": min(values("roundness"), default=None),
        "shape_score": min(values("shape_score"), default=None),
        "defect_pct": _mean(values("defect_pct")),
        "defect_mm2": over_whole_skin("defect_mm2"),
        "defect_largest_mm2": max(values("defect_largest_mm2"), default=None),
        "defect_length_mm": max(values("defect_length_mm"), default=None),
        "defect_count": over_whole_skin("defect_count"),
        "blush_pct": _mean(values("blush_pct")),
        "green_pct": _mean(values("green_pct")),
    }


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None
