"""Small dark spots, by Otsu's threshold on the levelled skin.

The network sees the fruit in cells of about 2.5 mm. It misses the smallest spots, and it cannot
place an edge as the full crop can.
"""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import otsu, sampled_counts
from station.vision.skin.kinds import Kind
from station.vision.skin.patches import Patch, describe, parts_of, relief_of
from station.vision.skin.shading import Shading

# Darkness is in natural logs. These were set on spots painted on COFILAB's apples.
_LEAST_DARK, _MOST_DARK = 0.28, 0.36  # the bounds on Otsu's threshold, which would split any skin
_CORE_LEVELS = 0.6, 1.3, math.inf  # a spot stands out at one of these even in the stem's hollow
_IN_A_HOLLOW = 0.4  # the chance that a patch is the stem or calyx
_DARK_CLASS = 0.08  # of the skin: with less above it, Otsu's threshold has found only noise
_STEP = 4  # the threshold comes from one pixel in 16
_CRISP = 0.2  # the least step in darkness across an edge that is worth tracing
_PLAIN_SPOT_STEP, _PLAIN_SPOT_PEAK = 0.26, 0.45  # a lenticel is fainter
_PLAIN_SPOT_FILL = 0.45  # a stripe or a crease is longer
_PLAIN_SPOT_SHARE = 0.015  # of the fruit: the network can be trusted with anything larger
_LINE_FILL, _LONGEST_STALK = 0.3, 1.1  # the second is in the fruit's radii
_FINELY_SIZED = 0.4  # of the fruit's radius: a longer spot's edge pixels matter little
_MOST_OVERSHOOT = 0.2  # of a pixel: noise brightens an edge pixel as often as it darkens one
_LEAST_RESIZED, _MOST_RESIZED = 0.4, 2.5  # beyond these, its surroundings were not plain skin


@kernel
def crisp_spots(crop: Crop, shading: Shading, chances: Floats) -> list[Patch]:
    """Dark patches with a sharp edge, and the sharp cores of those that fade into shade."""
    dark: Bytes = np.empty(crop.skin.shape, np.uint8)
    darkness, skin, marked = shading.darkness.ravel(), crop.skin.ravel(), dark.ravel()
    threshold, spots = np.float32(_threshold(shading)), []
    for i in range(len(marked)):
        marked[i] = skin[i] & (darkness[i] > threshold)
    for core_level in _CORE_LEVELS:
        cores = np.zeros(dark.shape, np.uint8)
        in_core, found = cores.ravel(), False
        for pixels in parts_of(dark):
            relief = relief_of(pixels, dark, crop, shading)
            has_core = relief.peak_darkness > core_level
            if relief.darkening > _CRISP and not relief.at_rim:
                patch = describe(pixels, relief, crop, shading, chances)
                # The hollow of an end may have a sharp edge of its own, and a spot in it.
                if not (has_core and patch.chances[Kind.END.value] > _IN_A_HOLLOW):
                    spots.append(patch)
                    continue
            for i in range(len(pixels) * has_core):
                in_core[pixels[i]], found = darkness[pixels[i]] > core_level, True
        if not found:
            break
        dark = cores
    return spots


@inlined
def _threshold(shading: Shading) -> float:
    level, above = otsu(sampled_counts(shading.darkness, shading.coloured, 0.0, 1.0, _STEP))
    split = (level + 1) / 256 if above >= _DARK_CLASS else 0.0
    return min(max(split, _LEAST_DARK), _MOST_DARK)


def is_plainly_a_spot(patch: Patch, crop: Crop) -> bool:
    """Whether a crisp patch needs no word from the network to count."""
    return (
        patch.darkening > _PLAIN_SPOT_STEP
        and patch.peak_darkness > _PLAIN_SPOT_PEAK
        and patch.fill > _PLAIN_SPOT_FILL
        and patch.area < _PLAIN_SPOT_SHARE * crop.area
    )


def is_plainly_a_split(patch: Patch, crop: Crop) -> bool:
    """The network takes a straight dark line for a stalk, but no stalk is this long."""
    is_dark = patch.darkening > _PLAIN_SPOT_STEP and patch.peak_darkness > _PLAIN_SPOT_PEAK
    return is_dark and patch.fill < _LINE_FILL and patch.length > _LONGEST_STALK * crop.radius


def finely_sized(spot: Patch, crop: Crop, shading: Shading) -> Patch:
    """A small spot with its edge pixels counted by how far they are covered."""
    if spot.length > _FINELY_SIZED * crop.radius:
        return spot
    area = _covered(spot.pixels, spot.x, spot.y, spot.length / 2, crop.unfiltered, shading.darkness)
    if not _LEAST_RESIZED < area / spot.area < _MOST_RESIZED:
        return spot
    return spot._replace(area=area, skin_area=spot.skin_area * area / spot.area)


@kernel
def _covered(
    pixels: Array, x: float, y: float, reach: float, rgb: Bytes, darkness: Floats
) -> float:
    """A threshold would make a spot five pixels wide a quarter too large or too small."""
    height, width = darkness.shape
    neighbours, faintest = np.zeros((height, width), np.uint8), np.float32(np.inf)
    for i in range(len(pixels)):
        row, column = pixels[i] // width, pixels[i] % width
        faintest = min(faintest, darkness[row, column])
        for down in range(-1, 2):
            for right in range(-1, 2):
                neighbours[row + down, column + right] += 1
    core = edge = around = 0.0
    n_core, n_around, darkest = 0, 0, math.inf
    rows = range(max(int(y - reach) - 2, 1), min(int(y + reach) + 4, height - 1))
    columns = range(max(int(x - reach) - 2, 1), min(int(x + reach) + 4, width - 1))
    for row in rows:
        for column in columns:
            level, near = _level(rgb, row, column), math.hypot(column - x, row - y) < reach + 3
            if neighbours[row, column] == 9:
                core, n_core = core + level, n_core + 1
            elif neighbours[row, column]:
                darkest = min(darkest, level)
            elif near and darkness[row, column] < faintest:
                around, n_around = around + level, n_around + 1
    full, skin = core / n_core if n_core else darkest, around / max(n_around, 1)
    if skin <= full:
        return 0.0
    for row in rows:
        for column in columns:
            if 0 < neighbours[row, column] < 9:
                cover = (skin - _level(rgb, row, column)) / (skin - full)
                edge += min(max(cover, -_MOST_OVERSHOOT), 1.0)
    return n_core + edge


@inlined
def _level(rgb: Bytes, row: int, column: int) -> float:
    return float(rgb[0, row, column]) + float(rgb[1, row, column])
