"""A fruit's ends: cavity, calyx, button, crown and stalk. Lengths are in the fruit's radii."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.fruit import END_RADII, Colour, Fruit
from station.sim.paint import blotches, lay, ramp
from station.sim.skin import Surface
from station.vision.compiled import Array


@dataclass(frozen=True, slots=True)
class _End:
    radius: float
    """Of all that counts as stem or calyx."""
    hollow: float
    """How much of the light is lost at the bottom of its hollow."""
    surround: Colour
    """The tint of the hollow."""
    sepals: Colour
    sepal_radius: float
    sepal_count: int
    eye: Colour
    """What the sepals enclose."""
    eye_radius: float


@dataclass(frozen=True, slots=True)
class _Stalk:
    colour: Colour
    length: float
    widths: tuple[float, float]
    """At its foot and its tip."""


_CALYXES = {
    "apple": _End(END_RADII, 0.62, (140, 145, 55), (92, 82, 56), 0.105, 5, (28, 22, 16), 0.045),
    "orange": _End(0.11, 0.25, (205, 150, 35), (112, 122, 48), 0.085, 5, (176, 158, 100), 0.036),
    "pomegranate": _End(END_RADII, 0.3, (150, 60, 45), (172, 88, 62), 0.17, 6, (62, 38, 24), 0.1),
    "loquat": _End(END_RADII, 0.35, (165, 135, 55), (74, 56, 36), 0.16, 5, (28, 20, 15), 0.07),
}
_STALK_ENDS = {
    "apple": _End(END_RADII, 0.7, (128, 118, 48), (112, 92, 44), 0.1, 11, (40, 32, 18), 0.05),
    "orange": _CALYXES["orange"],
    "pomegranate": _End(0.12, 0.3, (170, 105, 60), (120, 84, 52), 0.08, 9, (84, 60, 38), 0.05),
    "loquat": _End(0.15, 0.2, (190, 155, 65), (138, 108, 62), 0.11, 9, (92, 68, 40), 0.07),
}
_STALKS = {
    "apple": _Stalk((92, 66, 36), 0.4, (0.05, 0.07)),
    "orange": _Stalk((104, 116, 52), 0.07, (0.07, 0.055)),
    "pomegranate": _Stalk((112, 82, 52), 0.1, (0.08, 0.07)),
    "loquat": _Stalk((122, 94, 56), 0.25, (0.13, 0.11)),
}
_CROWN: Colour = (150, 58, 44)
# Half of a crown from the side, from its neck to its middle tooth: (outwards, sideways).
_HALF_CROWN = ((-0.06, 0.19), (0.04, 0.12), (0.11, 0.12), (0.25, 0.2), (0.17, 0.08), (0.27, 0.05))
_LONGEST_BEYOND_OUTLINE = 0.25
_SUBPIXEL_BITS = 4
_STALK_POINTS = 7


def paint_end(fruit: Fruit, surface: Surface, colour: Array, rng: np.random.Generator) -> None:
    """Paint the hollow and the sepals at the fruit's pole into the coat `colour`."""
    end = _end_of(fruit)
    first, second, distance = _from_pole(surface)
    near = cv2.boundingRect((distance < 2.6 * end.radius).astype(np.uint8))
    box = np.s_[near[1] : near[1] + near[3], near[0] : near[0] + near[2]]
    first, second, distance, colour = first[box], second[box], distance[box], colour[:, *box]
    if not distance.size:
        return
    bearing = cv2.phase(first, second)
    rays = blotches(np.cos(bearing), np.sin(bearing), 3.5, rng)
    grain = blotches(first, second, 45, rng)
    outwards = distance / end.radius
    tinted = ramp(outwards * (1 + 0.1 * rays), rng.uniform(1.2, 1.9), 0.4)
    lay(colour, end.surround, rng.uniform(0.6, 0.95) * tinted)
    # The wall that is turned from the daylight is darker, which is what makes it look hollow.
    wall = np.cos(bearing + rng.uniform(0, 2 * math.pi)) * ramp(outwards, 0, 1)
    sunk = ramp(outwards, 2.4, 0) ** 3
    colour *= np.maximum(1 - end.hollow * sunk * (1 + 0.6 * wall + 0.12 * rays), 0.05)
    points = np.cos(end.sepal_count * bearing + rng.uniform(0, 2 * math.pi))
    sepals = ramp(distance / end.sepal_radius - 0.17 * points - 0.07 * rays, 0.92, 0.74)
    lay(colour, end.sepals, sepals)
    lay(colour, end.eye, ramp(distance / end.eye_radius + 0.1 * (rays - points), 1.2, 0.8))
    colour *= 1 + sepals * (0.16 * grain + 0.1 * rays + 0.14 * points)


