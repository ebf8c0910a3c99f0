"""RGB to hue, saturation and intensity, by table.

Hue is in 256ths of a turn from red, and saturation in 255ths. Intensity is the channels' mean.
"""

import numpy as np

from station.vision.compiled import Bytes, kernel

DEGREES_PER_HUE = 360 / 256


def _hue_table() -> Bytes:
    """By (r - g + 255, g - b + 255). Hue depends on these differences alone."""
    r_g, g_b = np.ogrid[-255:256, -255:256]
    # This equals the textbook's arccos, with its branch on b <= g, and is defined for greys.
    turns = np.arctan2(np.sqrt(3) * g_b, 2 * r_g + g_b) / (2 * np.pi)
    return np.asarray(np.round(turns * 256) % 256, np.uint8).ravel()


_HUES = _hue_table()


@kernel
def to_hsi(planes: Bytes) -> Bytes:
    """(3, height, width) planes in, and out."""
    converted = np.empty(planes.shape, np.uint8)
    rgb, hsi = planes.reshape(3, -1), converted.reshape(3, -1)
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    hue, saturation, intensity = hsi[0], hsi[1], hsi[2]
    for i in range(len(reds)):
        r, g, b = np.float32(reds[i]), np.float32(greens[i]), np.float32(blues[i])
        total = r + g + b
        colour = (total - np.float32(3) * min(r, g, b)) / max(total, np.float32(1))
        saturation[i] = np.int32(np.float32(255) * colour + np.float32(0.5))
        intensity[i] = np.int32(total * np.float32(1 / 3) + np.float32(0.5))
    for i in range(len(reds)):
        green = np.int64(greens[i])
        hue[i] = _HUES[np.uint64((reds[i] - green + 255) * 511 + green - blues[i] + 255)]
    return converted
