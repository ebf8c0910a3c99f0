"""The fruit at the working resolution, which is all that colour, texture and defects see."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Bytes, Floats, kernel
from station.vision.features.shape import area_of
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
    return _crop(grid, unfiltered, outline)


@kernel
def _box_around(outline: Floats, step_px: float) -> Grid:
    left, right = float(outline[:, 0].min()), float(outline[:, 0].max())
    top, bottom = float(outline[:, 1].min()), float(outline[:, 1].max())
    # Sides are multiples of 8, so that three halvings stay centred on the fruit.
    width = -(-int((right - left) / step_px + 2 * MARGIN) // 8) * 8
    height = -(-int((bottom - top) / step_px + 2 * MARGIN) // 8) * 8
    x, y = (left + right - width * step_px) / 2, (top + bottom - height * step_px) / 2
    return Grid(x, y, step_px, width, height)


@kernel
def _crop(grid: Grid, unfiltered: Bytes, outline: Floats) -> Crop:
    rgb, polygon = median_filtered(unfiltered), on_grid(grid, outline)
    fruit = np.zeros((grid.height, grid.width), np.uint8)
    fill_polygon(polygon, fruit)
    skin, area = erode_dilate(fruit, _RIM, 0), area_of(polygon)
    radius = math.sqrt(area / math.pi)
    return Crop(grid, rgb, unfiltered, to_hsi(rgb), fruit, skin, _facing(fruit), area, radius)


@kernel
def _facing(fruit: Bytes) -> Floats:
    """On any ellipsoid, facing squared is in step with the product of a pixel's distances to
    the two ends of its row, and likewise of its column. The lesser also suits flat sides."""
    height, width = fruit.shape
    tops, bottoms = np.full(width, height, np.float32), np.zeros(width, np.float32)
    lefts, rights = np.zeros(height, np.float32), np.zeros(height, np.float32)
    for y in range(height):
        row, left, right = fruit[y], np.int32(width), np.int32(0)
        for x in range(width):
            inside = row[x] != 0
            tops[x] = min(tops[x], np.float32(y - CENTRE) if inside else np.float32(height))
            bottoms[x] = np.float32(y + CENTRE) if inside else bottoms[x]
        for x in range(width):
            left = min(left, np.int32(x) if row[x] else np.int32(width))
            right = max(right, np.int32(x) if row[x] else np.int32(0))
        lefts[y], rights[y] = left - CENTRE, right + CENTRE
    per_row = np.float32(4 / max((rights - lefts).max(), 1) ** 2)
    per_column = np.float32(4 / max((bottoms - tops).max(), 1) ** 2)
    facing, xs = np.empty((height, width), np.float32), np.arange(width).astype(np.float32)
    for y in range(height):
        row, out, at, first, last = fruit[y], facing[y], np.float32(y), lefts[y], rights[y]
        for x in range(width):
            along = (xs[x] - first) * (last - xs[x]) * per_row
            down = (at - tops[x]) * (bottoms[x] - at) * per_column
            out[x] = np.sqrt(max(min(along, down), np.float32(0))) * np.float32(row[x])
    return facing
