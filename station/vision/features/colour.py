"""The skin's colour: histograms, percentiles and shares in HSI."""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, inlined, kernel
from station.vision.features.catalogue import HUE_EDGES_DEG, LEVEL_BINS, PERCENTILES
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import count_of, percentiles
from station.vision.pixels.hsi import DEGREES_PER_HUE

# Hue is ranked from blue, where no fruit is, so that red is not split across 0 and 360 degrees.
_BLUE = 171
_DEGREES = (np.arange(256) - (256 - _BLUE)) * DEGREES_PER_HUE
_COSINES, _SINES = np.cos(np.radians(_DEGREES)), np.sin(np.radians(_DEGREES))
_RED, _GREEN = ((low <= _DEGREES) & (high > _DEGREES) for low, high in ((-40, 25), (62, 180)))
IS_RED, IS_GREEN = np.roll(_RED, _BLUE), np.roll(_GREEN, _BLUE)
"""For each hue of an HSI plane."""
_SHARES = np.array(PERCENTILES) / 100

_MEANS = 6


def _bins() -> Array:
    """(3, 256): the place in the group of each level's bin."""
    hues = _MEANS + 3 * len(PERCENTILES) - 1 + np.searchsorted(HUE_EDGES_DEG, _DEGREES, "right")
    saturations = hues.max() + 1 + np.arange(256) * LEVEL_BINS // 256
    return np.array([hues, saturations, saturations + LEVEL_BINS], np.uint8)


_BINS = _bins()
_FEATURES = int(_BINS.max()) + 1


@kernel
def colour_features(crop: Crop) -> tuple[Array, float]:
    """The `colour` group, in the order of `catalogue.py`; and the skin's median intensity."""
    counts = _count(crop.hsi.reshape(3, -1), crop.skin.ravel())
    values, levels, n = np.zeros(_FEATURES), percentiles(counts, _SHARES), len(_SHARES)
    _means(counts, values)
    median = max(levels[2, n // 2], 1.0)
    for k in range(n):
        values[_MEANS + k] = _DEGREES[0] + levels[0, k] * DEGREES_PER_HUE
        values[_MEANS + n + k] = levels[1, k] / 255
        if k != n // 2:
            values[_MEANS + 2 * n + k - (k > n // 2)] = levels[2, k] / median
    to_pct = 100 / max(count_of(counts[0]), 1)
    for channel in range(3):
        for level in range(256):
            values[_BINS[channel, level]] += counts[channel, level] * to_pct
    return values, median


@inlined
def _count(hsi: Bytes, skin: Bytes) -> Array:
    """(3, 256) counts on the skin of hue from blue, of saturation and of intensity."""
    # Neighbours are alike, so four sets of counters keep one increment from awaiting the last.
    counts = np.zeros((4 * 3, 256), np.int32)
    for word in range(len(skin) // 4):
        if skin[4 * word] | skin[4 * word + 3] | skin[4 * word + 1] | skin[4 * word + 2]:
            for lane in range(4):
                at = np.uint64(4 * word + lane)
                counts[3 * lane, np.uint8(hsi[0, at] - _BLUE)] += skin[at]
                counts[3 * lane + 1, hsi[1, at]] += skin[at]
                counts[3 * lane + 2, hsi[2, at]] += skin[at]
    for row in range(3, len(counts)):
        total, part = counts[row % 3], counts[row]
        for level in range(256):
            total[level] += part[level]
    return counts[:3]


@inlined
def _means(counts: Array, values: Array) -> None:
    total = max(count_of(counts[0]), 1)
    east = north = saturation = intensity = red = green = 0.0
    for level in range(256):
        share = counts[0, level] / total
        east, north = east + share * _COSINES[level], north + share * _SINES[level]
        red, green = red + share * _RED[level], green + share * _GREEN[level]
        saturation += counts[1, level] * level / (255 * total)
        intensity += counts[2, level] * level / (255 * total)
    values[0], values[1] = math.degrees(math.atan2(north, east)), 1 - math.hypot(east, north)
    values[2], values[3], values[4], values[5] = saturation, intensity, 100 * red, 100 * green
