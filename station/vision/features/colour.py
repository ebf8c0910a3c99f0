"""The skin's colour: histograms, percentiles and shares in HSI."""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, kernel
from station.vision.features.catalogue import HUE_EDGES_DEG, LEVEL_BINS, PERCENTILES
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import percentiles
from station.vision.pixels.hsi import DEGREES_PER_HUE

# Hue is ranked from blue, where no fruit is, so that red is not split across 0 and 360 degrees.
_BLUE = 171
_DEGREES = (np.arange(256) - (256 - _BLUE)) * DEGREES_PER_HUE
_COSINES, _SINES = np.cos(np.radians(_DEGREES)), np.sin(np.radians(_DEGREES))
_HUE_STARTS = np.searchsorted(_DEGREES, [-120, *HUE_EDGES_DEG])
_RED, _GREEN = ((low <= _DEGREES) & (high > _DEGREES) for low, high in ((-40, 25), (62, 180)))
IS_RED, IS_GREEN = np.roll(_RED, _BLUE), np.roll(_GREEN, _BLUE)
"""For each hue of an HSI plane."""
_SHARES = np.array(PERCENTILES) / 100


@kernel
def colour_features(crop: Crop) -> tuple[Array, float]:
    """The `colour` group, in the order of `catalogue.py`; and the skin's median intensity."""
    counts = _count(crop.hsi.reshape(3, -1), crop.skin.ravel())
    return _summarise(counts, percentiles(counts, _SHARES), _HUE_STARTS, LEVEL_BINS)


@kernel
def _count(hsi: Bytes, skin: Bytes) -> Array:
    """(3, 256) counts on the skin of hue from blue, of saturation and of intensity."""
    # Neighbours are alike, so four sets of counters keep one increment from awaiting the last.
    counts = np.zeros((4, 3, 256), np.int32)
    words, on_skin = hsi.view(np.uint32), skin.view(np.uint32)
    for i in range(len(on_skin)):
        if on_skin[i]:
            for lane in range(4):
                shift = np.uint32(8 * lane)
                one = np.int32(on_skin[i] >> shift & 1)
                counts[lane, 0, np.uint8((words[0, i] >> shift) - _BLUE)] += one
                counts[lane, 1, np.uint8(words[1, i] >> shift)] += one
                counts[lane, 2, np.uint8(words[2, i] >> shift)] += one
    return np.asarray(counts[0] + counts[1] + counts[2] + counts[3], np.int32)


@kernel
def _summarise(counts: Array, levels: Array, hue_starts: Array, bins: int) -> tuple[Array, float]:
    total = max(counts[0].sum(), 1)
    east = north = saturation = intensity = red = green = 0.0
    histograms, hue_bin = np.zeros(len(hue_starts) + 2 * bins), 0
    for level in range(256):
        hue_share = counts[0, level] / total
        east, north = east + hue_share * _COSINES[level], north + hue_share * _SINES[level]
        red, green = red + hue_share * _RED[level], green + hue_share * _GREEN[level]
        saturation += counts[1, level] * level / (255 * total)
        intensity += counts[2, level] * level / (255 * total)
        hue_bin += hue_bin + 1 < len(hue_starts) and level == hue_starts[hue_bin + 1]
        histograms[hue_bin] += 100 * hue_share
        for channel in (1, 2):
            at = len(hue_starts) + (channel - 1) * bins + level * bins // 256
            histograms[at] += 100 * counts[channel, level] / total
    middle = levels.shape[1] // 2
    median = max(levels[2, middle], 1.0)
    hue = math.degrees(math.atan2(north, east)), 1 - math.hypot(east, north)
    means = np.array([hue[0], hue[1], saturation, intensity, 100 * red, 100 * green])
    hues = _DEGREES[0] + levels[0] * (_DEGREES[1] - _DEGREES[0])
    darker, lighter = levels[2, :middle] / median, levels[2, middle + 1 :] / median
    return np.concatenate((means, hues, levels[1] / 255, darker, lighter, histograms)), median
