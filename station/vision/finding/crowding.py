"""Whether the fruit has company: one that it touches, or one that may be the fruit meant."""

import math

import cv2
import numpy as np

from station.vision.compiled import Array
from station.vision.features.shape import irregularity
from station.vision.finding.blobs import at_edge
from station.vision.pixels.sampling import Grid

# These were set by eye on `fresh-rotten` and on rendered pairs.
_ONE_BODY, _ONE_HULL = 0.01, 0.006  # an irregularity under these is a single fruit's
_FILLS_FRAME = 0.6  # so close a view has no room to show a waist
_BEYOND_FIRST = 1.1  # of the first disc's radius: the second's centre lies at least this far off
_LEAST_SECOND = 0.4  # of the first disc's radius
_WAIST = 0.85  # of the second disc's radius
_LEAST_IN_DISCS = 0.45  # of the blob
_ANOTHER_FRUIT = 0.3  # of this one's area
_ONE_STROKE = 0.3  # of this one's radius: a gap so small does not keep a paddle off the other
_PLAINLY_NEARER = 0.5  # of the other's distance from the middle


def is_touching(body: Array, outline: Array, blobs: list[Array], grid: Grid) -> bool:
    if _has_two_lobes(body, outline, grid):
        return True
    reach = _ONE_STROKE * math.sqrt(cv2.contourArea(outline) / math.pi)
    return any(
        cv2.pointPolygonTest(outline, point, True) > -reach
        for other in _others(outline, blobs)
        for point in other[:, 0].astype(float).tolist()
    )


def has_rival(outline: Array, blobs: list[Array], grid: Grid) -> bool:
    """Whether another whole fruit lies nearly as close to the middle of the view."""

    def off_centre(contour: Array) -> float:
        return math.dist(cv2.minEnclosingCircle(contour)[0], (grid.width / 2, grid.height / 2))

    return any(
        not at_edge(other, grid) and off_centre(outline) > _PLAINLY_NEARER * off_centre(other)
        for other in _others(outline, blobs)
    )


def _others(outline: Array, blobs: list[Array]) -> list[Array]:
    if len(blobs) == 1:
        return []
    least = _ANOTHER_FRUIT * cv2.contourArea(outline)
    return [
        blob
        for blob in blobs
        if cv2.contourArea(blob) > least
        and cv2.pointPolygonTest(outline, cv2.minEnclosingCircle(blob)[0], False) < 0
    ]


def _has_two_lobes(body: Array, outline: Array, grid: Grid) -> bool:
    """Whether two discs fit in the blob with a waist between them."""
    if irregularity(body) < _ONE_BODY or irregularity(outline) < _ONE_HULL:
        return False
    if (area := cv2.contourArea(body)) > _FILLS_FRAME * grid.width * grid.height:
        return False
    padded = np.zeros((grid.height + 2, grid.width + 2), np.uint8)
    cv2.fillPoly(padded, [body], (1,), offset=(1, 1))
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)
    _, radius, _, centre = cv2.minMaxLoc(depth)
    rest = cv2.circle(depth.copy(), centre, round(_BEYOND_FIRST * radius), (0,), cv2.FILLED)
    _, other_radius, _, other_centre = cv2.minMaxLoc(rest)
    xs, ys = np.linspace(centre, other_centre, 32).round().astype(int).T
    return (
        other_radius > _LEAST_SECOND * radius
        and float(depth[ys, xs].min()) < _WAIST * other_radius
        and math.pi * (radius**2 + other_radius**2) > _LEAST_IN_DISCS * area
    )
