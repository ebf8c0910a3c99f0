"""Connected patches of suspect skin, each with the figures that decide what it is."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.masks import count_set
from station.vision.skin.shading import Shading

_LEAST_AREA = 3
_MOST_SAMPLED = 200  # of a patch's pixels, for its kind
_MOST_OVERSHOOT = 0.2  # of a pixel: noise brightens an edge pixel as often as it darkens one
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
    pale_share: float
    rim_share: float
    """How much of its boundary is the skin's boundary too."""
    darkening: float
    """The mean step in darkness across its boundary."""
    fill: float
    """1 for a disc, and near 0 for a line."""


class Patches(NamedTuple):
    labels: Array
    """A picture of each pixel's patch's label, or 0."""
    each: list[Patch]
    chances: Array
    """(labels, kinds): the mean over each patch of what the network took it for."""


@kernel
def find_patches(marked: Bytes, crop: Crop, shading: Shading, chances: Floats) -> Patches:
    """Each patch that is more than a speck. `marked` must lie within the fruit."""
    picture = np.zeros(marked.shape, np.int32)
    suspect, labels, width = marked.ravel(), picture.ravel(), marked.shape[1]
    queue, patches, label = np.empty(count_set(marked), np.int32), [], 0
    means = np.empty((len(queue) + 1, len(chances)), np.float32)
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
                patches.append(_describe(label, queue[:tail], suspect, crop, shading))
                _mean_chances(queue[:tail], (len(marked), width), chances, means[label])
    return Patches(picture, patches, means)


@kernel
def _mean_chances(pixels: Array, shape: tuple[int, int], chances: Floats, out: Floats) -> None:
    """`chances` is (kinds, cells, cells), spread evenly over a picture of this shape."""
    (height, width), cells = shape, chances.shape[1]
    sampled = pixels[:: 1 + len(pixels) // _MOST_SAMPLED]
    out[:] = 0
    for at in sampled:
        y, x = divmod(at, width)
        row, column = y * cells // height, x * cells // width
        for kind in range(len(chances)):
            out[kind] += chances[kind, row, column] / len(sampled)


@kernel
def _describe(label: int, pixels: Array, suspect: Bytes, crop: Crop, shading: Shading) -> Patch:
    skin, facing, width = crop.skin.ravel(), crop.facing.ravel(), crop.grid.width
    darkness, coloured = shading.darkness.ravel(), shading.coloured.ravel()
    skin_area = sum_x = sum_y = sum_darkness = peak = darkening = 0.0
    pale = sides = rim_sides = 0
    for at in pixels:
        y, x = divmod(at, width)
        sum_x, sum_y = sum_x + x, sum_y + y
        skin_area += 1 / max(facing[at], _LEAST_FACING)
        sum_darkness += darkness[at]
        peak = max(peak, darkness[at])
        pale += skin[at] > coloured[at]
        for step in (-width, -1, 1, width):
            if suspect[at + step]:
                continue
            sides += 1
            if not skin[at + step]:
                rim_sides += 1
                continue
            inner = at - step if suspect[at - step] else at + 0
            outer = at + 2 * step if skin[at + 2 * step] else at + step
            darkening += darkness[inner] - darkness[outer]
    n = float(len(pixels))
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
        pale_share=pale / n,
        rim_share=rim_sides / sides,
        darkening=darkening / max(sides - rim_sides, 1),
        fill=skin_area / (math.pi * length**2 / 4),
    )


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
    return farthest, math.sqrt(most)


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
        area += min(max((skin - level) / (skin - full), -_MOST_OVERSHOOT), 1.0)
    return area
