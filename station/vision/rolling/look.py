"""One view of a rolling fruit, with what it takes to lay that view on the fruit's surface.

The fruit is taken for a unit ball, stretched to its outline. A point on it is (x, y, z): to the
picture's right, down it, and towards the camera.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.measure import Inspection, Measurer, Outlined
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Grid
from station.vision.rolling.prints import Print, print_of
from station.vision.rolling.survey import Found
from station.vision.skin.colours import is_glare
from station.vision.skin.defects import Defects
from station.vision.skin.kinds import Kind
from station.vision.skin.poles import Pole
from station.vision.skin.shading import Shading
from station.vision.view import View

_COVERED = 0.5  # the chance that a cell is a leaf or a sticker


class Snip(NamedTuple):
    """The third of a Crop that the map needs. A line holds some hundreds of these at once."""

    grid: Grid
    area: float
    radius: float
    unfiltered: Bytes
    hues: Bytes
    """(1, height, width)."""
    facing: Floats
    """Empty unless the view has a defect."""


class Look(NamedTuple):
    view: View
    outline: Floats
    """In frame coordinates."""
    mm_per_px: float
    crop: Snip
    defects: Defects
    pole: Pole | None
    to_crop: Array
    """The 2x3 matrix from the ball's (x, y, 1) to the crop's pixels."""
    legible: Bytes
    """1 where the crop shows skin or a defect, and not glare, a leaf or a sticker."""
    print: Print

    @property
    def kinds(self) -> int:
        """How many there are, with those that the user taught."""
        return len(Kind) + len(self.view.own_kinds)


def look_at(measurer: Measurer, frame: Frame, fruit: Sequence[Found]) -> list[Look]:
    """Nothing in the result refers to the frame's buffer."""
    outlined = [Outlined(each.outline, float(each.cut), each.touching) for each in fruit]
    return [_look(each) for each in measurer.of_outlines(frame, outlined, enlarged=False)]


def _look(inspection: Inspection) -> Look:
    view, _, outline, skin = inspection
    assert skin and outline is not None
    crop, defects = skin.crop, skin.defects
    to_crop = _stretch(crop.grid.from_frame(outline))
    legible = _legible(crop, skin.shading, skin.chances, defects.mask)
    facing = crop.facing if defects.found else np.empty((0, 0), np.float32)
    snip = Snip(crop.grid, crop.area, crop.radius, crop.unfiltered, crop.hsi[:1].copy(), facing)
    measured = view, outline, skin.mm_per_px, snip, defects, skin.pole
    return Look(*measured, to_crop, legible, print_of(skin.shading, legible, to_crop))


def _stretch(outline: Floats) -> Array:
    """From the unit circle to the ellipse with the outline's moments, with no turn."""
    m = cv2.moments(outline)
    xx, xy, yy = (4 * m[name] / m["m00"] for name in ("mu20", "mu11", "mu02"))
    root = math.sqrt(max(xx * yy - xy * xy, 0))
    norm, x, y = math.sqrt(xx + yy + 2 * root), m["m10"] / m["m00"], m["m01"] / m["m00"]
    return np.array([[(xx + root) / norm, xy / norm, x], [xy / norm, (yy + root) / norm, y]])


@kernel
def _legible(crop: Crop, shading: Shading, chances: Floats, defects: Bytes) -> Bytes:
    legible, (height, width) = np.empty(defects.shape, np.uint8), defects.shape
    clear, cells, last = np.empty(width, np.uint8), chances.shape[1], -1
    for y in range(height):
        row = y * cells // height
        for cell in range(cells * (row != last)):
            is_clear = chances[Kind.OTHER.value, row, cell] < _COVERED
            for x in range(-(-cell * width // cells), -(-(cell + 1) * width // cells)):
                clear[x] = is_clear
        darkness, coloured, last = shading.darkness[y], shading.coloured[y], row
        out, skin, marked = legible[y], crop.skin[y], defects[y]
        for x in range(width):
            out[x] = skin[x] & (clear[x] & ~is_glare(darkness[x], coloured[x]) | (marked[x] > 0))
    return legible
