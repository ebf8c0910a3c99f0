"""Binary masks of 0 and 1: fill, shrink and grow them."""

import math

import numpy as np

from station.vision.compiled import Bytes, Floats, inlined, kernel


@kernel
def fill_polygon(polygon: Floats, mask: Bytes) -> None:
    """Set the pixels whose centres are inside. cv2.fillPoly would add those on the line too."""
    height, width = mask.shape
    crossings = np.empty((height, len(polygon)), np.int32)
    counts = np.zeros(height, np.int32)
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
            inside = mask[y, crossings[y, at - 1] : crossings[y, at]]
            for x in range(len(inside)):
                inside[x] = 1


@kernel
def count_set(mask: Bytes) -> int:
    flat, count = mask.ravel(), np.int32(0)
    for i in range(len(flat)):
        count = np.int32(count + (flat[i] != 0))
    return int(count)


@kernel
def erode_dilate(mask: Bytes, shrink: int, grow: int) -> Bytes:
    """Shrink by an octagon of one radius, then grow by another. The border repeats outwards.

    This is OpenCV's erosion and dilation, five times as fast on masks this small.
    """
    height, width = mask.shape
    pitch = width + 2
    current, other = (
        np.empty((height + 2, pitch), np.uint8),
        np.empty((height + 2, pitch), np.uint8),
    )
    for y in range(height):
        row, source = current[y + 1, 1:], mask[y]
        for x in range(width):
            row[x] = source[x]
    for step in range(shrink + grow):
        for y in range(1, height + 1):
            current[y, 0], current[y, -1] = current[y, 1], current[y, -2]
        for x in range(pitch):
            current[0, x], current[-1, x] = current[1, x], current[-2, x]
        growing = step >= shrink
        square = (step - shrink * growing) % 2 == 1
        _step(
            current.ravel(), pitch, square, np.uint8(growing), other.ravel()[pitch + 1 : -pitch - 1]
        )
        current, other = other, current
    result = np.empty(mask.shape, np.uint8)
    for y in range(height):
        row, source = result[y], current[y + 1, 1:]
        for x in range(width):
            row[x] = source[x]
    return result


@inlined
def _step(flat: Bytes, pitch: int, square: bool, growing: np.uint8, out: Bytes) -> None:
    """One pixel's worth, with a cross or a square. Growing is shrinking what is not the mask."""
    up, left, here = flat[1:], flat[pitch:], flat[pitch + 1 :]
    right, down = flat[pitch + 2 :], flat[2 * pitch + 1 :]
    a, b, c, d = flat, flat[2:], flat[2 * pitch :], flat[2 * pitch + 2 :]
    g, skip_corners = growing, np.uint8(not square)
    for i in range(len(out)):
        cross = (up[i] ^ g) & (left[i] ^ g) & (here[i] ^ g) & (right[i] ^ g) & (down[i] ^ g)
        corners = (a[i] ^ g) & (b[i] ^ g) & (c[i] ^ g) & (d[i] ^ g)
        out[i] = (cross & (corners | skip_corners)) ^ g
