"""How much darker each pixel is than sound skin would be at that place on the fruit."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import percentiles, sampled_counts

type Pigment = tuple[float, float, float]

# Sound skin may carry a second pigment, which darkens it in step with its redness, log(r / g).
# Each row is (darkening per unit of redness, the redness range over which that holds).
PIGMENTS = {"red": (0.22, 0.0, 1.6), "green": (-0.7, -0.6, 0.5), "none": (0.0, 0.0, 0.0)}
_SAMPLE_STEP = 6
_OUTLIER = 0.17  # skin that is darker than the fit by this much has no say in it
# How firmly the terms (1, slope, rim, x, y, xx, xy, yy) are held to an evenly lit ball. Without
# this, the fit would bend to explain a large patch of rot as shade.
_PRIOR = np.array([0.0, -0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
_STIFFNESS = np.array([1e-6, 0.003, 0.0005, 0.03, 0.03, 0.1, 0.1, 0.1])
_TERMS = len(_PRIOR)
_LOG_SERIES = 0.9874, -0.4084, 0.1146  # a fit of log(1 + m) for m from 0 to 1
_LOG_2 = math.log(2)
# These were set by eye on lemons in daylight and on the apples of COFILAB. Brightness and
# redness are in natural logs.
_LIT_BELOW, _LIT_SPAN = 0.1, 0.2  # well-lit skin lies about this far under the brightest fifth
_SAME_HUE = 0.22
_DIM = 0.45  # under the well-lit skin
_FEW_DIM = 0.02  # of the skin: so little dim skin says nothing of the light
# The fit is freed as the share of the dim skin that has kept its colour goes between these.
_SHADE_FROM, _SHADE_TO = 0.45, 0.75
_MOST_TRUST, _MOST_FREEDOM = 0.8, 0.98
_VIVID = np.array([0.9])  # the percentile of saturation that stands for the skin's own
_PALE = 0.5  # of that saturation: paler skin is mould or glare
_STATISTICS_STEP = 4  # pixels each way


class Shading(NamedTuple):
    darkness: Floats
    """Natural log of expected over seen brightness: 0 on sound skin, 0.69 where it is halved."""
    redness: Floats
    """log(r / g), which shade does not change."""
    coloured: Bytes
    """1 on the skin that has not lost its colour. The light was fitted to this."""


@kernel
def correct_shading(crop: Crop, pigment: Pigment) -> Shading:
    """Fit the light, and divide it out."""
    sound = _coloured(crop)
    darkness, redness = np.empty(sound.shape, np.float32), np.empty(sound.shape, np.float32)
    _brightness(crop.rgb.reshape(3, -1), pigment, darkness.ravel(), redness.ravel())
    terms = _fit(*_samples(darkness, redness, crop.hsi[1], crop.facing, sound, crop.radius))
    _subtract_from_fit(darkness, crop.facing, terms, crop.radius)
    return Shading(darkness, redness, sound)


@inlined
def _coloured(crop: Crop) -> Bytes:
    counts = sampled_counts(crop.hsi[1], crop.skin, 0.0, 256.0, _STATISTICS_STEP)
    vivid = percentiles(counts.reshape((1, 256)), _VIVID)[0, 0] + 1 / 2
    coloured, least = np.empty(crop.skin.shape, np.uint8), np.uint8(vivid * _PALE)
    saturation, skin, out = crop.hsi[1].ravel(), crop.skin.ravel(), coloured.ravel()
    for i in range(len(out)):
        out[i] = skin[i] & (saturation[i] >= least)
    return coloured


@inlined
def _log(level: int) -> np.float32:
    """log(level + 6) to 1e-3, in a form that vectorises. The 6 calms the noise of black."""
    bits = np.float32(np.float32(level) + np.float32(6)).view(np.int32)
    exponent = np.float32(np.int32((bits >> 23) - 127))
    m = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(1 / 0x800000)
    a, b, c = _LOG_SERIES
    series = m * (np.float32(a) + m * (np.float32(b) + m * np.float32(c)))
    return exponent * np.float32(_LOG_2) + series


@inlined
def _brightness(rgb: Bytes, pigment: Pigment, out: Floats, redness: Floats) -> None:
    reds, greens = rgb[0], rgb[1]
    gain, least, most = np.float32(pigment[0]), np.float32(pigment[1]), np.float32(pigment[2])
    for i in range(len(out)):
        red, green = _log(reds[i]), _log(greens[i])
        redness[i] = red - green
        out[i] = max(red, green) + gain * min(max(red - green, least), most)


@inlined
def _samples(
    brightness: Floats,
    redness: Floats,
    saturation: Bytes,
    facing: Floats,
    sound: Bytes,
    radius: float,
) -> tuple[Floats, Floats, Floats, float]:
    """A sparse sample of the skin: each term's value there, its brightness, whether it has the
    colour of well-lit skin, and the brightness of that skin."""
    height, width = sound.shape
    most = (height // _SAMPLE_STEP + 1) * (width // _SAMPLE_STEP + 1)
    basis, seen = np.empty((_TERMS, most), np.float32), np.empty((3, most), np.float32)
    counts = np.zeros(512, np.int32)
    n = 0
    for row in range(_SAMPLE_STEP // 2, height, _SAMPLE_STEP):
        for column in range(_SAMPLE_STEP // 2, width, _SAMPLE_STEP):
            if sound[row, column]:
                slope = 1.0 - facing[row, column]
                x, y = (column - width / 2) / radius, (row - height / 2) / radius
                terms = 1.0, slope, slope * slope * slope, x, y, x * x, x * y, y * y
                for k in range(_TERMS):
                    basis[k, n] = terms[k]
                seen[0, n], seen[1, n] = brightness[row, column], redness[row, column]
                seen[2, n] = saturation[row, column]
                counts[int(64 * (seen[0, n] - _PRIOR[1] * slope))] += 1
                n += 1
    level, brighter = len(counts) - 1, 0
    while level and brighter + counts[level] <= n // 5:
        brighter += counts[level]
        level -= 1

    lit = lit_redness = lit_saturation = 0.0
    for i in range(n):
        if abs(seen[0, i] - level / 64 + _LIT_BELOW) < _LIT_SPAN:
            lit, lit_redness = lit + 1, lit_redness + seen[1, i]
            lit_saturation += seen[2, i]
    alike = np.empty(n, np.float32)
    for i in range(n):
        same_hue = abs(seen[1, i] * lit - lit_redness) < _SAME_HUE * lit
        alike[i] = same_hue and seen[2, i] * lit > lit_saturation - 10 * lit
    return basis, seen[0, :n], alike, level / 64


@inlined
def _fit(basis: Floats, seen: Floats, alike: Floats, lit_level: float) -> Array:
    """Reweighted least squares that hugs the bright side, since defects are the dark one.

    Shade keeps the skin's colour and rot changes it. So where most of the dim skin is `alike`,
    the light comes from one side, and the fit is freed to follow it.
    """
    terms, n = np.empty(_TERMS), len(seen)
    for k in range(_TERMS):
        terms[k] = _PRIOR[k] if k else lit_level
    if n < 2 * _TERMS:
        return terms
    dim = shaded = 0.0
    for i in range(n):
        if seen[i] < lit_level - _DIM:
            dim, shaded = dim + 1, shaded + alike[i]
    shade = (shaded + 1) / (dim + _FEW_DIM * n + 1)
    freedom = min(max((shade - _SHADE_FROM) / (_SHADE_TO - _SHADE_FROM), 0.0), 1.0)
    trust = np.float32(_MOST_TRUST * freedom)
    held = n * (1 - _MOST_FREEDOM * freedom)

    weights, system = np.empty(n, np.float32), np.empty((_TERMS, _TERMS + 1))
    for _ in range(4):
        weights[:] = 0
        for k in range(_TERMS):
            term, values = np.float32(terms[k]), basis[k]
            for i in range(n):
                weights[i] += term * values[i]
        for i in range(n):
            miss = (seen[i] - weights[i]) / np.float32(_OUTLIER)
            dark = max(np.float32(1) - miss * miss, np.float32(0))
            bright = np.float32(1) / (np.float32(1) + miss * miss)
            weights[i] = max(dark * dark if miss < 0 else bright, trust * alike[i])
        for j in range(_TERMS):
            for k in range(j, _TERMS):
                system[j, k] = system[k, j] = _weighted_dot(weights, basis[j], basis[k])
            stiffness = held * _STIFFNESS[j]
            system[j, j] += stiffness
            system[j, -1] = _weighted_dot(weights, basis[j], seen) + stiffness * _PRIOR[j]
        _solve(system, terms)
    return terms


@inlined
def _solve(system: Array, unknowns: Array) -> None:
    """Gauss-Jordan on a positive definite system. numba's own solver would need SciPy."""
    for j in range(_TERMS):
        for k in range(_TERMS):
            factor = system[k, j] / system[j, j] if k != j else 0.0
            for column in range(_TERMS + 1):
                system[k, column] -= factor * system[j, column]
    for j in range(_TERMS):
        unknowns[j] = system[j, -1] / system[j, j]


@inlined
def _weighted_dot(weights: Floats, a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for i in range(len(weights)):
        total += weights[i] * a[i] * b[i]
    return float(total)


@inlined
def _subtract_from_fit(brightness: Floats, facing: Floats, terms: Array, radius: float) -> None:
    height, width = brightness.shape
    per_slope, per_rim, per_xx = np.float32(terms[1]), np.float32(terms[2]), np.float32(terms[5])
    middle, per_pixel = np.float32(width / 2), np.float32(1 / radius)
    for line in range(height):
        y = (line - height / 2) / radius
        start = np.float32(terms[0] + y * (terms[4] + y * terms[7]))
        per_x = np.float32(terms[3] + y * terms[6])
        row, facings = brightness[line], facing[line]
        for i in range(width):
            x, slope = (np.float32(np.int32(i)) - middle) * per_pixel, np.float32(1) - facings[i]
            curved = slope * (per_slope + per_rim * slope * slope)
            row[i] = start + x * (per_x + x * per_xx) + curved - row[i]