def end_depth(fruit: Fruit, surface: Surface) -> Array:
    """How far inside what counts as stem or calyx: negative outside."""
    return np.asarray(_end_of(fruit).radius - _from_pole(surface)[2])


def stalk_of(fruit: Fruit) -> tuple[Array, Colour]:
    """The corners of the stalk, or of a pomegranate's crown from the side, and its colour."""
    rng, stalk = np.random.default_rng(fruit.seed), _STALKS[fruit.species]
    if fruit.pole:
        foot = complex(*fruit.pole)
        heading = np.exp(1j * (np.angle(foot) + rng.uniform(-0.6, 0.6)))
        length = stalk.length * (0.45 + 0.6 * abs(foot))  # foreshortened when it points at us
    else:
        heading = 1j * np.exp(1j * fruit.angle)
        foot, length = 0.98 * fruit.aspect * heading, min(stalk.length, _LONGEST_BEYOND_OUTLINE)
    if fruit.species == "pomegranate" and not fruit.pole:
        half = np.array(_HALF_CROWN) @ (1, 1j)
        corners, colour = np.r_[half, 0.18, half[::-1].conj()], _CROWN
    else:
        along = np.linspace(0, 1, _STALK_POINTS)
        spine = length * (along + 1j * rng.uniform(-0.3, 0.3) * along**2)
        aside = 0.5j * np.interp(along**2, (0, 1), stalk.widths)
        tip = spine[-1] + stalk.widths[1] / 4
        corners, colour = np.r_[spine + aside, tip, (spine - aside)[::-1]], stalk.colour
    placed = foot + heading * corners
    return np.column_stack([placed.real, placed.imag]), colour


def draw_stalk(picture: Array, corners_px: Array, colour: Colour, exposure: float) -> None:
    """Its edges are darker than its middle, as on anything round."""
    corners = [_fixed_point(corners_px)]
    lit, shaded = ([level * exposure * light for level in colour] for light in (1, 0.68))
    edge_px = max(round(float(np.ptp(corners_px, axis=0).min()) / 14), 1)
    cv2.fillPoly(picture, corners, lit, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.polylines(picture, corners, False, shaded, edge_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def label_stalk(labels: Array, corners_px: Array, label: int) -> None:
    cv2.fillPoly(labels, [_fixed_point(corners_px)], (label,), cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(corners_px: Array) -> Array:
    return np.asarray(np.round((corners_px - 0.5) * 2**_SUBPIXEL_BITS), np.int32)


def _end_of(fruit: Fruit) -> _End:
    return (_STALK_ENDS if fruit.stem else _CALYXES)[fruit.species]


def _from_pole(surface: Surface) -> tuple[Array, Array, Array]:
    """Outwards from the pole, sideways and in all, over skin that slopes away."""
    x, y, z = surface.pole
    angle = math.atan2(y, x)
    across, down = surface.xs - x, surface.ys - y
    outwards = (across * math.cos(angle) + down * math.sin(angle)) / max(z, 0.4)
    sideways = down * math.cos(angle) - across * math.sin(angle)
    return outwards, sideways, cv2.magnitude(outwards, sideways)
