"""A fruit's surface, in cells of latitude and longitude."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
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


@kernel
def on_globe(x: float, y: float, to_crop: Array, pose: Array) -> tuple[float, float, float]:
    """The point at a place in a view's crop."""
    a, b, c, d = to_crop[0, 0], to_crop[0, 1], to_crop[1, 0], to_crop[1, 1]
    x, y = (x - to_crop[0, 2]) / (a * d - b * c), (y - to_crop[1, 2]) / (a * d - b * c)
    x, y = d * x - b * y, a * y - c * x
    outward = math.sqrt(x * x + y * y)
    x, y, z = x / max(outward, 1.0), y / max(outward, 1.0), math.sqrt(max(1 - x * x - y * y, 0.0))
    return (
        x * pose[0, 0] + y * pose[1, 0] + z * pose[2, 0],
        x * pose[0, 1] + y * pose[1, 1] + z * pose[2, 1],
        x * pose[0, 2] + y * pose[1, 2] + z * pose[2, 2],
    )


@inlined
def cell_of(point: tuple[float, float, float]) -> int:
    x, y, z = point
    row = int((math.asin(min(max(y, -1.0), 1.0)) / math.pi + 1 / 2) * ROWS)
    return min(row, ROWS - 1) * 2 * ROWS + int((math.atan2(x, z) / math.pi + 1) * ROWS) % (2 * ROWS)


def project(
    looks: Sequence[Look], poses: Array, planes: Sequence[Bytes], rows: int = ROWS
) -> tuple[Floats, Bytes]:
    """(views, cells): how squarely each view shows each cell, or 0. And (channels, cells): each
    cell's value in the (channels, height, width) `planes` of the view that shows it best, or 0."""
    cells = points(rows)
    facing = np.zeros((len(looks), cells.shape[1]), np.float32)
    best, values = np.zeros_like(facing[0]), np.zeros((len(planes[0]), cells.shape[1]), np.uint8)
    for i, look in enumerate(looks):
        _project(cells, poses[i], look.to_crop, look.legible, planes[i], facing[i], best, values)
    return facing, values


@kernel
def _project(
    cells: Floats,
    pose: Array,
    to_crop: Array,
    legible: Bytes,
    planes: Bytes,
    facing: Floats,
    best: Floats,
    values: Bytes,
) -> None:
    (height, width), m = legible.shape, np.empty((3, 3), np.float32)
    for k in range(3):
        for axis in range(2):
            m[axis, k] = to_crop[axis, 0] * pose[0, k] + to_crop[axis, 1] * pose[1, k]
        m[2, k] = pose[2, k]
    left, top = np.float32(to_crop[0, 2] + 1 / 2), np.float32(to_crop[1, 2] + 1 / 2)
    xs, ys, zs, flat = cells[0], cells[1], cells[2], legible.ravel()
    squareness, pixels = np.empty(len(xs), np.float32), np.empty(len(xs), np.uint32)
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    for i in range(len(xs)):
        x = m[0, 0] * xs[i] + m[0, 1] * ys[i] + m[0, 2] * zs[i] + left
        y = m[1, 0] * xs[i] + m[1, 1] * ys[i] + m[1, 2] * zs[i] + top
        x, y = min(max(x, np.float32(0)), last_x), min(max(y, np.float32(0)), last_y)
        pixels[i] = np.int32(y) * np.int32(width) + np.int32(x)
        squareness[i] = m[2, 0] * xs[i] + m[2, 1] * ys[i] + m[2, 2] * zs[i]
    by_channel = planes.reshape(len(planes), -1)
    for i in range(len(xs)):
        if squareness[i] >= np.float32(LEAST_FACING) and flat[pixels[i]]:
            facing[i] = squareness[i]
            if facing[i] > best[i]:
                best[i] = facing[i]
                for channel in range(len(values)):
                    values[channel, i] = by_channel[channel, pixels[i]]
