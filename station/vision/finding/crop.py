"""The fruit at the working resolution, which is all that colour, texture and defects see."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Bytes, Floats, inlined, kernel
from station.vision.features.shape import area_of, span_along
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.hsi import to_hsi
from station.vision.pixels.masks import erode_dilate, fill_polygon
from station.vision.pixels.median import median_filtered
from station.vision.pixels.sampling import CENTRE, Grid, on_grid, sample

MARGIN = 4  # pixels around the outline, so that no loop over the skin needs a bounds check
_RIM = 2  # pixels inside the outline that may be mixed with belt


class Crop(NamedTuple):
    grid: Grid
    rgb: Bytes
    """(3, height, width), median filtered."""
    unfiltered: Bytes
    """The same before the filter, which rounds off the smallest spots."""
    hsi: Bytes
    fruit: Bytes
    """1 inside the outline."""
    skin: Bytes
    """1 inside the outline and clear of its rim."""
    facing: Floats
    """The cosine between the skin's normal and the line of sight, were the fruit round."""
    area: float
    radius: float
    """In pixels, of a disc with the fruit's area."""


def crop_fruit(frame: Frame, outline: Floats, step_px: float, optics: Optics | None = None) -> Crop:
    """Bin the box around `outline` so that each pixel spans `step_px` of the frame."""
    grid = _box_around(outline, step_px)
    unfiltered = sample(frame, grid)
    if optics:
        optics.even_out(unfiltered, grid, frame)
    return crop_of(grid, unfiltered, outline)


@kernel
def _box_around(outline: Floats, step_px: float) -> Grid:
    (left, right), (top, bottom) = span_along(outline, 1.0, 0.0), span_along(outline, 0.0, 1.0)
    # Sides are multiples of 8, so that three halvings stay centred on the fruit.
    width = -(-int((right - left) / step_px + 2 * MARGIN) // 8) * 8
    height = -(-int((bottom - top) / step_px + 2 * MARGIN) // 8) * 8
    x, y = (left + right - width * step_px) / 2, (top + bottom - height * step_px) / 2
    return Grid(x, y, step_px, width, height)


@kernel
def crop_of(grid: Grid, unfiltered: Bytes, outline: Floats) -> Crop:
    rgb, polygon = median_filtered(unfiltered), on_grid(grid, outline)
    fruit = np.zeros((grid.height, grid.width), np.uint8)
    fill_polygon(polygon, fruit)
    # Given plain constants, numba would compile the function again for those very values.
    skin = erode_dilate(fruit, int(np.int64(_RIM)), int(np.int64(0)))
    area = area_of(polygon)
    radius = math.sqrt(area / math.pi)
    return Crop(grid, rgb, unfiltered, to_hsi(rgb), fruit, skin, _facing(fruit), area, radius)


@inlined
def _facing(fruit: Bytes) -> Floats:
    """On any ellipsoid, facing squared is in step with the product of a pixel's distances to
    the two ends of its row, and likewise of its column. The lesser also suits flat sides."""
    height, width = fruit.shape
    by_column, by_row = np.zeros((2, width), np.float32), np.zeros((2, height), np.float32)
    tops, bottoms, lefts, rights = by_column[0], by_column[1], by_row[0], by_row[1]
    for y in range(height):
        row, left, right = fruit[y], np.int32(width), np.int32(0)
        for x in range(width):
            tops[x] = tops[x] if bottoms[x] else np.float32(y - CENTRE)
            bottoms[x] = np.float32(y + CENTRE) if row[x] else bottoms[x]
        for x in range(width):
            left = min(left, np.int32(x) if row[x] else np.int32(width))
            right = max(right, np.int32(x) if row[x] else np.int32(0))
        lefts[y], rights[y] = left - CENTRE, right + CENTRE
    per_row, per_column = _per_chord(lefts, rights), _per_chord(tops, bottoms)
    facing = np.empty((height, width), np.float32)
    for y in range(height):
        row, out, at, first, last = fruit[y], facing[y], np.float32(y), lefts[y], rights[y]
        for x in range(width):
            column = np.float32(np.int32(x))
            along = (column - first) * (last - column) * per_row
            down = (at - tops[x]) * (bottoms[x] - at) * per_column
            out[x] = np.sqrt(max(min(along, down), np.float32(0))) * np.float32(row[x])
    return facing


@inlined
def _per_chord(starts: Floats, ends: Floats) -> np.float32:
    """One over the square of half the longest."""
    longest = np.float32(1)
    for i in range(len(starts)):
        longest = max(longest, ends[i] - starts[i])
    return np.float32(4) / (longest * longest)
