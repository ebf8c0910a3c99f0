"""The outlines of a fruit and of its spots. Lengths are in the fruit's radii, from its middle."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.fruit import Fruit, Spot
from station.vision.compiled import Array

_BEARINGS = np.linspace(0, 2 * np.pi, 361)
_WAVES = np.arange(2, 30)
_COSINES, _SINES = (wave(_WAVES[:, None] * _BEARINGS) for wave in (np.cos, np.sin))
# How quickly finer waves in an edge die away: the lower, the more ragged.
_SMOOTHNESS = {"rot": 1.6, "mould": 1.15, "bruise": 2.4, "scab": 1.0, "russet": 1.0}
_MOST_BEND = 0.2  # how far a cut's points lie to one side, in half-lengths


def radius(fruit: Fruit, xs: Array, ys: Array) -> Array:
    """0 in the fruit's middle and 1 on its outline."""
    along, across = turned(xs, ys, fruit.angle)
    distance: Array = cv2.magnitude(along, across / fruit.aspect)
    if fruit.lumpiness:
        cosine = along / np.maximum(distance, 1e-6)
        distance /= 1 + fruit.lumpiness * cosine * (4 * cosine * cosine - 3)
    return distance


def turned(xs: Array, ys: Array, angle: float) -> tuple[Array, Array]:
    """The points along and across a line at this angle."""
    cos, sin = math.cos(angle), math.sin(angle)
    return xs * cos + ys * sin, ys * cos - xs * sin


@dataclass(frozen=True, slots=True)
class Patch:
    """Points on and around a spot."""

    along: Array
    across: Array
    depth: Array
    """How far inside the edge: negative outside, and `deepest` in the middle."""
    deepest: float


def patch(fruit: Fruit, spot: Spot, xs: Array, ys: Array, rng: np.random.Generator) -> Patch:
    """A random shape of exactly the spot's area, that stays within `Fruit.spread`."""
    x, y = 2 * spot.x_mm / fruit.diameter_mm, 2 * spot.y_mm / fruit.diameter_mm
    size, spread = spot.diameter_mm / fruit.diameter_mm, fruit.spread(spot)
    along, across = turned(xs - x, ys - y, rng.uniform(0, 2 * math.pi))
    if spot.kind == "cut":
        return _slit(along, across, size, spread, rng)
    edge = size * _wavy_edge(_SMOOTHNESS[spot.kind], spread, rng)
    distance, bearing = cv2.cartToPolar(along, across)
    reach = np.interp(bearing, _BEARINGS, edge).astype(np.float32)
    return Patch(along, across, size * (1 - distance / reach), size)


def _wavy_edge(smoothness: float, spread: float, rng: np.random.Generator) -> Array:
    """The radius at each bearing of a shape with the area of a unit disc."""
    cosines, sines = rng.standard_normal((2, len(_WAVES))) / _WAVES**smoothness
    waves = cosines @ _COSINES + sines @ _SINES
    edge = 1 + (spread - 1) * waves / np.abs(waves).max()
    return np.asarray(edge / np.sqrt(np.mean(edge[:-1] ** 2)))


def _slit(
    along: Array, across: Array, size: float, spread: float, rng: np.random.Generator
) -> Patch:
    """The space between two parabolas. Bending it is a shear, which keeps its area."""
    half_length = size * spread / math.hypot(1, _MOST_BEND)
    half_width = 3 * math.pi * size**2 / (8 * half_length)
    outwards = (along / half_length) ** 2
    across = across - rng.uniform(-_MOST_BEND, _MOST_BEND) * half_length * outwards
    across += 0.12 * half_width * np.sin(along * (rng.uniform(5, 11) / half_length))
    return Patch(along, across, half_width * (1 - outwards) - np.abs(across), half_width)
