"""The name, unit and meaning of every feature, in the order of a View's vector.

A model stores VERSION and the names that it uses. Raise VERSION when a feature's meaning
changes, since a forest's thresholds then no longer hold.
"""

import difflib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from station.errors import InputError

VERSION = 2

PERCENTILES = (2, 10, 25, 50, 75, 90, 98)
# Fruit lie between red and green, so the bins are narrow there.
HUE_EDGES_DEG = (-30, -10, 0, 7, 14, 21, 28, 35, 42, 47, 52, 57, 62, 70, 80, 95, 120, 180)
LEVEL_BINS = 16
GLCM_DISTANCES = (1, 4)
LBP_RADII = (1, 3)
LOOK = 47
MOTTLE_SCALES = ("fine", "medium", "coarse")
MOTTLE_PERCENTILES = (1, 5, 25, 75, 95, 99)


@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    group: str
    unit: str
    meaning: str

    @property
    def needs_scale(self) -> bool:
        return self.unit.startswith("mm")


type _Row = tuple[str, str, str]


def _size() -> Iterator[_Row]:
    yield "area_mm2", "mm²", "outline area"
    yield "perimeter_mm", "mm", "outline length"
    yield "widest_mm", "mm", "diameter of the enclosing circle"
    yield "narrowest_mm", "mm", "least width"


def _shape() -> Iterator[_Row]:
    yield "roundness", "", "area over that of the enclosing circle"
    yield "eccentricity", "", "eccentricity of the best ellipse"
    yield "perimeter_ratio", "", "outline length over that of a circle of equal area"
    yield "solidity", "", "area over that of the convex hull"
    yield "shape_score", "", "likeness to an ellipse"


def _colour() -> Iterator[_Row]:
    yield "hue_mean_deg", "°", "mean hue, taken around the circle"
    yield "hue_spread", "", "circular variance of hue"
    yield "saturation_mean", "", "mean saturation"
    yield "intensity_mean", "", "mean intensity"
    yield "blush_pct", "%", "red skin"
    yield "green_pct", "%", "green skin"
    for p in PERCENTILES:
        yield f"hue_p{p}_deg", "°", f"hue at percentile {p}"
    for p in PERCENTILES:
        yield f"saturation_p{p}", "", f"saturation at percentile {p}"
    for p in PERCENTILES:
        if p != 50:
            yield f"intensity_p{p}_ratio", "", f"intensity at percentile {p}, over the median"
    for low, high in itertools.pairwise((-120, *HUE_EDGES_DEG, 240)):
        low, high = low % 360, high % 360
        yield f"hue_{low}_{high}_pct", "%", f"skin with a hue of {low}° to {high}°"
    for channel, k in itertools.product(("saturation", "intensity"), range(LEVEL_BINS)):
        span = f"{k / LEVEL_BINS:.2f} to {(k + 1) / LEVEL_BINS:.2f}"
        yield f"{channel}_bin{k + 1}_pct", "%", f"skin with {channel} {span}"


def _texture() -> Iterator[_Row]:
    for d in GLCM_DISTANCES:
        for statistic in ("energy", "contrast", "entropy", "homogeneity", "correlation"):
            unit = "bits" if statistic == "entropy" else ""
            yield f"glcm_{statistic}_d{d}", unit, f"grey-level {statistic} at {d} px"
    for r in LBP_RADII:
        for k in range(9):
            yield f"lbp_r{r}_{k}_pct", "%", f"skin with an arc of {k} of 8 no darker at {r} px"
        yield f"lbp_r{r}_mixed_pct", "%", f"skin with a speckled pattern at {r} px"


def _mottle() -> Iterator[_Row]:
    channels = ("darkness", "redness", "saturation")
    for scale in MOTTLE_SCALES:
        for channel, p in itertools.product((*channels, "dullness"), MOTTLE_PERCENTILES):
            blotches = f"{scale} blotches of {'low' if p < 50 else 'high'} {channel}"
            yield f"mottle_{scale}_{channel}_p{p}", "", f"{blotches} (percentile {p})"
        for a, b in itertools.combinations(channels, 2):
            yield f"mottle_{scale}_{a}_with_{b}", "", f"how {a} goes with {b} in {scale} blotches"


def _defects() -> Iterator[_Row]:
    yield "defect_pct", "%", "skin covered by defects"
    yield "defect_largest_pct", "%", "skin covered by the largest defect"
    yield "defect_pale_pct", "%", "skin covered by pale defects, such as mould"
    yield "defect_count", "", "number of defects"
    yield "defect_length_ratio", "", "longest defect, in fruit widths"
    yield "defect_darkness", "", "mean darkness of the defects"
    yield "defect_mm2", "mm²", "area of the defects"
    yield "defect_largest_mm2", "mm²", "area of the largest defect"
    yield "defect_length_mm", "mm", "length of the longest defect"
    yield "decay_pct", "%", "skin covered by rot, mould or shrivel"
    yield "damage_pct", "%", "skin covered by bruises, cuts, punctures or splits"
    yield "blemish_pct", "%", "skin covered by scab, russet or scars"


def _look() -> Iterator[_Row]:
    yield "spoilage", "", "how spoilt the whole fruit looks to the skin network, in log-odds"
    for k in range(1, LOOK + 1):
        yield f"look_{k}", "", f"trait {k} of the whole fruit's look"


_GROUPS = {
    "size": _size,
    "shape": _shape,
    "colour": _colour,
    "texture": _texture,
    "mottle": _mottle,
    "defects": _defects,
    "look": _look,
}
GROUPS = tuple(_GROUPS)
TEXTURED = "texture", "mottle"
"""These groups are measured only for a model that uses them."""
FEATURES = tuple(
    Feature(name, group, unit, meaning)
    for group, rows in _GROUPS.items()
    for name, unit, meaning in rows()
)
INDEX = {feature.name: i for i, feature in enumerate(FEATURES)}


def needs_texture(names: Iterable[str]) -> bool:
    return any(FEATURES[INDEX[name]].group in TEXTURED for name in names)


def select(wanted: Iterable[str] | None, scaled: bool) -> list[Feature]:
    """The features that `wanted` names, singly or by group; all of them for None."""
    names = list(GROUPS if wanted is None else wanted)
    for name in names:
        if name not in GROUPS and name not in INDEX:
            close = difflib.get_close_matches(name, [*GROUPS, *INDEX], n=1)
            remedy = f"Did you mean {close[0]}?" if close else f"The groups: {', '.join(GROUPS)}."
            raise InputError(f"There is no feature or feature group {name!r}. {remedy}")
    chosen = [f for f in FEATURES if f.name in names or f.group in names]
    usable = [feature for feature in chosen if scaled or not feature.needs_scale]
    if not usable:
        raise InputError("None of these features can be measured without a scale. Give one.")
    return usable
