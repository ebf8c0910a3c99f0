"""Which pixels of an overview are not the belt, whatever colour the belt is."""

from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, inlined, kernel
from station.vision.pixels.histograms import count_of, otsu
from station.vision.pixels.median import median_filtered

# These were set by eye on the dark belts of COFILAB, on concrete, and on rendered belts.
# Colour distances, where 255 is a pixel as far from the belt's hue as it is bright.
_LEAST_COLOUR, _MOST_COLOUR = 26, 56
_BELOW_OTSU = 0.7  # of Otsu's split, so that a fruit's dim rim falls on the fruit's side
_BRIGHTER = 1.5  # times the belt's brightest: no shadow or stain on the belt reaches this
_NEUTRAL = 0.2  # the most saturation that a white, grey or dark belt shows
_DARK_NOISE = 15.0  # grey levels in which a colour means little
_LEAST_BELT = 0.04  # of the border: with less that is neutral or blue, the belt is a warm colour
_SHADOW_TINT = 0.4  # of the belt's level, below which a shadow takes the fruit's hue
_MOSTLY_BLUE = 0.6  # of a pixel's difference from the belt
_PLAIN = 0.85  # of the border. A neighbour may be coming into view on the rest.
_MEDIAN, _NEARLY_ALL = 0.5, 0.97


class Contrast(NamedTuple):
    """How an overview differs from the belt."""

    differing: Bytes
    """1 where a pixel has another colour than the belt or is far brighter: never a shadow."""
    belt_level: float
    """The mean intensity of the belt at the frame's border."""
    plain: bool
    """Whether the border is nearly all of one colour, which is neutral or blue."""
    darkest: float
    """The least intensity in the overview."""


@kernel
def contrast_with_belt(overview: Bytes) -> Contrast:
    """Otsu's threshold on colour distance, bounded so that an empty belt is not split."""
    shape = overview.shape[1], overview.shape[2]
    distance, intensity = np.empty(shape, np.uint8), np.empty(shape, np.uint8)
    differing = np.empty(shape, np.uint8)
    brightest, noise, level, on_belt = _measure_distance(
        median_filtered(overview), distance, intensity
    )
    distances, intensities, out = distance.ravel(), intensity.ravel(), differing.ravel()
    counts = np.zeros((4, 256), np.int32)
    for i in range(len(distances)):
        counts[i & 3, distances[i]] += 1
    for k in range(256):
        counts[0, k] += counts[1, k] + counts[2, k] + counts[3, k]
    split, _ = otsu(counts[0])
    coloured = np.uint8(min(max(_BELOW_OTSU * split, 3 * noise, _LEAST_COLOUR), _MOST_COLOUR))
    bright = np.uint8(min(int(_BRIGHTER * brightest) + 12, 255))
    darkest = np.uint8(255)
    for i in range(len(out)):
        out[i] = (distances[i] > coloured) | (intensities[i] > bright)
        darkest = min(darkest, intensities[i])
    bare, ring = 0, _border(differing)
    for i in range(len(ring)):
        bare += on_belt[i] > ring[i]
    return Contrast(differing, level, bare > _PLAIN * len(ring), float(darkest))


@inlined
def _border(plane: Array) -> Array:
    height, width = plane.shape
    ring = np.empty(2 * (height + width), np.uint8)
    for x in range(width):
        ring[2 * x], ring[2 * x + 1] = plane[0, x], plane[-1, x]
    for y in range(height):
        ring[2 * (width + y)], ring[2 * (width + y) + 1] = plane[y, 0], plane[y, -1]
    return ring


@inlined
def _quantile(values: Bytes, chosen: Array, share: float) -> float:
    counts = np.zeros(256, np.int32)
    for i in range(len(values)):
        counts[values[i]] += chosen[i]
    wanted, level = share * count_of(counts), 0
    while wanted > counts[level]:
        wanted -= counts[level]
        level += 1
    return float(level)


@inlined
def _measure_distance(
    planes: Bytes, distance: Bytes, intensity: Bytes
) -> tuple[float, float, float, Bytes]:
    """Fill both pictures; return the belt's top intensity, its colour noise and mean, and where
    on the border it has a belt's colour.

    The belt is what lines the frame. Where fruit crowds the border too, the belt is the part
    that has a belt's colour: neutral or blue.
    """
    reds, greens, blues = _border(planes[0]), _border(planes[1]), _border(planes[2])
    belt_coloured = np.empty(len(reds), np.uint8)
    for i in range(len(reds)):
        warm = max(float(reds[i]), float(greens[i]))
        belt_coloured[i] = warm - blues[i] < _NEUTRAL * (warm + _DARK_NOISE)
    warm_belt = count_of(belt_coloured) < _LEAST_BELT * len(reds)
    on_belt = np.empty(len(reds), np.uint8)
    for i in range(len(reds)):
        on_belt[i] = belt_coloured[i] | warm_belt
    # The offset leans a dark belt, whose hue is mostly noise, towards neutral.
    red = _quantile(reds, on_belt, _MEDIAN) + 5
    green = _quantile(greens, on_belt, _MEDIAN) + 5
    blue = _quantile(blues, on_belt, _MEDIAN) + 5
    norm = np.sqrt(red * red + green * green + blue * blue)
    to_r, to_g, to_b = np.float32(red / norm), np.float32(green / norm), np.float32(blue / norm)
    # Deep shadow is lit by the fruit and takes its hue, so colour counts for less in the dark.
    offset = np.float32(_DARK_NOISE + min(_SHADOW_TINT * norm, 80))

    all_r, all_g, all_b = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    distances, intensities = distance.ravel(), intensity.ravel()
    for i in range(len(distances)):
        r, g, b = np.float32(all_r[i]), np.float32(all_g[i]), np.float32(all_b[i])
        # A shadow moves a pixel along the belt's colour, so only what lies across it counts.
        along = r * to_r + g * to_g + b * to_b
        across = np.sqrt(max(r * r + g * g + b * b - along * along, np.float32(0)))
        mean = (r + g + b) * np.float32(1 / 3)
        scaled = np.float32(255) * across / (mean + offset)
        # No fruit is bluer than such a belt: that is a marker, or a shadow lit by the sky.
        bluer = (b - along * to_b > np.float32(_MOSTLY_BLUE) * across) & (r * to_g <= g * to_r)
        distances[i] = 0 if bluer and not warm_belt else np.int32(min(scaled, np.float32(255)))
        intensities[i] = np.int32(mean + np.float32(0.5))
    levels, total = _border(intensity), 0
    for i in range(len(levels)):
        total += levels[i] if on_belt[i] else 0
    return (
        _quantile(levels, on_belt, _NEARLY_ALL),
        _quantile(_border(distance), on_belt, _MEDIAN),
        total / count_of(on_belt),
        belt_coloured,
    )
