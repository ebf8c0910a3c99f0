"""Whether the fruit has company: one that it touches, or one that may be the fruit meant."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2

from station.vision.compiled import Array
from station.vision.features.shape import irregularity, width_of
from station.vision.finding.blobs import at_edge, filled
from station.vision.pixels.sampling import Grid

# These were set by eye on `fresh-rotten` and on rendered pairs.
_ONE_BODY, _ONE_HULL = 0.01, 0.006  # an irregularity under these is a single fruit's
_FILLS_FRAME = 0.6  # so close a view has no room to show a waist
_BEYOND_FIRST = 1.1  # of the first disc's radius: the second's centre lies at least this far off
_LEAST_SECOND = 0.4  # of the first disc's radius
_WAIST = 0.85  # of the second disc's radius
_STEPS = 31  # from one disc to another, in the search for a waist
_LEAST_IN_DISCS = 0.45  # of the blob
_ANOTHER_FRUIT = 0.3  # of this one's area
_ONE_STROKE = 0.3  # of this one's radius: a gap so small does not keep a paddle off the other
_PLAINLY_NEARER = 0.5  # of the other's distance from the middle


class Disc(NamedTuple):
    x: int
    y: int
    radius: float


def is_touching(body: Array, outline: Array, blobs: list[Array], grid: Grid) -> bool:
    if _has_two_lobes(body, outline, grid):
        return True
    reach = _ONE_STROKE * width_of(outline) / 2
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
    if irregularity(body) < _ONE_BODY or irregularity(outline) < _ONE_HULL:
        return False
    if (area := cv2.contourArea(body)) > _FILLS_FRAME * grid.width * grid.height:
        return False
    discs = discs_in(body)
    return len(discs) > 1 and math.pi * sum(d.radius**2 for d in discs) > _LEAST_IN_DISCS * area


def discs_in(blob: Array) -> list[Disc]:
    """The largest disc that fits in each lobe of a blob. Lobes have a waist between them."""
    left, top, width, height = cv2.boundingRect(blob)
    padded = filled(blob, (left - 1, top - 1, left + width + 1, top + height + 1))
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)
    rest, discs = depth.copy(), list[Disc]()

    def waist(centre: Sequence[int], other: Disc) -> float:
        across, down = (other.x - centre[0]) / _STEPS, (other.y - centre[1]) / _STEPS
        on_the_way = (
            depth.item(round(centre[1] + i * down), round(centre[0] + i * across))
            for i in range(_STEPS + 1)
        )
        return float(min(on_the_way))

    while True:
        _, radius, _, centre = cv2.minMaxLoc(rest)
        if radius <= (_LEAST_SECOND * discs[0].radius if discs else 0):
            return [Disc(x + left - 1, y + top - 1, radius) for x, y, radius in discs]
        cv2.circle(rest, centre, round(_BEYOND_FIRST * radius), (0,), cv2.FILLED)
        if all(waist(centre, other) < _WAIST * radius for other in discs):
            discs.append(Disc(centre[0], centre[1], radius))
