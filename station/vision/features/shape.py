"""Size and shape of an outline, in whatever unit the outline is in."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Floats, inlined, kernel

_ANGLES = np.linspace(0, np.pi, 64, endpoint=False)
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)


class Shape(NamedTuple):
    area: float
    perimeter: float
    widest: float
    """The diameter of the enclosing circle."""
    narrowest: float
    roundness: float
    eccentricity: float
    perimeter_ratio: float
    solidity: float
    score: float
    """1 for any ellipse, and 0 for an outline as unlike one as a square is."""


@kernel
def irregularity(contour: Array) -> float:
    """0 for any ellipse, about 0.001 for an apple, and 0.05 for a square or half a disc."""
    return _ellipse(contour.reshape((len(contour), 2)))[3]


@inlined
def area_of(polygon: Array) -> float:
    return _ellipse(polygon)[0]


def width_of(outline: Array) -> float:
    """Of a disc with its area."""
    return 2 * math.sqrt(cv2.contourArea(outline) / math.pi)


@kernel
def middle_of(outline: Floats) -> tuple[float, float]:
    """The mean of its points."""
    x = y = 0.0
    for i in range(len(outline)):
        x, y = x + outline[i, 0], y + outline[i, 1]
    return x / len(outline), y / len(outline)


def measure_shape(outline: Floats) -> Shape:
    """Measure an (n, 2) polygon of non-zero area."""
    return _shape(
        outline, cv2.minEnclosingCircle(outline)[1], cv2.contourArea(cv2.convexHull(outline))
    )


@kernel
def _shape(outline: Floats, radius: float, hull_area: float) -> Shape:
    area, perimeter, eccentricity, misfit = _ellipse(outline)
    return Shape(
        area=area,
        perimeter=perimeter,
        widest=2 * radius,
        narrowest=_least_width(outline),
        roundness=area / (math.pi * radius**2),
        eccentricity=eccentricity,
        perimeter_ratio=perimeter / (2 * math.sqrt(math.pi * area)),
        solidity=area / hull_area,
        score=min(max(1 - misfit / (math.pi / 3 - 1), 0), 1),
    )


@inlined
def _ellipse(polygon: Array) -> tuple[float, float, float, float]:
    """Area, perimeter, eccentricity and irregularity, from the moments by Green's theorem."""
    area = perimeter = sx = sy = xx = xy = yy = 0.0
    for i in range(len(polygon)):
        x0, y0 = np.float64(polygon[i - 1, 0]), np.float64(polygon[i - 1, 1])
        x1, y1 = np.float64(polygon[i, 0]), np.float64(polygon[i, 1])
        cross = x0 * y1 - x1 * y0
        area, perimeter = area + cross / 2, perimeter + math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        sx, sy = sx + cross * (x0 + x1) / 6, sy + cross * (y0 + y1) / 6
        xx += cross * (x0 * x0 + x0 * x1 + x1 * x1) / 12
        yy += cross * (y0 * y0 + y0 * y1 + y1 * y1) / 12
        xy += cross * (2 * x0 * y0 + x0 * y1 + x1 * y0 + 2 * x1 * y1) / 24
    if not area:
        return 0.0, perimeter, 1.0, math.inf
    x, y = sx / area, sy / area
    xx, xy, yy = xx / area - x * x, xy / area - x * y, yy / area - y * y
    mean, stretch = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    eccentricity = math.sqrt(min(2 * stretch / (mean + stretch), 1))
    return (
        abs(area),
        perimeter,
        eccentricity,
        4 * math.pi * math.sqrt(max(xx * yy - xy * xy, 0)) / abs(area) - 1,
    )


@inlined
def _least_width(polygon: Floats) -> float:
    least = math.inf
    for k in range(len(_ANGLES)):
        least = min(least, extent_along(polygon, _COSINES[k], _SINES[k]))
    return least


@kernel
def extent_along(polygon: Floats, cosine: float, sine: float) -> float:
    least, most = span_along(polygon, cosine, sine)
    return most - least


@inlined
def span_along(polygon: Floats, cosine: float, sine: float) -> tuple[float, float]:
    least, most = math.inf, -math.inf
    for i in range(len(polygon)):
        along = polygon[i, 0] * cosine + polygon[i, 1] * sine
        least, most = (along if along < least else least), (along if along > most else most)
    return least, most
