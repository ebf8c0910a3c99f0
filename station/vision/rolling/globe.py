"""A fruit's surface, in cells of latitude and longitude."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.rolling.look import Look

ROWS = 60
"""There are twice as many columns. A cell spans 3 degrees, which is 2 mm of an apple."""
CELLS = 2 * ROWS * ROWS
# Nearer the outline, a spot of 3 mm is under a millimetre wide. So one view shows 30% of the skin,
# and a whole turn 92%.
LEAST_FACING = 0.4
BAND = math.sqrt(1 - LEAST_FACING**2)


@functools.cache
def points(rows: int = ROWS) -> Floats:
    """(3, cells): the middle of each."""
    angles = (np.arange(2 * rows) + 1 / 2) * np.pi / rows
    latitude, longitude = np.meshgrid(angles[:rows] - np.pi / 2, angles - np.pi, indexing="ij")
    ring = np.cos(latitude)
    xyz = ring * np.sin(longitude), np.sin(latitude), ring * np.cos(longitude)
    return np.array(xyz, np.float32).reshape(3, -1)


SHARES = np.hypot(points()[0], points()[2]) / np.hypot(points()[0], points()[2]).sum()
"""Of the whole surface, for each cell."""


def cells_of(on_globe: Array) -> Array:
    """For (n, 3) points."""
    x, y, z = on_globe.T
    row = (np.arcsin(y.clip(-1, 1)) / np.pi + 1 / 2) * ROWS
    column = (np.arctan2(x, z) / np.pi + 1) * ROWS
    return np.asarray(
        row.astype(int).clip(0, ROWS - 1) * 2 * ROWS + column.astype(int) % (2 * ROWS)
    )


def facings(looks: Sequence[Look], poses: Array, rows: int = ROWS) -> tuple[Floats, Array]:
    """(views, cells): how squarely each view shows each cell, or 0; and at which crop pixel."""
    shape = len(looks), 2 * rows * rows
    facing, pixels = np.empty(shape, np.float32), np.empty(shape, np.int32)
    for i, look in enumerate(looks):
        _project(points(rows), poses[i], look.to_crop, look.legible, facing[i], pixels[i])
    return facing, pixels


def best_of(planes: Sequence[Bytes], facing: Floats, pixels: Array) -> Bytes:
    """Each cell's value in the crop plane of the view that shows it best, or 0 if none does."""
    values, best = np.zeros(facing.shape[1], np.uint8), np.zeros(facing.shape[1], np.float32)
    for i, plane in enumerate(planes):
        _keep_better(plane.ravel(), facing[i], pixels[i], best, values)
    return values


@kernel
def _project(
    cells: Floats, pose: Array, to_crop: Array, legible: Bytes, facing: Floats, pixels: Array
) -> None:
    (height, width), m = legible.shape, pose.astype(np.float32)
    for axis in range(2):
        m[axis] = to_crop[axis, 0] * pose[0] + to_crop[axis, 1] * pose[1]
    left, top = np.float32(to_crop[0, 2] + 1 / 2), np.float32(to_crop[1, 2] + 1 / 2)
    xs, ys, zs, flat = cells[0], cells[1], cells[2], legible.ravel()
    for i in range(len(facing)):
        x = np.int32(m[0, 0] * xs[i] + m[0, 1] * ys[i] + m[0, 2] * zs[i] + left)
        y = np.int32(m[1, 0] * xs[i] + m[1, 1] * ys[i] + m[1, 2] * zs[i] + top)
        pixels[i] = min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)
        facing[i] = m[2, 0] * xs[i] + m[2, 1] * ys[i] + m[2, 2] * zs[i]
    for i in range(len(facing)):
        facing[i] *= (facing[i] >= LEAST_FACING) & flat[np.uint32(pixels[i])]


@kernel
def _keep_better(plane: Bytes, facing: Floats, pixels: Array, best: Floats, values: Bytes) -> None:
    for i in range(len(best)):
        if facing[i] > best[i]:
            best[i], values[i] = facing[i], plane[pixels[i]]
