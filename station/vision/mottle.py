"""Blotchiness at three scales: how far darkness, redness and saturation stray from nearby skin."""

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.crop import Crop
from station.vision.features import MOTTLE_PERCENTILES, MOTTLE_SCALES
from station.vision.histograms import percentiles
from station.vision.shading import Shading

_SHARES = np.array(MOTTLE_PERCENTILES) / 100
_BINS = 512
_BINS_PER_UNIT = 512.0


def mottle_features(crop: Crop, shading: Shading) -> Array:
    """The `mottle` group, in the order of `features.py`.

    Each level of a pyramid is compared with its own blur. The fourth channel is the share of
    skin in a pixel; dividing by it keeps the belt out of both.
    """
    level: Array = _halved(shading.darkness, shading.redness, crop.hsi[1], crop.skin)
    parts = []
    for _ in MOTTLE_SCALES:
        blurred = cv2.GaussianBlur(level, (5, 5), 0)
        counts, correlations = _compare(level.reshape(-1, 4), blurred.reshape(-1, 4))
        levels = np.concatenate([percentiles(channel, _SHARES) for channel in counts])
        parts += [(levels - (_BINS - 1) / 2) / _BINS_PER_UNIT, correlations]
        level = cv2.resize(blurred, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.concatenate(parts)


@kernel
def _halved(darkness: Floats, redness: Floats, saturation: Bytes, skin: Bytes) -> Floats:
    height, width = skin.shape[0] // 2, skin.shape[1] // 2
    half = np.zeros((height, width, 4), np.float32)
    quarter = np.float32(0.25)
    for y in range(height):
        for x in range(width):
            a, b, c, d = (
                np.uint64(2 * y),
                np.uint64(2 * y + 1),
                np.uint64(2 * x),
                np.uint64(2 * x + 1),
            )
            if skin[a, c] & skin[a, d] & skin[b, c] & skin[b, d]:
                dark = darkness[a, c] + darkness[a, d] + darkness[b, c] + darkness[b, d]
                red = redness[a, c] + redness[a, d] + redness[b, c] + redness[b, d]
                vivid = saturation[a, c] + saturation[a, d] + saturation[b, c] + saturation[b, d]
                half[y, x, 0], half[y, x, 1] = quarter * dark, quarter * red
                half[y, x, 2], half[y, x, 3] = np.float32(vivid) * np.float32(0.25 / 255), 1
    return half


@kernel
def _compare(level: Floats, blurred: Floats) -> tuple[Array, Array]:
    """Histograms of each channel's departure from its blur, and how the departures correlate."""
    counts = np.zeros((4, _BINS), np.int64)
    dd = rr = ss = dr = ds = rs = np.float32(1e-6)
    for i in range(len(level)):
        if level[i, 3] > 0.6:
            here = np.float32(_BINS_PER_UNIT) / level[i, 3]
            around = np.float32(_BINS_PER_UNIT) / blurred[i, 3]
            d = level[i, 0] * here - blurred[i, 0] * around
            r = level[i, 1] * here - blurred[i, 1] * around
            s = level[i, 2] * here - blurred[i, 2] * around
            # Shade is dark and vivid, and glare light and pale. Decay is dark and pale.
            for channel, departure in enumerate((d, r, s, np.float32(0.5) * d - s)):
                at = min(
                    max(departure + np.float32(_BINS / 2), np.float32(0)), np.float32(_BINS - 1)
                )
                counts[channel, np.uint32(at)] += 1
            dd, rr, ss = dd + d * d, rr + r * r, ss + s * s
            dr, ds, rs = dr + d * r, ds + d * s, rs + r * s
    return counts, np.array([dr / np.sqrt(dd * rr), ds / np.sqrt(dd * ss), rs / np.sqrt(rr * ss)])
