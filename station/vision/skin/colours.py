"""Skin of a colour that the recipe's `sound_skin` does not list."""

import functools

import numpy as np

from station.config.recipe import SkinColour
from station.vision.compiled import Bytes, inlined, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.hsi import DEGREES_PER_HUE
from station.vision.skin.shading import Shading

_GLARE = -0.1  # darkness: skin this much brighter than its light explains has lost its colour to it
_LEAST_INTENSITY = 20  # below this, a hue is noise
_LEAST_FACING = 0.45  # the rim reflects the belt


def foreign_skin(crop: Crop, shading: Shading, colours: tuple[SkinColour, ...]) -> Bytes:
    return _foreign(crop, shading, _least_saturation(colours))


@functools.lru_cache(maxsize=16)
def _least_saturation(colours: tuple[SkinColour, ...]) -> Bytes:
    """By hue, the least saturation of sound skin: 255 for a hue that it never has."""
    table = np.full(256, 255, np.uint8)
    degrees = np.arange(256) * DEGREES_PER_HUE
    for colour in colours:
        start, end = colour.hue_deg
        within = (degrees - start) % 360 <= (end - start if end >= start else end - start + 360)
        table[within] = np.minimum(table[within], round(255 * colour.min_saturation))
    return table


@inlined
def is_glare(darkness: float, coloured: int) -> bool:
    return (darkness < _GLARE) & (coloured == 0)


@kernel
def _foreign(crop: Crop, shading: Shading, least_saturation: Bytes) -> Bytes:
    foreign = np.empty(crop.skin.shape, np.uint8)
    hue, saturation, intensity = crop.hsi[0].ravel(), crop.hsi[1].ravel(), crop.hsi[2].ravel()
    darkness, coloured = shading.darkness.ravel(), shading.coloured.ravel()
    facing, out = crop.facing.ravel(), foreign.ravel()
    for i in range(len(out)):
        readable = (facing[i] > _LEAST_FACING) & (intensity[i] > _LEAST_INTENSITY)
        glare = is_glare(darkness[i], coloured[i])
        out[i] = readable & (not glare) & (saturation[i] < least_saturation[hue[i]])
    return foreign
