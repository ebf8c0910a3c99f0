"""Connected patches of suspect skin, each with the figures that decide what it is."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.masks import count_set
from station.vision.skin.shading import Shading

# Why a pixel is suspect. A pixel may have several reasons.
DARK, PALE, BROWN = 1, 2, 4
_LEAST_AREA = 3
_LEAST_FACING = 0.3  # beyond this the correction for foreshortening would magnify only noise


class Patch(NamedTuple):
    """Lengths and areas are in the crop's pixels."""

    area: float
    skin_area: float
    """Corrected for foreshortening, as `length` is."""
    label: int
    length: float
    x: float
    y: float
    peak_darkness: float
    darkness: float
    redness: float
    top_level: float
    """The mean of the brighter of red and green."""
    dark_share: float
    pale_share: float
    facing: float
    """Of its pixel nearest the fruit's middle."""
    rim_share: float
    """How much of its boundary is the skin's boundary too."""
    sharpness: float
    """The mean relative change in colour across its boundary."""
    darkening: float
    """The mean step in darkness across its boundary."""
    fill: float
    """1 for a disc, and near 0 for a line."""


@kernel
def with_area(patch: Patch, area: float) -> Patch:
    return Patch(area, patch.skin_area * area / patch.area, *patch[2:])


@kernel
def find_patches(marked: Bytes, crop: Crop, shading: Shading) -> tuple[Array, list[Patch]]:
    """A picture of labels, and each patch that is more than a speck. `marked` is on the skin."""
    picture = np.zeros(marked.shape, np.int32)
    suspect, labels, width = marked.ravel(), picture.ravel(), marked.shape[1]
    rgb, skin, facing = crop.rgb.reshape(3, -1), crop.skin.ravel(), crop.facing.ravel()
    darkness, redness = shading.darkness.ravel(), shading.redness.ravel()
    queue, patches, label = np.empty(count_set(marked), np.int32), [], 0
    words = suspect.view(np.uint64)  # most of the picture is clear, so skip it eight at a time
    for word in range(len(words)):
        if not words[word]:
            continue
        for seed in range(8 * word, 8 * word + 8):
            if not suspect[seed] or labels[seed]:
                continue
            label += 1
            labels[seed], queue[0] = label, seed
            head, tail = 0, 1
            while head < tail:
                for row in (queue[head] - width, queue[head] + 0, queue[head] + width):
                    for near in range(row - 1, row + 2):
                        if suspect[near] and not labels[near]:
                            labels[near], queue[tail] = label, near
                            tail += 1
                head += 1
            if tail >= _LEAST_AREA:
                pixels = queue[:tail]
                patches.append(
                    _describe(label, pixels, suspect, width, rgb, skin, facing, darkness, redness)
                )
    return picture, patches


@kernel
def _describe(
    label: int,
    pixels: Array,
    suspect: Bytes,
    width: int,
    rgb: Bytes,
    skin: Bytes,
    facing: Floats,
    darkness: Floats,
    redness: Floats,
) -> Patch:
    skin_area = sum_x = sum_y = sum_darkness = sum_redness = level = 0.0
    peak = most_facing = change = darkening = 0.0
    dark = pale = sides = rim_sides = 0
    for at in pixels:
        y, x = divmod(at, width)
        sum_x, sum_y = sum_x + x, sum_y + y
        skin_area += 1 / max(facing[at], _LEAST_FACING)
        sum_darkness += darkness[at]
        sum_redness += redness[at]
        peak, most_facing = max(peak, darkness[at]), max(most_facing, facing[at])
        level += max(rgb[0, at], rgb[1, at])
        dark += suspect[at] & DARK != 0
        pale += suspect[at] & PALE != 0
        for step in (-width, -1, 1, width):
            if suspect[at + step]:
                continue
            sides += 1
            if not skin[at + step]:
                rim_sides += 1
                continue
            inner = at - step if suspect[at - step] else at + 0
            outer = at + 2 * step if skin[at + 2 * step] else at + step
            change += _difference(rgb, inner, outer)
            darkening += darkness[inner] - darkness[outer]
    n, inner_sides = float(len(pixels)), max(sides - rim_sides, 1)
    end, _ = _farthest(pixels, width, facing, pixels[0])
    length = 1 + _farthest(pixels, width, facing, end)[1]
    return Patch(
        area=n,
        skin_area=skin_area,
        label=label,
        length=length,
        x=sum_x / n,
        y=sum_y / n,
        peak_darkness=peak,
        darkness=sum_darkness / n,
        redness=sum_redness / n,
        top_level=level / n,
        dark_share=dark / n,
        pale_share=pale / n,
        facing=most_facing,
        rim_share=rim_sides / sides,
        sharpness=change / inner_sides,
        darkening=darkening / inner_sides,
        fill=skin_area / (math.pi * length**2 / 4),
    )


@kernel
def _difference(rgb: Bytes, a: int, b: int) -> float:
    largest = level = 0.0
    for c in range(3):
        largest = max(largest, abs(float(rgb[c, a]) - float(rgb[c, b])))
        level = max(level, float(rgb[c, a]), float(rgb[c, b]))
    return largest / (level + 6)


@kernel
def _farthest(pixels: Array, width: int, facing: Floats, origin: int) -> tuple[int, float]:
    """The pixel farthest from `origin`, and the distance, taking the fruit to be a ball."""
    radius = width / 2
    from_y, from_x = divmod(origin, width)
    farthest, most = origin, 0.0
    for at in pixels:
        y, x = divmod(at, width)
        squared = (
            (x - from_x) ** 2 + (y - from_y) ** 2 + (radius * (facing[at] - facing[origin])) ** 2
        )
        if squared > most:
            farthest, most = at, squared
    return farthest, most**0.5


@kernel
def spot_area(rgb: Bytes, labels: Array, label: int, x: float, y: float, reach: float) -> float:
    """The area in pixels of a small dark patch, counting edge pixels by how far they are covered.

    A threshold would make a spot five pixels wide a quarter too large or too small.
    """
    height, width = labels.shape
    top, bottom = max(int(y - reach) - 2, 1), min(int(y + reach) + 4, height - 1)
    left, right = max(int(x - reach) - 2, 1), min(int(x + reach) + 4, width - 1)
    edge = np.empty((bottom - top) * (right - left))
    n_edge = n_core = n_around = 0
    core, around, darkest = 0.0, 0.0, np.inf
    for row in range(top, bottom):
        for column in range(left, right):
            inside = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    inside += labels[row + dy, column + dx] == label
            level = float(rgb[0, row, column]) + float(rgb[1, row, column])
            if inside == 9:
                core, n_core = core + level, n_core + 1
            elif inside:
                edge[n_edge], n_edge = level, n_edge + 1
                darkest = min(darkest, level)
            elif not labels[row, column] and (column - x) ** 2 + (row - y) ** 2 < (reach + 3) ** 2:
                around, n_around = around + level, n_around + 1
    full = core / n_core if n_core else darkest
    if not n_around or around / n_around <= full:
        return 0.0
    skin = around / n_around
    area = float(n_core)
    for level in edge[:n_edge]:
        area += min(max((skin - level) / (skin - full), -0.2), 1.0)
    return area
