"""Fine texture: Haralick's co-occurrence statistics and local binary patterns."""

import math

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, kernel
from station.vision.crop import Crop
from station.vision.features import GLCM_DISTANCES, LBP_RADII

LEVELS = 32
_MEDIAN_GREY = 128
_GREYS = np.arange(256, dtype=np.float32)


def _lbp_classes() -> Array:
    """A pattern's count of ones if they form one arc, and 9 otherwise."""
    codes = np.arange(256, dtype=np.uint8)
    changes = np.bitwise_count(codes ^ (codes << 1 | codes >> 7))
    return np.where(changes <= 2, np.bitwise_count(codes), 9)


_LBP_CLASSES = _lbp_classes()


def grey_levels(crop: Crop, median_intensity: float) -> Bytes:
    """Intensity in LEVELS steps, relative to the skin's median so that exposure drops out."""
    scaled = _GREYS * (_MEDIAN_GREY / max(median_intensity, 1) * LEVELS / 256)
    return np.asarray(cv2.LUT(crop.hsi[2], np.minimum(scaled, LEVELS - 1).astype(np.uint8)))


def texture_features(crop: Crop, median_intensity: float) -> Array:
    """The `texture` group, in the order of `features.py`."""
    levels = grey_levels(crop, median_intensity)
    parts = [haralick(cooccurrence(levels, crop.skin, d, 0, True)) for d in GLCM_DISTANCES]
    for radius in LBP_RADII:
        counts = np.bincount(_LBP_CLASSES, lbp_counts(crop.hsi[2], crop.skin, radius))
        parts.append(counts * (100 / max(counts.sum(), 1)))
    return np.concatenate(parts)


@kernel
def cooccurrence(levels: Bytes, skin: Bytes, right: int, down: int, turned_too: bool) -> Array:
    """Counts of skin pixel pairs `right` and `down` apart, and of those a quarter turn from it."""
    height, width = levels.shape
    counts = np.zeros((4, 2 * LEVELS * LEVELS), np.int32)
    pairs = np.empty(width, np.uint16)
    for turn in range(1 + turned_too):
        dx, dy = (-down, right) if turn else (right, down)
        first, last = max(-dx, 0), width - max(dx, 0)
        for y in range(max(-dy, 0), height - max(dy, 0)):
            a, b = levels[y, first:last], levels[y + dy, first + dx : last + dx]
            on_a, on_b = skin[y, first:last], skin[y + dy, first + dx : last + dx]
            start, stop = _extent(on_a)
            for x in range(len(a)):
                pairs[x] = a[x] * LEVELS + b[x] + (1 - (on_a[x] & on_b[x])) * LEVELS * LEVELS
            row = pairs[start:stop]
            for x in range(len(row)):
                counts[x & 3, row[x]] += 1
    total = counts[0] + counts[1] + counts[2] + counts[3]
    return total[: LEVELS * LEVELS].reshape(LEVELS, LEVELS)


@kernel
def _extent(row: Bytes) -> tuple[int, int]:
    start, stop = 0, len(row)
    while start < stop and not row[start]:
        start += 1
    while start < stop and not row[stop - 1]:
        stop -= 1
    return start, stop


@kernel
def haralick(counts: Array) -> Array:
    """Energy (angular second moment), contrast, entropy in bits, homogeneity and correlation."""
    total = 2.0 * counts.sum()
    energy = contrast = entropy = homogeneity = mean = square = product = 0.0
    for i in range(LEVELS):
        for j in range(LEVELS):
            if counts[i, j] + counts[j, i]:
                p = (counts[i, j] + counts[j, i]) / total
                energy += p * p
                contrast += p * (i - j) ** 2
                entropy -= p * math.log2(p)
                homogeneity += p / (1 + (i - j) ** 2)
                mean, square, product = mean + p * i, square + p * i * i, product + p * i * j
    variance = square - mean * mean
    correlation = (product - mean * mean) / variance if variance > 1e-9 else 1.0
    return np.array([energy, contrast, entropy, homogeneity, correlation])


@kernel
def lbp_counts(grey: Bytes, skin: Bytes, radius: int) -> Array:
    """Counts of the 256 patterns of eight neighbours on a circle, each set if it is no darker."""
    height, width = grey.shape
    counts = np.zeros((2, 256), np.int32)
    codes = np.empty(width - 2 * radius, np.uint8)
    near = int(radius / math.sqrt(2))
    far_weight = radius / math.sqrt(2) - near
    for y in range(radius, height - radius):
        on_skin = skin[y, radius : width - radius]
        start, stop = _extent(on_skin)
        if start == stop:
            continue
        centre = grey[y, radius : width - radius]
        codes[:] = 0
        for bit, (dy, dx) in enumerate(((0, 1), (1, 0), (0, -1), (-1, 0))):
            _compare(centre, grey[y + dy * radius, radius + dx * radius :], 2 * bit, codes)
        for bit, (dy, dx) in enumerate(((1, 1), (1, -1), (-1, -1), (-1, 1))):
            inner, outer = grey[y + dy * near], grey[y + dy * (near + 1)]
            close, far = radius + dx * near, radius + dx * (near + 1)
            corners = inner[close:], inner[far:], outer[close:], outer[far:]
            _compare_between(centre, corners, far_weight, 2 * bit + 1, codes)
        row, counted = codes[start:stop], on_skin[start:stop]
        for x in range(len(row)):
            counts[x & 1, row[x]] += counted[x]
    return counts[0] + counts[1]


@kernel
def _compare(centre: Bytes, neighbour: Bytes, bit: int, codes: Bytes) -> None:
    flag = np.uint8(1 << bit)
    for x in range(len(codes)):
        codes[x] |= flag if neighbour[x] >= centre[x] else np.uint8(0)


@kernel
def _compare_between(
    centre: Bytes, corners: tuple[Bytes, Bytes, Bytes, Bytes], far: float, bit: int, codes: Bytes
) -> None:
    """Against a diagonal neighbour, interpolated in integers so that level skin ties exactly."""
    a, b, c, d = corners
    near_weight = np.uint16(round(256 * (1 - far) ** 2))
    side_weight = np.uint16(round(256 * far * (1 - far)))
    far_weight = np.uint16(256 - near_weight - 2 * side_weight)
    flag = np.uint8(1 << bit)
    for x in range(len(codes)):
        level = np.uint16(near_weight * a[x] + side_weight * (b[x] + c[x]) + far_weight * d[x])
        codes[x] |= flag if level >= np.uint16(centre[x] << 8) else np.uint8(0)
