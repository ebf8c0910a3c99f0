"""Small dark spots, by Otsu's threshold on the levelled skin.

The network sees the fruit in cells of about 2.5 mm. It misses the smallest spots, and it cannot
place an edge as the full crop can.
"""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import otsu, sampled_counts
from station.vision.skin.kinds import Kind
from station.vision.skin.patches import Patch, Patches, find_patches, spot_area
from station.vision.skin.shading import Shading

# Darkness is in natural logs. These were set on spots painted on COFILAB's apples.
_LEAST_DARK, _MOST_DARK = 0.28, 0.36  # the bounds on Otsu's threshold, which would split any skin
_CORE_LEVELS = 0.6, 1.3  # a spot stands out at one of these even in the hollow of the stem
_IN_A_HOLLOW = 0.4  # the chance that a patch is the stem or calyx
_DARK_CLASS = 0.08  # of the skin: with less above it, Otsu's threshold has found only noise
_STEP = 4  # the threshold comes from one pixel in 16
_CRISP = 0.2  # the least step in darkness across an edge that is worth tracing
_PLAIN_SPOT_STEP, _PLAIN_SPOT_PEAK = 0.26, 0.45  # a lenticel is fainter
_PLAIN_SPOT_FILL = 0.45  # a stripe or a crease is longer
_PLAIN_SPOT_SHARE = 0.015  # of the fruit: the network can be trusted with anything larger
_LINE_FILL, _LONGEST_STALK = 0.3, 1.1  # the second is in the fruit's radii
_FINELY_SIZED = 0.4  # of the fruit's radius: a longer spot's edge pixels matter little
_LEAST_RESIZED, _MOST_RESIZED = 0.4, 2.5  # beyond these, its surroundings were not plain skin


class Spot(NamedTuple):
    patch: Patch
    among: Patches


def crisp_spots(crop: Crop, shading: Shading, chances: Floats) -> list[Spot]:
    """Dark patches with a sharp edge, and the sharp cores of those that fade into shade."""
    dark = _darker_than(_threshold(shading), crop, shading, chances)
    spots, candidates = list[Spot](), dark.each
    for level in (*_CORE_LEVELS, math.inf):
        # The hollow of an end may have a sharp edge of its own, and a spot in it.
        deep = (patch for patch in candidates if patch.peak_darkness > level)
        fading = {
            patch.label
            for patch in deep
            if not _is_crisp(patch) or dark.chances[patch.label, Kind.END] > _IN_A_HOLLOW
        }
        spots += [Spot(p, dark) for p in candidates if _is_crisp(p) and p.label not in fading]
        if not fading:
            break
        around, dark = dark.labels, _darker_than(level, crop, shading, chances)
        candidates = [p for p in dark.each if around.item(round(p.y), round(p.x)) in fading]
    return spots


@kernel
def _threshold(shading: Shading) -> float:
    level, above = otsu(sampled_counts(shading.darkness, shading.coloured, 0.0, 1.0, _STEP))
    split = (level + 1) / 256 if above >= _DARK_CLASS else 0.0
    return min(max(split, _LEAST_DARK), _MOST_DARK)


@kernel
def _darker_than(threshold: float, crop: Crop, shading: Shading, chances: Floats) -> Patches:
    dark: Bytes = np.empty_like(crop.skin)
    darkness, skin, out = shading.darkness.ravel(), crop.skin.ravel(), dark.ravel()
    for i in range(len(out)):
        out[i] = skin[i] & (darkness[i] > np.float32(threshold))
    return find_patches(dark, crop, shading, chances)


def _is_crisp(patch: Patch) -> bool:
    return patch.darkening > _CRISP and not patch.rim_share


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


def finely_sized(spot: Spot, crop: Crop) -> Patch:
    """A small spot with its edge pixels counted by how far they are covered."""
    patch, labels = spot.patch, spot.among.labels
    if patch.length > _FINELY_SIZED * crop.radius:
        return patch
    area = spot_area(crop.unfiltered, labels, patch.label, patch.x, patch.y, patch.length / 2)
    if not _LEAST_RESIZED < area / patch.area < _MOST_RESIZED:
        return patch
    return patch._replace(area=area, skin_area=patch.skin_area * area / patch.area)
