"""Connected patches of suspect skin, each with the figures that decide what it is."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.masks import count_set
from station.vision.skin.shading import Shading

_LEAST_AREA = 3
_MOST_SAMPLED = 200  # of a patch's pixels, for its kind
_LEAST_FACING = 0.3  # beyond this the correction for foreshortening would magnify only noise


class Patch(NamedTuple):
    """Lengths and areas are in the crop's pixels."""

    pixels: Array
    """Flat indices into the crop's planes."""
    chances: Floats
    """By kind: the mean over the patch of what the network took it for."""
    area: float
    skin_area: float
    """Corrected for foreshortening, as `length` is."""
    length: float
    x: float
    y: float
    peak_darkness: float
    darkness: float
    pale_share: float
    darkening: float
    """The mean step in darkness across its boundary."""

    @property
    def fill(self) -> float:
        """1 for a disc, and near 0 for a line."""
        return self.skin_area / (math.pi * self.length**2 / 4)


class Relief(NamedTuple):
    """How a patch stands out from the skin around it. It costs far less than a `Patch`."""

    darkening: float
    peak_darkness: float
    at_rim: bool


@kernel
def find_patches(marked: Bytes, crop: Crop, shading: Shading, chances: Floats) -> list[Patch]:
    """`marked` must lie within the fruit."""
    return [
        describe(pixels, relief_of(pixels, marked, crop, shading), crop, shading, chances)
        for pixels in parts_of(marked)
    ]


@inlined
def parts_of(marked: Bytes) -> list[Array]:
    """The flat indices of each connected part that is more than a speck."""
    flat, width = marked.ravel(), marked.shape[1]
    left, queue = np.empty(len(flat), np.uint8), np.empty(count_set(marked), np.uint32)
    for i in range(len(flat)):
        left[i] = flat[i]
    parts, tail = [], 0
    words = left.view(np.uint64)  # most of the picture is clear, so skip it eight at a time
    for word in range(len(words)):
        for seed in range(8 * word, 8 * word + 8 * (words[word] != 0)):
            if not left[seed]:
                continue
            first = head = tail
            left[seed], queue[tail], tail = 0, seed, tail + 1
            while head < tail:
                for down in range(-1, 2):
                    for right in range(-1, 2):
                        near = np.uint32(queue[head] + down * width + right)
                        if left[near]:
                            left[near], queue[tail], tail = 0, near, tail + 1
                head += 1
            if tail - first >= _LEAST_AREA:
                parts.append(queue[first:tail])
    return parts


@inlined
def relief_of(pixels: Array, marked: Bytes, crop: Crop, shading: Shading) -> Relief:
    suspect, skin, darkness = marked.ravel(), crop.skin.ravel(), shading.darkness.ravel()
    width, darkening, peak, sides, at_rim = crop.grid.width, 0.0, np.float32(0), 0, False
    for i in range(len(pixels)):
        at = pixels[i]
        peak = max(peak, darkness[at])
        for step in (-width, -1, 1, width):
            beside, behind = np.uint32(at + step), np.uint32(at - step)
            if suspect[beside]:
                continue
            if not skin[beside]:
                at_rim = True
                continue
            beyond = np.uint32(beside + step)
            inner, outer = behind if suspect[behind] else at, beyond if skin[beyond] else beside
            darkening, sides = darkening + darkness[inner] - darkness[outer], sides + 1
    return Relief(darkening / max(sides, 1), float(peak), at_rim)


@inlined
def describe(pixels: Array, relief: Relief, crop: Crop, shading: Shading, chances: Floats) -> Patch:
    skin, facing, width = crop.skin.ravel(), crop.facing.ravel(), np.uint32(crop.grid.width)
    darkness, coloured = shading.darkness.ravel(), shading.coloured.ravel()
    skin_area = sum_x = sum_y = sum_darkness = pale = 0.0
    for i in range(len(pixels)):
        at = pixels[i]
        sum_x, sum_y = sum_x + at % width, sum_y + at // width
        skin_area += 1 / max(float(facing[at]), _LEAST_FACING)
        sum_darkness += darkness[at]
        pale += skin[at] > coloured[at]
    n, end, span = float(len(pixels)), pixels[0], 0.0
    for _ in range(2):
        end, span = _farthest(pixels, width, facing, end)
    return Patch(
        pixels=pixels,
        chances=_mean_chances(pixels, crop, chances),
        area=n,
        skin_area=skin_area,
        length=1 + span,
        x=sum_x / n,
        y=sum_y / n,
        peak_darkness=relief.peak_darkness,
        darkness=sum_darkness / n,
        pale_share=pale / n,
        darkening=relief.darkening,
    )


@inlined
def _mean_chances(pixels: Array, crop: Crop, chances: Floats) -> Floats:
    """`chances` is (kinds, cells, cells), spread evenly over the crop."""
    width, height, cells = crop.grid.width, crop.grid.height, chances.shape[1]
    sampled = range(0, len(pixels), 1 + len(pixels) // _MOST_SAMPLED)
    means, share = np.zeros(len(chances), np.float32), 1 / len(sampled)
    for i in sampled:
        row, column = pixels[i] // width * cells // height, pixels[i] % width * cells // width
        for kind in range(len(chances)):
            means[kind] += chances[kind, row, column] * share
    return means


@inlined
def _farthest(
    pixels: Array, width: np.uint32, facing: Floats, origin: np.uint32
) -> tuple[np.uint32, float]:
    """The pixel farthest from `origin`, and the distance, taking the fruit to be a ball."""
    from_x, from_y, farthest, most = float(origin % width), float(origin // width), origin, 0.0
    for i in range(len(pixels)):
        at = pixels[i]
        x, y = at % width - from_x, at // width - from_y
        z = width / 2 * (facing[at] - facing[origin])
        squared = x * x + y * y + z * z
        if squared > most:
            farthest, most = at, squared
    return farthest, math.sqrt(most)
