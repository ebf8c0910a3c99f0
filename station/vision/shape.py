"""Size and shape of an outline, in whatever unit the outline is in."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.compiled import Floats

_ANGLES = np.linspace(0, np.pi, 60, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@dataclass(frozen=True, slots=True)
class Shape:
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


def irregularity(moments: dict[str, float]) -> float:
    """0 for any ellipse, about 0.001 for an apple, and 0.05 for a square or half a disc."""
    spread = math.sqrt(max(moments["mu20"] * moments["mu02"] - moments["mu11"] ** 2, 0))
    return 4 * math.pi * spread / moments["m00"] ** 2 - 1 if moments["m00"] else math.inf


def measure_shape(outline: Floats) -> Shape:
    """Measure an (n, 2) polygon of non-zero area."""
    moments = cv2.moments(outline)
    area, perimeter = moments["m00"], cv2.arcLength(outline, closed=True)
    _, radius = cv2.minEnclosingCircle(outline)
    mean = (moments["mu20"] + moments["mu02"]) / 2
    stretch = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"])
    return Shape(
        area=area,
        perimeter=perimeter,
        widest=2 * radius,
        narrowest=float(np.ptp(outline @ _DIRECTIONS, axis=0).min()),
        roundness=area / (math.pi * radius**2),
        eccentricity=math.sqrt(min(2 * stretch / (mean + stretch), 1)),
        perimeter_ratio=perimeter / (2 * math.sqrt(math.pi * area)),
        solidity=area / cv2.contourArea(cv2.convexHull(outline)),
        score=min(max(1 - irregularity(moments) / (math.pi / 3 - 1), 0), 1),
    )
