"""The fruit at the working resolution, which is all that colour, texture and defects see."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.frame import Frame
from station.vision.hsi import to_hsi
from station.vision.optics import Optics
from station.vision.sampling import Grid, median_filtered, sample

MARGIN = 4  # pixels around the outline, so that no loop over the skin needs a bounds check
_RIM = 2.0  # pixels inside the outline that may be mixed with belt


@dataclass(frozen=True, slots=True)
class Crop:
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
    radius: float
    """In pixels, of a disc with the fruit's area."""

    @property
    def area(self) -> float:
        return math.pi * self.radius**2


def crop_fruit(frame: Frame, outline: Floats, step_px: float, optics: Optics | None = None) -> Crop:
    """Bin the box around `outline` so that each pixel spans `step_px` of the frame."""
    (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    # Sides are multiples of 8, so that three halvings stay centred on the fruit.
    width, height = (
        -(-int(span / step_px + 2 * MARGIN) // 8) * 8 for span in (right - left, bottom - top)
    )
    x, y = (left + right - width * step_px) / 2, (top + bottom - height * step_px) / 2
    grid = Grid(x, y, step_px, width, height)
    unfiltered = sample(frame, grid, max_rows=4)
    if optics:
        optics.even_out(unfiltered, grid, frame)
    rgb = median_filtered(unfiltered)

    polygon = grid.from_frame(outline)
    fruit = np.zeros((height, width), np.uint8)
    fill_polygon(polygon, fruit)
    depth = cv2.distanceTransform(fruit, cv2.DIST_L2, cv2.DIST_MASK_3)
    skin = np.empty_like(fruit)
    facing = _facing(depth, float(depth.max()), skin)
    radius = math.sqrt(cv2.contourArea(polygon) / math.pi)
    return Crop(grid, rgb, unfiltered, to_hsi(rgb), fruit, skin, facing, radius)


@kernel
def fill_polygon(polygon: Floats, mask: Bytes) -> None:
    """Set the pixels whose centres are inside. cv2.fillPoly would add those on the line too."""
    height, width = mask.shape
    crossings = np.empty((height, len(polygon)), np.int16)
    counts = np.zeros(height, np.int64)
    for i in range(len(polygon)):
        x0, y0, x1, y1 = polygon[i - 1, 0], polygon[i - 1, 1], polygon[i, 0], polygon[i, 1]
        for y in range(max(math.ceil(min(y0, y1)), 0), min(math.ceil(max(y0, y1)), height)):
            x = min(max(math.ceil(x0 + (x1 - x0) * (y - y0) / (y1 - y0)), 0), width)
            at = counts[y]
            while at and crossings[y, at - 1] > x:
                crossings[y, at] = crossings[y, at - 1]
                at -= 1
            crossings[y, at] = x
            counts[y] += 1
    for y in range(height):
        for at in range(1, counts[y], 2):
            mask[y, crossings[y, at - 1] : crossings[y, at]] = 1


@kernel
def _facing(depth: Array, deepest: float, skin: Bytes) -> Floats:
    facing = np.empty(depth.shape, np.float32)
    depths, facings, skins = depth.ravel(), facing.ravel(), skin.ravel()
    per_px, rim = np.float32(1 / max(deepest, 1)), np.float32(min(_RIM, deepest / 2))
    for i in range(len(depths)):
        inward = depths[i] * per_px
        facings[i] = np.sqrt(inward * (np.float32(2) - inward))
        skins[i] = depths[i] > rim
    return facing
