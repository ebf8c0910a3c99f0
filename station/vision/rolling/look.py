"""One view of a rolling fruit, with what it takes to lay that view on the fruit's surface.

The fruit is taken for a unit ball, stretched to its outline. A point on it is (x, y, z): to the
picture's right, down it, and towards the camera.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found
from station.vision.rolling.turning import Print, print_of
from station.vision.skin.colours import is_glare
from station.vision.skin.defects import Defects
from station.vision.skin.kinds import Kind
from station.vision.skin.poles import Pole
from station.vision.skin.shading import Shading
from station.vision.view import View

_COVERED = 0.5  # the chance that a cell is a leaf or a sticker


class Look(NamedTuple):
    view: View
    outline: Floats
    """In frame coordinates."""
    mm_per_px: float
    crop: Crop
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

    def on_ball(self, pixels: Array) -> Array:
        """(n, 2) places in the crop, as (n, 3) points."""
        flat = (pixels - self.to_crop[:, 2]) @ np.linalg.inv(self.to_crop[:, :2]).T
        outward = np.linalg.norm(flat, axis=1, keepdims=True)
        return np.hstack([flat / np.maximum(outward, 1), np.sqrt(np.maximum(1 - outward**2, 0))])


def look_at(measurer: Measurer, frame: Frame, found: Found) -> Look:
    """Nothing in the result refers to the frame's buffer."""
    view, _, _, skin = measurer.of_outline(frame, found.outline, float(found.cut), found.touching)
    assert skin
    to_crop = _stretch(skin.crop.grid.from_frame(found.outline))
    legible = _legible(skin.crop, skin.shading, skin.chances, skin.defects.mask)
    measured = view, found.outline, skin.mm_per_px, skin.crop, skin.defects, skin.pole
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
    legible, (height, width), cells = np.empty_like(defects), defects.shape, chances.shape[1]
    columns = np.arange(width) * cells // width
    for y in range(height):
        covered = chances[Kind.OTHER.value, y * cells // height]
        for x in range(width):
            glare = is_glare(shading.darkness[y, x], shading.coloured[y, x])
            clear = (not glare) & (covered[columns[x]] < _COVERED)
            legible[y, x] = crop.skin[y, x] & (clear | (defects[y, x] > 0))
    return legible
