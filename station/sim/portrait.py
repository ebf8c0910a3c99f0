"""One fruit on its own square of pixels: its colours, its outline and what each pixel is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from station.sim.ends import end_depth, paint_end
from station.sim.fruit import DEFECT_OF, Fruit, Spot
from station.sim.paint import ramp, to_picture
from station.sim.shapes import Patch, patch, radius
from station.sim.skin import Surface, light_on, sheen_on, skin_of
from station.sim.spots import look_of
from station.vision.compiled import Array

# Patterns are worked out at these sizes at most, and enlarged. Edges are still cut at full size.
_SKIN_PX, _SPOT_PX = 384, 192
_MARGIN = 1.01  # enlarging is not exact in the outermost pixels
_RELIEF_CONTRAST = 0.022
_SHEEN_ON_SPOTS = {"bruise": 0.8, "rot": 0.6}  # the rest are dry and dull
SPOT_MARGIN = 1.25  # room for a soft edge


class Label(IntEnum):
    NOT_FRUIT = 0
    SOUND = 1
    END = 2
    DECAY = 3
    DAMAGE = 4
    BLEMISH = 5


@dataclass(frozen=True, slots=True)
class Portrait:
    fruit: Fruit
    radius_px: float
    left: int
    top: int
    xs: Array
    ys: Array
    """The middles of its columns and rows, in radii from the fruit's middle."""

    @classmethod
    def of(cls, fruit: Fruit, x_px: float, y_px: float, mm_per_px: float) -> Portrait:
        radius_px = float(fruit.diameter_mm / 2 / mm_per_px)
        reach = math.ceil(radius_px * (_MARGIN + fruit.lumpiness)) + 2
        left, top = round(x_px) - reach, round(y_px) - reach
        xs, ys = (
            ((np.arange(2 * reach) + start + 0.5 - middle) / radius_px).astype(np.float32)
            for start, middle in ((left, x_px), (top, y_px))
        )
        return cls(fruit, radius_px, left, top, xs, ys)

    def cover(self) -> Array:
        """How much of each pixel is fruit, from 0 to 1."""
        outwards = radius(self.fruit, *_points(self.xs, self.ys, _SKIN_PX))
        return _clipped(self._enlarged((1 - outwards) * self.radius_px + 0.5))

    def colours(self, exposure: float) -> Array:
        """RGB bytes, which go on past the outline."""
        fruit, rng = self.fruit, np.random.default_rng(self.fruit.seed)
        surface = Surface.of(fruit, *_points(self.xs, self.ys, _SKIN_PX))
        skin = skin_of(fruit, surface, rng)
        light = light_on(surface) * (1 + _RELIEF_CONTRAST * skin.relief) * float(exposure)
        sheen = sheen_on(fruit, surface, skin.relief, rng) * float(exposure)
        if fruit.pole:
            paint_end(fruit, surface, skin.colour, rng)
            sheen *= ramp(end_depth(fruit, surface), 0.05, -0.15)
        picture = self._enlarged(to_picture(skin.colour * light + sheen))
        for spot, box, shape in self._patches():
            *under, lit, shine = (self._part(p, box, shape) for p in (*skin.colour, light, sheen))
            look = look_of(spot.kind, shape, np.array(under), rng)
            painted = to_picture(look.colour * lit + shine * _SHEEN_ON_SPOTS.get(spot.kind, 0.1))
            size = picture[box].shape[1::-1]
            fade = max(look.softness, 1 / self.radius_px)
            cover = _clipped(cv2.resize(shape.depth / fade + 0.5, size))
            if isinstance(look.opacity, np.ndarray):
                cover *= cv2.resize(look.opacity, size)
            blend(picture[box], cv2.resize(painted, size), cover)
        return picture

    def labels(self) -> Array:
        """A `Label` for each pixel, which go on past the outline."""
        labels = np.full((len(self.ys), len(self.xs)), Label.SOUND, np.uint8)
        if self.fruit.pole:
            surface = Surface.of(self.fruit, *_points(self.xs, self.ys, _SKIN_PX))
            labels[self._enlarged(end_depth(self.fruit, surface)) > 0] = Label.END
        for spot, box, shape in self._patches():
            inside = cv2.resize(shape.depth, labels[box].shape[::-1]) > 0
            labels[box][inside] = Label[DEFECT_OF[spot.kind].upper()]
        return labels

    def _patches(self) -> Iterator[tuple[Spot, tuple[slice, slice], Patch]]:
        fruit = self.fruit
        for number, spot in enumerate(fruit.spots):
            if spot.diameter_mm <= 0:
                continue
            reach = SPOT_MARGIN * fruit.spread(spot) * spot.diameter_mm / fruit.diameter_mm
            reach += 1 / self.radius_px
            rows, columns = (
                slice(*np.searchsorted(axis, 2 * mm / fruit.diameter_mm + np.r_[-reach, reach]))
                for axis, mm in ((self.ys, spot.y_mm), (self.xs, spot.x_mm))
            )
            if rows.stop > rows.start and columns.stop > columns.start:
                points = _points(self.xs[columns], self.ys[rows], _SPOT_PX)
                rng = np.random.default_rng((fruit.seed, number + 1))
                yield spot, (rows, columns), patch(fruit, spot, *points, rng)

    def _enlarged(self, plane: Array) -> Array:
        return cv2.resize(plane, (len(self.xs), len(self.ys)))

    def _part(self, plane: Array, box: tuple[slice, slice], shape: Patch) -> Array:
        """What lies under a spot, of a plane that spans the whole portrait."""
        scale = len(plane) / len(self.ys)
        rows, columns = (slice(int(s.start * scale), math.ceil(s.stop * scale)) for s in box)
        return cv2.resize(plane[rows, columns], shape.depth.shape[::-1])


def blend(under: Array, over: Array, cover: Array) -> None:
    under[:] = cv2.blendLinear(over, under, cover, 1 - cover)


def _clipped(cover: Array) -> Array:
    cv2.threshold(cover, 1, 1, cv2.THRESH_TRUNC, cover)
    cv2.threshold(cover, 0, 0, cv2.THRESH_TOZERO, cover)
    return cover


def _points(xs: Array, ys: Array, most: int) -> tuple[Array, Array]:
    """A grid over these columns and rows, of no more than `most` a side."""
    across, down = (cv2.resize(axis[None], (min(len(axis), most), 1))[0] for axis in (xs, ys))
    columns, rows = np.meshgrid(across, down)
    return columns, rows
