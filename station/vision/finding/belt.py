"""Which pixels of an overview are not the belt, whatever colour the belt is."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, kernel
from station.vision.pixels.histograms import otsu
from station.vision.pixels.median import median_filtered

# Colour distances, where 255 is a pixel as far from the belt's hue as it is bright.
_LEAST_COLOUR, _MOST_COLOUR = 26, 56
_NEUTRAL = 0.2  # the most saturation that a white, grey or dark belt shows
_DARK_BELT = 40
_DARK_NOISE = 15.0  # grey levels in which a colour means little


class Contrast(NamedTuple):
    """How each pixel of an overview differs from the belt."""

    certain: Bytes
    """1 where a pixel has another colour than the belt or is far brighter: never a shadow."""
    distance: Bytes
    intensity: Bytes
    belt_intensity: float
    belt_distance: float
    belt_level: float
    """The mean intensity of the belt at the frame's border."""

    def doubtful(self) -> Iterator[Bytes]:
        """`certain`, widened in turn by each sign of grey skin. Any of them may be shadow."""
        if self.belt_intensity < _DARK_BELT:
            return  # grey skin is brighter than this belt, so it is certain already
        faint = self.distance > max(_LEAST_COLOUR / 2, 2.5 * self.belt_distance)
        yield np.asarray(self.certain | faint, np.uint8)
        for sharpness in (0.1, 0.03):
            yield self.edged(sharpness)

    def black(self) -> Bytes:
        """Darker than a shadow, but not the dead black of a part of the frame that is masked."""
        darkest_shadow = int(0.35 * self.belt_intensity) - 10
        return np.asarray(
            (self.intensity > 4) & (self.intensity < max(darkest_shadow, 0)), np.uint8
        )

    def edged(self, sharpness: float) -> Bytes:
        """`certain`, and every step in intensity above `sharpness` times the belt's own."""
        square = np.ones((3, 3), np.uint8)
        # Only the dark side of a step is marked, so the region ends at the fruit's edge.
        slope = cv2.subtract(cv2.dilate(self.intensity, square), self.intensity)
        grain = float(np.median(_border(slope)))
        sharp = slope > max(6 * grain, sharpness * self.belt_intensity, 5)
        closed = cv2.morphologyEx(self.certain | sharp.view(np.uint8), cv2.MORPH_CLOSE, square)
        return np.asarray(closed, np.uint8)


@kernel
def contrast_with_belt(overview: Bytes) -> Contrast:
    """Otsu's threshold on colour distance, bounded so that an empty belt is not split."""
    distance = np.empty(overview.shape[1:], np.uint8)
    intensity, certain = np.empty_like(distance), np.empty_like(distance)
    typical, brightest, noise, level = _measure_distance(
        median_filtered(overview), distance, intensity
    )
    distances, intensities, out = distance.ravel(), intensity.ravel(), certain.ravel()
    counts = np.zeros((4, 256), np.int32)
    for i in range(len(distances)):
        counts[i & 3, distances[i]] += 1
    split, _ = otsu(counts[0] + counts[1] + counts[2] + counts[3])
    coloured = np.uint8(min(max(0.7 * split, 3 * noise, _LEAST_COLOUR), _MOST_COLOUR))
    bright = np.uint8(min(int(1.5 * brightest) + 12, 255))
    for i in range(len(out)):
        out[i] = (distances[i] > coloured) | (intensities[i] > bright)
    return Contrast(certain, distance, intensity, typical, noise, level)


@kernel
def _border(plane: Array) -> Array:
    height, width = plane.shape
    ring = np.empty(2 * (height + width), np.uint8)
    for x in range(width):
        ring[2 * x], ring[2 * x + 1] = plane[0, x], plane[-1, x]
    for y in range(height):
        ring[2 * (width + y)], ring[2 * (width + y) + 1] = plane[y, 0], plane[y, -1]
    return ring


@kernel
def _quantile(values: Bytes, chosen: Array, share: float) -> float:
    counts = np.zeros(256, np.int64)
    for i in range(len(values)):
        counts[values[i]] += chosen[i]
    wanted, level = share * counts.sum(), 0
    while wanted > counts[level]:
        wanted -= counts[level]
        level += 1
    return float(level)


@kernel
def _measure_distance(
    planes: Bytes, distance: Bytes, intensity: Bytes
) -> tuple[float, float, float, float]:
    """Fill both pictures; return the belt's usual and top intensity, colour noise and mean.

    The belt is what lines the frame. Where fruit crowds the border too, the belt is the part
    that has a belt's colour: neutral or blue.
    """
    reds, greens, blues = _border(planes[0]), _border(planes[1]), _border(planes[2])
    on_belt = np.empty(len(reds), np.uint8)
    for i in range(len(reds)):
        warm = max(float(reds[i]), float(greens[i]))
        on_belt[i] = warm - blues[i] < _NEUTRAL * (warm + _DARK_NOISE)
    warm_belt = on_belt.sum() < 0.04 * len(on_belt)
    if warm_belt:
        on_belt[:] = 1
    # The offset leans a dark belt, whose hue is mostly noise, towards neutral.
    red = _quantile(reds, on_belt, 0.5) + 5
    green = _quantile(greens, on_belt, 0.5) + 5
    blue = _quantile(blues, on_belt, 0.5) + 5
    norm = (red * red + green * green + blue * blue) ** 0.5
    to_r, to_g, to_b = np.float32(red / norm), np.float32(green / norm), np.float32(blue / norm)
    # Deep shadow is lit by the fruit and takes its hue, so colour counts for less in the dark.
    offset = np.float32(_DARK_NOISE + min(0.4 * norm, 80))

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
        bluer = (b - along * to_b > np.float32(0.6) * across) & (r * to_g <= g * to_r)
        distances[i] = 0 if bluer and not warm_belt else np.int32(min(scaled, np.float32(255)))
        intensities[i] = np.int32(mean + np.float32(0.5))
    levels = _border(intensity)
    return (
        _quantile(levels, on_belt, 0.85),
        _quantile(levels, on_belt, 0.97),
        _quantile(_border(distance), on_belt, 0.5),
        (levels * on_belt).sum() / on_belt.sum(),
    )
