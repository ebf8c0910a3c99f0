"""The skin's colour: histograms, percentiles and shares in HSI."""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, kernel
from station.vision.crop import Crop
from station.vision.features import HUE_EDGES_DEG, LEVEL_BINS, PERCENTILES
from station.vision.histograms import percentiles
from station.vision.hsi import DEGREES_PER_HUE

# Hue is ranked from blue, where no fruit is, so that red is not split across 0 and 360 degrees.
_BLUE = 171
_DEGREES = (np.arange(256) - (256 - _BLUE)) * DEGREES_PER_HUE
_DIRECTIONS = np.exp(1j * np.radians(_DEGREES))
_HUE_STARTS = np.searchsorted(_DEGREES, [-120, *HUE_EDGES_DEG])
_RED = slice(*np.searchsorted(_DEGREES, [-40, 25]))
_GREEN = slice(*np.searchsorted(_DEGREES, [62, 180]))
_SHARES = np.array(PERCENTILES) / 100
_LEVELS = np.arange(256)


def count_hsi(crop: Crop) -> Array:
    """(3, 256) counts of hue, saturation and intensity on the skin."""
    return _count(crop.hsi.reshape(3, -1), crop.skin.ravel())


def colour_features(counts: Array) -> Array:
    """The `colour` group, in the order of `features.py`."""
    hue = np.concatenate([counts[0, _BLUE:], counts[0, :_BLUE]])
    saturation, intensity = counts[1:]
    total = int(hue.sum())
    resultant = complex(hue @ _DIRECTIONS) / total
    levels = percentiles(intensity, _SHARES)
    median = max(float(levels[len(levels) // 2]), 1.0)
    return np.concatenate(
        [
            (
                math.degrees(math.atan2(resultant.imag, resultant.real)),
                1 - abs(resultant),
                saturation @ _LEVELS / (255 * total),
                intensity @ _LEVELS / (255 * total),
                100 * hue[_RED].sum() / total,
                100 * hue[_GREEN].sum() / total,
            ),
            _DEGREES[0] + percentiles(hue, _SHARES) * DEGREES_PER_HUE,
            percentiles(saturation, _SHARES) / 255,
            np.delete(levels, len(levels) // 2) / median,
            np.add.reduceat(hue, _HUE_STARTS) * (100 / total),
            counts[1:].reshape(2 * LEVEL_BINS, -1).sum(axis=1) * (100 / total),
        ]
    )


@kernel
def _count(hsi: Bytes, skin: Bytes) -> Array:
    # Neighbours are alike, so two sets of counters keep one increment from waiting for the last.
    counts = np.zeros((2, 3, 256), np.int32)
    hue, saturation, intensity = hsi[0], hsi[1], hsi[2]
    for i in range(len(skin)):
        if skin[i]:
            counts[i & 1, 0, hue[i]] += 1
            counts[i & 1, 1, saturation[i]] += 1
            counts[i & 1, 2, intensity[i]] += 1
    return (counts[0] + counts[1]).astype(np.int64)
