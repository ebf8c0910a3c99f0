"""The stem or calyx that the network found, and the fruit's size along and across its axis."""

import math
from typing import NamedTuple

from station.vision.compiled import Floats, kernel
from station.vision.features.shape import extent_along
from station.vision.finding.crop import Crop
from station.vision.pixels.sampling import CENTRE
from station.vision.skin.kinds import Kind

_LEAST_CELLS = 2.0  # of the network's, summed over their chances
_REACH_CELLS = 5  # about the likeliest cell: a third of the fruit's radius
# In radii from the middle. Tilted this little, an apple's outline is its equator to within 1%.
_END_ON = 0.4
_FROM_THE_SIDE = 0.6


class Pole(NamedTuple):
    """In the crop's pixels."""

    x: float
    y: float
    radius: float


class Axis(NamedTuple):
    end_on: bool = False
    """Whether the view looks down the fruit's axis, so that its outline is the equator."""
    along: float | None = None
    across: float | None = None
    """The outline's extents, in its own unit, if the axis lies across the view."""


def find_pole(chances: Floats, crop: Crop) -> Pole | None:
    """A view shows one pole at most."""
    x, y, cells = _densest(chances[Kind.END])
    if cells < _LEAST_CELLS:
        return None
    across, down = crop.grid.width / chances.shape[2], crop.grid.height / chances.shape[1]
    return Pole(x * across - CENTRE, y * down - CENTRE, math.sqrt(cells * across * down / math.pi))


def axis_of(pole: Pole | None, crop: Crop, outline: Floats) -> Axis:
    if pole is None:
        return Axis()
    right, down = pole.x - crop.grid.width / 2, pole.y - crop.grid.height / 2
    offset = math.hypot(right, down)
    if offset < _FROM_THE_SIDE * crop.radius:
        return Axis(end_on=offset < _END_ON * crop.radius)
    right, down = right / offset, down / offset
    return Axis(False, extent_along(outline, right, down), extent_along(outline, -down, right))


@kernel
def _densest(chances: Floats) -> tuple[float, float, float]:
    """The centre and the sum of the chances near the highest."""
    height, width = chances.shape
    row = column = 0
    for i in range(height):
        for j in range(width):
            if chances[i, j] > chances[row, column]:
                row, column = i, j
    x = y = total = 0.0
    for i in range(max(row - _REACH_CELLS, 0), min(row + _REACH_CELLS + 1, height)):
        for j in range(max(column - _REACH_CELLS, 0), min(column + _REACH_CELLS + 1, width)):
            x, y = x + chances[i, j] * (j + CENTRE), y + chances[i, j] * (i + CENTRE)
            total += chances[i, j]
    return x / total, y / total, total if total > 0 else 0.0
