"""Blotchiness at three scales: how far darkness, redness and saturation stray from nearby skin."""

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.features.catalogue import MOTTLE_PERCENTILES, MOTTLE_SCALES
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import percentiles
from station.vision.skin.shading import Shading

_SHARES = np.array(MOTTLE_PERCENTILES) / 100
_CHANNELS = 4  # darkness, redness, saturation and dullness
_LEAST_SKIN = 0.6  # of a pixel of the pyramid, for it to count
_DARK_IN_DULLNESS = 0.5  # at this weight, the darkness and vividness of shade cancel
_BINS = 512
_BINS_PER_UNIT = 512.0


def mottle_features(crop: Crop, shading: Shading) -> list[Array]:
    """The parts of the `mottle` group, in the order of `catalogue.py`.

    Each level of a pyramid is compared with its own blur. The fourth plane is the share of skin
    in a pixel; dividing by it keeps the belt out of both.
    """
    level, parts = _halved(shading.darkness, shading.redness, crop.hsi[1], crop.skin), []
    for _ in MOTTLE_SCALES:
        level, values = _compare_with_blur(level)
        parts.append(values)
    return parts


@kernel
def _halved(darkness: Floats, redness: Floats, saturation: Bytes, skin: Bytes) -> Floats:
    height, width = skin.shape[0] // 2, skin.shape[1] // 2
    half = np.empty((4, height, width), np.float32)
    for y in range(height):
        share, upper, lower = half[3, y], skin[2 * y], skin[2 * y + 1]
        for x in range(width):
            share[x] = upper[2 * x] & upper[2 * x + 1] & lower[2 * x] & lower[2 * x + 1]
        _halve_row(darkness[2 * y], darkness[2 * y + 1], 1.0, share, half[0, y])
        _halve_row(redness[2 * y], redness[2 * y + 1], 1.0, share, half[1, y])
        _halve_row(saturation[2 * y], saturation[2 * y + 1], 1 / 255, share, half[2, y])
    return half


@inlined
def _halve_row(upper: Array, lower: Array, gain: float, weights: Floats, out: Floats) -> None:
    quarter = np.float32(gain / 4)
    for x in range(len(out)):
        block = np.float32(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
        out[x] = block * quarter * weights[x]


@inlined
def _blur(source: Floats, step: int, out: Floats) -> None:
    """A binomial blur along one long row. What spills over a row's end is nearly all margin."""
    a, b, c, d, e = (
        source,
        source[step:],
        source[2 * step :],
        source[3 * step :],
        source[4 * step :],
    )
    inner = out[2 * step : len(out) - 2 * step]
    for i in range(len(inner)):
        weighted = a[i] + e[i] + np.float32(4) * (b[i] + d[i]) + np.float32(6) * c[i]
        inner[i] = weighted * np.float32(1 / 16)


@kernel
def _compare_with_blur(level: Floats) -> tuple[Floats, Array]:
    """The next level, and this one's features."""
    _, height, width = level.shape
    border, counts = 2 * width, np.zeros((_CHANNELS, _BINS), np.int32)
    blurred = np.zeros((5, height * width + 2 * border), np.float32)
    across, half = blurred[4], np.empty((4, height // 2, width // 2), np.float32)
    whole = np.ones(width, np.float32)
    for plane in range(4):
        _blur(level[plane].ravel(), 1, across[border:-border])
        _blur(across, width, blurred[plane])
        for y in range(height // 2):
            upper = blurred[plane, border + 2 * y * width :]
            _halve_row(upper, upper[width:], 1.0, whole, half[plane, y])
    correlations = _compare(level.reshape(4, -1), blurred, border, counts)
    spreads = percentiles(counts, _SHARES).ravel()
    values = np.empty(len(spreads) + len(correlations))
    for k in range(len(spreads)):
        values[k] = (spreads[k] - (_BINS - 1) / 2) / _BINS_PER_UNIT
    values[-3], values[-2], values[-1] = correlations
    return half, values


@inlined
def _compare(
    level: Floats, blurred: Floats, border: int, counts: Array
) -> tuple[float, float, float]:
    """Count each channel's departures from its blur, and say how the departures correlate."""
    n, unit, least = level.shape[1], np.float32(_BINS_PER_UNIT), np.float32(_LEAST_SKIN)
    share, share_around = level[3], blurred[3, border:]
    departures = np.empty((3, n), np.float32)
    for plane in range(3):
        here, around, out = level[plane], blurred[plane, border:], departures[plane]
        for i in range(n):
            change = here[i] / share[i] - around[i] / share_around[i]
            out[i] = unit * change if share[i] > least else np.float32(0)
    darker, redder, more_vivid = departures[0], departures[1], departures[2]
    dd = rr = ss = dr = ds = rs = np.float32(1e-6)
    for i in range(n):
        d, r, s = darker[i], redder[i], more_vivid[i]
        dd, rr, ss = dd + d * d, rr + r * r, ss + s * s
        dr, ds, rs = dr + d * r, ds + d * s, rs + r * s
    bins = np.empty((_CHANNELS, n), np.uint16)
    dark, red, vivid, dull = bins[0], bins[1], bins[2], bins[3]
    for i in range(n):
        dark[i], red[i], vivid[i] = _bin(darker[i]), _bin(redder[i]), _bin(more_vivid[i])
        # Shade is dark and vivid, and glare light and pale. Decay is dark and pale.
        dull[i] = _bin(np.float32(_DARK_IN_DULLNESS) * darker[i] - more_vivid[i])
    for i in range(n):
        if share[i] > least:
            for channel in range(_CHANNELS):
                counts[channel, bins[channel, i]] += 1
    return dr / np.sqrt(dd * rr), ds / np.sqrt(dd * ss), rs / np.sqrt(rr * ss)


@inlined
def _bin(departure: np.float32) -> np.int32:
    return np.int32(
        min(max(departure + np.float32(_BINS / 2), np.float32(0)), np.float32(_BINS - 1))
    )
