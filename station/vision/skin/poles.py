"""The stem's cavity and the calyx, which are dark but are not defects.

Both lie in a hollow, so the skin darkens gradually towards them. A spot sits on level skin,
and rot has no sound skin close around it.
"""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.skin.patches import Patch
from station.vision.skin.shading import Shading

CORE_DARKNESS = 0.55  # a pole or a spot is at least this dark
_CORE_SHARE = (0.0012, 0.09)  # of the fruit's area
_HOLLOW = 0.3  # of the fruit's radius: how far the hollow reaches beyond the core
_LEAST_HALO = 0.09  # darkness just outside the core, over that of the surround
_MOST_SURROUND = 0.16  # darkness at the hollow's edge
_UNEVEN = 0.1  # darkness by which a hollow may differ from one side to the other


class Pole(NamedTuple):
    x: float
    y: float
    core_radius: float
    radius: float
    profile: Floats
    """The median darkness at each whole pixel's distance from the centre."""


@kernel
def is_crisp_spot(patch: Patch, least_darkening: float) -> bool:
    return patch.darkening > least_darkening and patch.fill > 0.7 and patch.rim_share == 0


@kernel
def find_pole(cores: list[Patch], crop: Crop, shading: Shading) -> Pole | None:
    """Which of the darkest patches lies in a hollow. A view shows one pole at most."""
    best, deepest = None, 0.0
    for patch in cores:
        if _could_be_pole(patch, crop):
            pole, depth = _hollow_around(patch, crop, shading)
            if depth > deepest:
                best, deepest = pole, depth
    return best


@kernel
def _hollow_around(patch: Patch, crop: Crop, shading: Shading) -> tuple[Pole, float]:
    """A dark core as a Pole, and how marked its hollow is: 0 if there is none."""
    x, y, core = patch.x, patch.y, math.sqrt(patch.area / math.pi)
    radius = core + _HOLLOW * crop.radius
    rings = _ring_medians(shading.darkness, crop.skin, x, y, int(radius) + 1)
    # A stem or a spot that adjoins the core adds to its area, but not to most of a ring.
    last_dark = len(rings) - 1
    while last_dark and rings[last_dark] <= CORE_DARKNESS:
        last_dark -= 1
    core, surround = min(core, last_dark + 1.0), rings[-1]
    halo = rings[min(round(core + 0.035 * crop.radius), len(rings) - 1)] - surround
    is_hollow = halo > _LEAST_HALO and surround < _MOST_SURROUND
    return Pole(x, y, core, radius, rings), halo * core * is_hollow


@kernel
def _could_be_pole(patch: Patch, crop: Crop) -> bool:
    share = patch.area / crop.area
    # The wider a hollow, the blacker its bottom. Rot of that size is an even brown.
    deep_enough = patch.peak_darkness > min(0.6 + 25 * share, 2.3) and patch.redness < 0.55
    in_size = _CORE_SHARE[0] < share < _CORE_SHARE[1]
    return in_size and deep_enough and patch.rim_share < 0.45 and not is_crisp_spot(patch, 0.6)


_RAYS = 24
_COS = np.cos(np.arange(_RAYS) * 2 * np.pi / _RAYS)
_SIN = np.sin(np.arange(_RAYS) * 2 * np.pi / _RAYS)


@kernel
def _ring_medians(darkness: Floats, skin: Bytes, x: float, y: float, rings: int) -> Floats:
    height, width = skin.shape
    medians, ring = np.zeros(rings, np.float32), np.empty(_RAYS, np.float32)
    for radius in range(rings):
        n = 0
        for ray in range(_RAYS):
            column, row = int(x + radius * _COS[ray] + 0.5), int(y + radius * _SIN[ray] + 0.5)
            if 0 <= row < height and 0 <= column < width and skin[row, column]:
                at = n
                while at and ring[at - 1] > darkness[row, column]:
                    ring[at] = ring[at - 1]
                    at -= 1
                ring[at] = darkness[row, column]
                n += 1
        if n:
            medians[radius] = ring[n // 2]
    return medians


@kernel
def level_hollow(pole: Pole, shading: Shading) -> Shading:
    """`shading` without the hollow's own shade and russet, but with what else lies in it."""
    darkness, redness = shading.darkness.copy(), shading.redness.copy()
    height, width = darkness.shape
    x, y, reach = pole.x, pole.y, len(pole.profile)
    left, right = max(int(x) - reach, 0), min(int(x) + reach + 1, width)
    distances = np.empty(right - left, np.float32)
    for row in range(max(int(y) - reach, 0), min(int(y) + reach + 1, height)):
        dark, red = darkness[row, left:], redness[row, left:]
        for i in range(len(distances)):
            distances[i] = np.sqrt(np.float32((left + i - x) ** 2 + (row - y) ** 2))
        for i in range(len(distances)):
            ring = np.uint32(distances[i] + np.float32(0.5))
            if distances[i] < pole.core_radius + 1:
                dark[i], red[i] = 0, -1
            elif ring < reach:
                dark[i], red[i] = dark[i] - max(pole.profile[ring], 0) - _UNEVEN, -1
    return Shading(darkness, redness)
