"""The whole skin of an imaginary fruit, for one that turns.

Rows are evenly spaced along the axis that it rolls about, and columns go once round it. So every
cell has the same area. Each of the fruit's two sides is spread over one half of the skin by a map
that keeps areas, so its true figures are the same on rollers as on a belt.
"""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from station.sim.ends import end_depth, paint_end
from station.sim.fruit import DEFECT_OF, Fruit, Spot
from station.sim.orchard import Sides
from station.sim.paint import blotches, dots, to_picture
from station.sim.portrait import SPOT_MARGIN, Label
from station.sim.shapes import patch, turned
from station.sim.skin import Surface, skin_of
from station.sim.spots import look_of
from station.vision.compiled import Array, Bytes

ROWS, COLUMNS = 160, 448  # about half a millimetre of an apple each way
_MOST_TILT = math.radians(35)  # rollers turn a fruit's stem roughly into line with their axis
_PATTERN_SCALE = 1.5  # which makes the skin's pattern about as fine as on a still fruit
_LENTICEL, _MOTTLE = 0.16, 0.01  # as shares of the skin's brightness
_FAR = 9.0  # in radii: beyond anything that is painted


@functools.cache
def _points() -> tuple[Array, Array, Array]:
    """Each cell's place on a unit ball: along the chain, along the axis, and towards the camera."""
    heights = (np.arange(ROWS, dtype=np.float32)[:, None] + 0.5) * (2 / ROWS) - 1
    bearings = (np.arange(COLUMNS, dtype=np.float32) + 0.5) * (2 * math.pi / COLUMNS)
    ring = np.sqrt(1 - heights**2)
    return ring * np.sin(bearings), heights.repeat(COLUMNS, axis=1), ring * np.cos(bearings)


class Peel(NamedTuple):
    rgb: Bytes
    """(ROWS, COLUMNS, 3), evenly lit."""
    labels: Bytes


def peel_of(sides: Sides) -> Peel:
    fruit, (x, y, z) = sides[0], _points()
    rng = np.random.default_rng(fruit.seed)
    # The ends lie between the two sides, where there are no spots.
    outwards, up = turned(x, y, rng.uniform(-_MOST_TILT, _MOST_TILT))
    spread = _PATTERN_SCALE / (1 + np.abs(up))
    about_stem = Surface(outwards, z, up, outwards * spread, z * spread, (0, 0, 1))
    coat = skin_of(fruit, about_stem, rng).colour
    # The camera over rollers sees too coarsely for most lenticels, but the largest still show.
    us, vs = about_stem.us, about_stem.vs + np.sign(up)
    coat *= 1 - _LENTICEL * dots(us, vs, 5, rng) + _MOTTLE * blotches(us, vs, 7, rng)
    labels = np.full((ROWS, COLUMNS), Label.SOUND, np.uint8)
    for stem in (True, False):
        this_half = replace(about_stem, xs=np.where((up > 0) == stem, outwards, _FAR))
        paint_end(replace(fruit, stem=stem), this_half, coat, rng)
        labels[end_depth(replace(fruit, stem=stem), this_half) > 0] = Label.END
    for side, facing in zip(sides, (z, -z), strict=True):
        xs, ys = _on_side(side, x, y, facing)
        for spot in side.spots:
            _paint_spot(coat, labels, side, spot, xs, ys, rng)
    return Peel(to_picture(coat), labels)


def _on_side(side: Fruit, x: Array, y: Array, facing: Array) -> tuple[Array, Array]:
    """Lambert's map, from the half that faces one way onto that side's outline."""
    scale = 1 / np.sqrt(np.maximum(1 + facing, 1e-6))
    xs, ys = turned(x * scale, y * scale * side.aspect, -side.angle)
    return np.where(facing > -0.9, xs, _FAR), ys


def _paint_spot(
    coat: Array,
    labels: Bytes,
    side: Fruit,
    spot: Spot,
    xs: Array,
    ys: Array,
    rng: np.random.Generator,
) -> None:
    x, y = 2 * spot.x_mm / side.diameter_mm, 2 * spot.y_mm / side.diameter_mm
    cell = 2 / ROWS
    reach = SPOT_MARGIN * side.spread(spot) * spot.diameter_mm / side.diameter_mm + cell
    near = (xs - x) ** 2 + (ys - y) ** 2 < reach**2
    if not near.any():
        return
    rows, columns = np.ix_(near.any(axis=1), near.any(axis=0))
    shape = patch(side, spot, xs[rows, columns], ys[rows, columns], rng)
    under = coat[:, rows, columns]
    look = look_of(spot.kind, shape, under, rng)
    cover = (shape.depth / max(look.softness, cell / 2) + 0.5).clip(0, 1) * look.opacity
    coat[:, rows, columns] = under + (look.colour - under) * cover
    kind = Label[DEFECT_OF[spot.kind].upper()]
    labels[rows, columns] = np.where(shape.depth > 0, kind, labels[rows, columns])
