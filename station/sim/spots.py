"""What each kind of spot looks like."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.fruit import Colour
from station.sim.paint import blotches, coat_of, dots, lay, ramp
from station.sim.shapes import Patch
from station.vision.compiled import Array

_ROT: Colour = (112, 66, 34)
_OLD_ROT: Colour = (46, 30, 24)
_PUSTULE: Colour = (190, 172, 140)
_MYCELIUM: Colour = (222, 218, 204)
_SPORES: tuple[Colour, ...] = ((118, 140, 126), (132, 156, 156), (122, 128, 104))
_SCAB: Colour = (32, 26, 22)
_CORK: Colour = (84, 66, 46)
_RUSSET: Colour = (140, 100, 54)
_PALE_RUSSET: Colour = (178, 146, 96)
_BRUISED_FLESH: Colour = (112, 72, 36)
_FLESH: Colour = (218, 186, 122)
_BROWNED_FLESH: Colour = (150, 98, 48)
_GASH: Colour = (54, 32, 20)
_CORKY_FROM_RADII = 0.08  # a smaller scab is black all over


@dataclass(frozen=True, slots=True)
class Look:
    colour: Array
    """A coat of paint."""
    opacity: Array | float = 1
    softness: float = 0
    """The width of the fade at its edge, in the fruit's radii."""


def look_of(kind: str, patch: Patch, skin: Array, rng: np.random.Generator) -> Look:
    """`skin` is the coat of sound skin that the spot lies on."""
    inwards = patch.depth / patch.deepest
    return _LOOKS[kind](_Site(patch, inwards, skin, rng))


@dataclass(frozen=True, slots=True)
class _Site:
    patch: Patch
    inwards: Array
    """0 on the edge, and 1 in the middle."""
    skin: Array
    rng: np.random.Generator

    def blotches(self, per_radius: float) -> Array:
        return blotches(self.patch.along, self.patch.across, per_radius, self.rng)


def _rot(site: _Site) -> Look:
    """Brown and sunken, darker and wrinkled where it began, in the rings that it grew by."""
    rng, patch = site.rng, site.patch
    patches, fine = site.blotches(6), site.blotches(30)
    colour = coat_of(_ROT, fine)
    lay(colour, _OLD_ROT, rng.uniform(0.35, 1) * ramp(site.inwards + 0.1 * patches, -0.1, 0.6))
    rings = np.sin(site.inwards * rng.uniform(10, 22) + 0.8 * patches)
    distance = cv2.magnitude(patch.along, patch.across) + 0.3 * patch.deepest
    wrinkles = blotches(patch.along / distance, patch.across / distance, 9, rng)
    colour *= 1 + 0.05 * (patches + fine + rings) + 0.1 * wrinkles * ramp(site.inwards, 0, 0.5)
    pustules = dots(patch.along, patch.across, 9, rng) * ramp(site.inwards, 0.25, 0.5)
    lay(colour, _PUSTULE, max(rng.uniform(-1, 1), 0) * pustules)
    return Look(colour, softness=rng.uniform(0.03, 0.16) * patch.deepest)


def _mould(site: _Site) -> Look:
    """Powdery spores, in a white margin, in a rim of soaked skin."""
    rng, tufts, powder = site.rng, site.blotches(10), site.blotches(42)
    inwards = site.inwards + 0.05 * tufts + 0.04 * powder
    colour = coat_of(_MYCELIUM, tufts)
    margin = rng.uniform(0.15, 0.45)
    lay(colour, _SPORES[rng.integers(len(_SPORES))], ramp(inwards, margin, margin + 0.2))
    colour *= 1 + 0.035 * tufts + 0.05 * powder
    colour += (0.72 * site.skin - colour) * ramp(inwards, 0.12, -0.02)
    return Look(colour, softness=0.06 * site.patch.deepest)


def _scab(site: _Site) -> Look:
    """Near black, with a cracked and corky middle once it is large."""
    crust = site.blotches(24)
    colour = coat_of(_SCAB, crust)
    if site.patch.deepest > _CORKY_FROM_RADII:
        plates = ramp(np.abs(crust), 0.1, 0.6) * ramp(site.inwards, 0.1, 0.5)
        lay(colour, _CORK, site.rng.uniform(0.3, 0.9) * plates)
    return Look(colour * (1 + 0.06 * crust))


def _russet(site: _Site) -> Look:
    """Dull tan cork, that thins to a net towards its edge."""
    net, fine = site.blotches(20), site.blotches(48)
    colour = coat_of(_RUSSET, net)
    lay(colour, _PALE_RUSSET, site.rng.uniform(0.2, 0.8) * ramp(np.abs(net), 0.7, 0))
    colour *= site.rng.uniform(0.8, 1.05) * (1 + 0.07 * fine)
    gaps = ramp(np.abs(net), 0.7, 1.4) * ramp(site.inwards, 0.7, 0)
    return Look(colour, 0.95 - 0.6 * gaps, softness=0.06 * site.patch.deepest)


def _bruise(site: _Site) -> Look:
    """Browned flesh, seen through whole skin in a shallow dent."""
    patches = site.blotches(7)
    colour = site.skin.copy()
    browned = site.rng.uniform(0.32, 0.55) + 0.05 * patches + 0.1 * ramp(site.inwards, 0, 0.6)
    lay(colour, _BRUISED_FLESH, browned)
    slope = site.patch.along / site.patch.deepest
    colour *= site.rng.uniform(0.8, 0.93) + 0.07 * slope
    return Look(colour, softness=site.rng.uniform(0.25, 0.45) * site.patch.deepest)


def _cut(site: _Site) -> Look:
    """Flesh that has begun to brown, between curled dark lips, with a shadow down one side."""
    rng, patch, fibres = site.rng, site.patch, site.blotches(30)
    colour = coat_of(_FLESH, fibres)
    lay(colour, _BROWNED_FLESH, ramp(0.15 * fibres + rng.uniform(0.1, 1), 0, 1))
    off_shadow = np.abs(patch.across / patch.deepest - rng.uniform(-0.4, 0.4) + 0.06 * fibres)
    lay(colour, _GASH, 0.9 * ramp(off_shadow, rng.uniform(0.2, 0.7), 0.05))
    lay(colour, _GASH, 0.7 * ramp(site.inwards + 0.06 * fibres, 0.35, 0.05))
    return Look(colour)


_LOOKS: dict[str, Callable[[_Site], Look]] = {
    "rot": _rot,
    "mould": _mould,
    "scab": _scab,
    "russet": _russet,
    "bruise": _bruise,
    "cut": _cut,
}
