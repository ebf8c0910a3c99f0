"""A fruit's size across and along its stem's axis, from all its views."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from station.vision.compiled import Array
from station.vision.features.shape import extent_along
from station.vision.rolling.globe import on_globe
from station.vision.rolling.look import Look

_ON_THE_AXIS = math.cos(math.radians(25))
_LEAST_POLES = 2
# Cosines between the axis and the line of sight.
_END_ON, _SIDE_ON = 0.9, 0.35
_NEARLY_WIDEST, _LOW = 0.8, 0.25  # quantiles, which one bad outline cannot move


def stem_axis(looks: Sequence[Look], poses: Array) -> Array | None:
    """On the globe: the line on which most views put the stem or the calyx."""
    poles = np.array(
        [
            on_globe(look.pole.x, look.pole.y, look.to_crop, pose)
            for look, pose in zip(looks, poses, strict=True)
            if look.pole
        ]
    ).reshape(-1, 3)
    cosines = poles @ poles.T
    agreeing = np.sign(cosines) * (np.abs(cosines) > _ON_THE_AXIS)
    counts = np.count_nonzero(agreeing, axis=1)
    if counts.max(initial=0) < _LEAST_POLES:
        return None
    axis = agreeing[counts.argmax()] @ poles
    return np.asarray(axis / np.linalg.norm(axis))


def equator_and_height_mm(
    looks: Sequence[Look], poses: Array, axis: Array | None
) -> tuple[float | None, float | None]:
    """The equator's greatest width, which is what the standards mean by diameter."""
    equators, heights = [], []
    for look, pose in zip(looks, poses, strict=True):
        widest_mm, outline = look.view.value("widest_mm"), look.outline
        if widest_mm is None:
            continue
        x, y, z = (0, 0, 1) if axis is None else (pose @ axis).tolist()
        if abs(z) > _END_ON:
            equators.append(widest_mm)
            continue
        # However the axis is tilted, the outline's width across it is one of the equator's.
        x, y = x / math.hypot(x, y), y / math.hypot(x, y)
        equators.append(extent_along(outline, -y, x) * look.mm_per_px)
        if abs(z) < _SIDE_ON:
            heights.append(extent_along(outline, x, y) * look.mm_per_px)
    if not equators:
        return None, None
    # With no axis, most views are tilted, and a tilt only widens an outline.
    equator = float(np.quantile(equators, _LOW if axis is None else _NEARLY_WIDEST))
    return equator, statistics.median(heights) if heights else None
