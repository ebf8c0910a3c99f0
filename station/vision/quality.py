"""Whether a picture is good enough for a good grade to be earned on it."""

import numpy as np

from station.vision.compiled import Array, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import count_of, percentiles
from station.vision.view import Flaw

# These lie outside what the sound photographs of `docs/accuracy.md` show.
_LEAST_LEVEL = 30  # of the skin's brightest channel. The darkest green citrus reach 49.
_CLIPPED_LEVEL = 250
_MOST_CLIPPED = 0.35  # of the skin, with two channels clipped. A vivid orange clips only its red.
_LEAST_SHADING = 0.03  # of the intensity, from the dimmest tenth to the brightest
_WIDEST_EDGE = 0.038  # of the fruit's width. A sharp picture has 0.015 to 0.02.
_COARSE_EDGE_PX = 4  # an edge this narrow is as sharp as the picture's pixels allow
_MOST_HIDDEN = 0.25  # of the outline
_TENTHS = np.array([0.1, 0.9])
_STEP = 4


def flaw_of(crop: Crop, edge_px: float, width_px: float, hidden_share: float) -> Flaw | None:
    level, clipped, shading = _exposure(crop)
    if level < _LEAST_LEVEL:
        return Flaw.TOO_DARK
    if clipped > _MOST_CLIPPED:
        return Flaw.BURNT_OUT
    if edge_px > max(_WIDEST_EDGE * width_px, _COARSE_EDGE_PX):
        return Flaw.OUT_OF_FOCUS
    if shading < _LEAST_SHADING:
        return Flaw.FLAT
    return Flaw.HIDDEN if hidden_share > _MOST_HIDDEN else None


@kernel
def _exposure(crop: Crop) -> tuple[float, float, float]:
    """The level of the well-lit skin, the share that is clipped, and how much intensity varies."""
    counts: Array = np.zeros((2, 256), np.int32)
    clipped = 0
    for y in range(0, crop.grid.height, _STEP):
        for x in range(0, crop.grid.width, _STEP):
            if crop.skin[y, x]:
                red, green, blue = crop.rgb[0, y, x], crop.rgb[1, y, x], crop.rgb[2, y, x]
                counts[0, max(red, green, blue)] += 1
                counts[1, crop.hsi[2, y, x]] += 1
                second = max(min(red, green), min(max(red, green), blue))
                clipped += second >= _CLIPPED_LEVEL
    levels = percentiles(counts, _TENTHS)
    shading = 1 - levels[1, 0] / max(levels[1, 1], 1)
    return levels[0, 1], clipped / max(count_of(counts[0]), 1), shading
