"""Sound skin of each species, and the light that a ring lamp and a little daylight put on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.fruit import Colour, Fruit
from station.sim.paint import blotches, coat_of, dots, lay, ramp
from station.sim.shapes import radius, turned
from station.vision.compiled import Array

LIGHT_AT_RIM = 0.55
_LAMP_RADII = 0.4  # how far from the middle the lamp's reflection may lie
_LENTICEL_ON_RED: Colour = (215, 170, 110)
_FRECKLE: Colour = (120, 70, 40)
_DOWN: Colour = (235, 220, 185)


@dataclass(frozen=True, slots=True)
class Surface:
    """Points on a fruit. Lengths are in its radii."""

    xs: Array
    ys: Array
    facing: Array
    """1 where the skin faces the camera, and 0 on the outline."""
    us: Array
    vs: Array
    """Distances over the skin, so that a pattern crowds towards the outline."""
    pole: tuple[float, float, float]
    """The end that is nearer the camera, in view or not."""

    @classmethod
    def of(cls, fruit: Fruit, xs: Array, ys: Array) -> Surface:
        facing = np.sqrt(np.maximum(1 - radius(fruit, xs, ys) ** 2, 0))
        x, y = fruit.pole or (-math.sin(fruit.angle), math.cos(fruit.angle))
        unrolled = 1 / (0.65 + 0.35 * facing)
        pole = x, y, math.sqrt(max(1 - x * x - y * y, 0))
        return cls(xs, ys, facing, xs * unrolled, ys * unrolled, pole)

    def about_pole(self) -> tuple[Array, Array, Array]:
        """The points as seen from above the pole: two axes across, and the height along it."""
        x, y, z = self.pole
        outwards, sideways = turned(self.xs, self.ys, math.atan2(y, x))
        tilt = math.hypot(x, y)
        return outwards * z - self.facing * tilt, sideways, outwards * tilt + self.facing * z


@dataclass(frozen=True, slots=True)
class Skin:
    colour: Array
    """A coat of paint."""
    relief: Array
    """Bumps that catch the light, with a deviation of 1 for an orange's."""


def skin_of(fruit: Fruit, surface: Surface, rng: np.random.Generator) -> Skin:
    return _SKINS[fruit.species](fruit, surface, rng)


def light_on(surface: Surface) -> Array:
    ring = LIGHT_AT_RIM + (1 - LIGHT_AT_RIM) * surface.facing
    return np.asarray(ring * (1 - 0.05 * surface.xs - 0.04 * surface.ys))


def sheen_on(fruit: Fruit, surface: Surface, relief: Array, rng: np.random.Generator) -> Array:
    """The lamp's reflection in 8-bit levels, which bumps break up."""
    x, y = rng.uniform(-_LAMP_RADII, _LAMP_RADII, 2).tolist()
    along, across = turned(surface.xs - x, surface.ys - y, rng.uniform(0, math.pi))
    away = (along / rng.uniform(0.25, 0.45)) ** 2 + (across / rng.uniform(0.16, 0.3)) ** 2
    return np.asarray(255 * fruit.gloss * np.exp(-away) * np.maximum(1 + 0.5 * relief, 0))


def _blushed(
    fruit: Fruit, surface: Surface, pattern: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The skin with its blush, whose edge `pattern` breaks up, and how deep the blush is."""
    colour = coat_of(fruit.skin, pattern)
    ripeness = blotches(surface.us, surface.vs, 1.3, rng)
    colour[0] *= 1 + 0.018 * ripeness
    if not fruit.blush:
        return colour, np.zeros_like(pattern)
    shaded = 0.5 - 0.5 * turned(surface.xs, surface.ys, fruit.seed % 360)[0]
    cover = ramp(fruit.blush_share - shaded + 0.05 * ripeness + pattern, -0.3, 0.3)
    cover *= 0.95 + 0.7 * pattern
    absorbed = np.log(np.maximum(fruit.blush, 1) / np.maximum(fruit.skin, 1), dtype=np.float32)
    colour *= np.exp(absorbed[:, None, None] * cover)
    return colour, cover


def _apple(fruit: Fruit, surface: Surface, rng: np.random.Generator) -> Skin:
    first, second, height = surface.about_pole()
    # Streaks run from pole to pole, so their pattern changes quickly around the axis only.
    from_axis = cv2.magnitude(first, second) + 0.08
    around = first / from_axis + 0.13 * height, second / from_axis + 0.09 * from_axis
    fine = blotches(surface.us, surface.vs, 28, rng)
    streaks = 0.5 * blotches(*around, 7, rng) + 0.6 * blotches(*around, 22, rng) + 0.45 * fine
    colour, blush = _blushed(fruit, surface, rng.uniform(0.04, 0.15) * streaks, rng)
    colour *= 1 + 0.008 * streaks
    lenticels = dots(surface.us, surface.vs, rng.uniform(8, 12), rng) * rng.uniform(0.5, 1)
    colour *= 1 - 0.2 * lenticels
    lay(colour, _LENTICEL_ON_RED, 0.55 * lenticels * blush)
    return Skin(colour, 0.25 * fine)


def _orange(fruit: Fruit, surface: Surface, rng: np.random.Generator) -> Skin:
    grain = blotches(surface.us, surface.vs, rng.uniform(32, 48), rng)
    patches = blotches(surface.us, surface.vs, 6, rng)
    colour, _ = _blushed(fruit, surface, 0.04 * grain + 0.04 * patches, rng)
    oil_glands = dots(surface.us, surface.vs, 18, rng)
    colour[1] *= 1 + 0.012 * patches + 0.012 * grain - 0.13 * oil_glands
    return Skin(colour, grain - 1.5 * oil_glands)


def _pomegranate(fruit: Fruit, surface: Surface, rng: np.random.Generator) -> Skin:
    grain = blotches(surface.us, surface.vs, 36, rng)
    mottle = blotches(surface.us, surface.vs, 3.5, rng)
    mottle += 0.6 * blotches(surface.us, surface.vs, 11, rng)
    colour, _ = _blushed(fruit, surface, 0.06 * mottle + 0.05 * grain, rng)
    colour[1] *= 1 + 0.04 * mottle
    lay(colour, _FRECKLE, 0.35 * dots(surface.us, surface.vs, 13, rng))
    return Skin(colour, 0.55 * grain + 0.35 * mottle)


def _loquat(fruit: Fruit, surface: Surface, rng: np.random.Generator) -> Skin:
    grain = blotches(surface.us, surface.vs, 45, rng)
    patches = blotches(surface.us, surface.vs, 3, rng)
    colour, _ = _blushed(fruit, surface, 0.03 * patches, rng)
    lay(colour, _FRECKLE, 0.18 * dots(surface.us, surface.vs, 7, rng))
    # Down shows most where it is seen edge on.
    down = (0.24 - 0.18 * surface.facing) * ramp(patches + 0.7 * grain, -2.5, 2)
    lay(colour, _DOWN, down)
    return Skin(colour, 0.2 * grain)


_SKINS: dict[str, Callable[[Fruit, Surface, np.random.Generator], Skin]] = {
    "apple": _apple,
    "orange": _orange,
    "pomegranate": _pomegranate,
    "loquat": _loquat,
}
