"""Films of spotted balls on rollers, whose every figure is known.

They share no code with the simulator's fruit, which the skin network learned from.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes

MM_PER_PX = 0.4
CUP_MM = 100.0
_MAP_ROWS, _MARGIN_PX, _NOISE, _PAUSE = 360, 20, 2, 8
_SKINS = (200, 190, 70), (150, 185, 60), (205, 165, 60), (190, 60, 45)
_SPOTS = (45, 30, 20), (75, 48, 25), (25, 22, 20)
_SPOT_LATITUDE, _SPOT_SPACING = np.radians([45, 35])

type Colour = tuple[int, int, int]
type Spot = tuple[float, float, float, Colour]
"""Its diameter in mm, its latitude and longitude, and its colour."""


@dataclass(frozen=True)
class Ball:
    lane: int
    cup: int
    diameter_mm: float
    spots_mm: list[float]
    """The diameter of each."""
    roll: float
    """How far its skin moves as the belt moves a millimetre."""
    skin: Array
    """RGB by latitude and longitude about the axis on which it rolls."""

    @property
    def defect_mm2(self) -> float:
        radius = self.diameter_mm / 2
        return sum(
            2 * math.pi * radius**2 * (1 - math.cos(mm / 2 / radius)) for mm in self.spots_mm
        )


@dataclass(frozen=True)
class Scene:
    lanes: int = 2
    cups: int = 12
    views: int = 15
    """About how many frames show each ball whole."""
    turn_deg: float = 25
    """From frame to frame, for a ball of 70 mm."""
    width_px: int = 1280
    pattern: float = 0.04
    """The contrast of the skin's own pattern."""
    glare: float = 70
    carrier: Colour = (30, 34, 44)
    seed: int = 0

    @property
    def step_mm(self) -> float:
        return (self.width_px * MM_PER_PX - 70) / self.views

    def balls(self) -> list[Ball]:
        rng = np.random.default_rng(self.seed)
        places = [(lane, cup) for cup in range(self.cups) for lane in range(self.lanes)]
        return [self._ball(*place, rng) for place in places if rng.random() < 0.8]

    def frames(self, balls: list[Ball]) -> Iterator[Bytes]:
        """BGR, from an empty view to an empty one, with one pause and one lost frame."""
        rng = np.random.default_rng(self.seed)
        count = int((self.cups * CUP_MM + self.width_px * MM_PER_PX) / self.step_mm) + 2
        height, *rest = self._rollers(0).shape
        grain = rng.normal(0, _NOISE, (2 * height, *rest)).astype(np.float32)
        for frame in sorted([*range(count), *[count // 2] * _PAUSE]):
            if frame != count // 3:
                belt_mm = frame * self.step_mm
                rgb = self._rollers(belt_mm)
                for ball in balls:
                    x_px = (belt_mm - (ball.cup + 0.5) * CUP_MM) / MM_PER_PX
                    self._draw(rgb, ball, x_px, ball.roll * belt_mm / (ball.diameter_mm / 2))
                yield _as_bgr(rgb + grain[rng.integers(height) :][:height])

    def portrait(self, ball: Ball, angle: float, places_px: Sequence[float] = ()) -> Bytes:
        """One frame of a ball that has rolled so far: in the middle, or at each of these places."""
        rgb = self._rollers(0)
        for x_px in places_px or [self.width_px / 2]:
            self._draw(rgb, ball, x_px, angle)
        return _as_bgr(rgb)

    def _rollers(self, belt_mm: float) -> Array:
        phase = (np.arange(self.width_px) * MM_PER_PX - belt_mm) * np.pi / CUP_MM
        row = ((0.5 + 0.7 * np.abs(np.sin(phase)))[:, None] * self.carrier).astype(np.float32)
        return np.tile(row, (round(self.lanes * CUP_MM / MM_PER_PX) + 2 * _MARGIN_PX, 1, 1))

    def _ball(self, lane: int, cup: int, rng: np.random.Generator) -> Ball:
        diameter_mm, wanted, spots = rng.uniform(60, 84), rng.integers(4), list[Spot]()
        while len(spots) < wanted:
            place = rng.uniform(-1, 1) * _SPOT_LATITUDE, rng.uniform(-np.pi, np.pi)
            if all(_apart(*place, *other[1:3]) > _SPOT_SPACING for other in spots):
                spots.append((rng.uniform(3, 12), *place, _SPOTS[rng.integers(len(_SPOTS))]))
        skin = skin_of(_SKINS[rng.integers(len(_SKINS))], self.pattern, diameter_mm, spots, rng)
        roll = math.radians(self.turn_deg) * 35 / self.step_mm * rng.uniform(0.95, 1.05)
        return Ball(lane + 1, cup, diameter_mm, [spot[0] for spot in spots], roll, skin)

    def _draw(self, rgb: Array, ball: Ball, x_px: float, angle: float) -> None:
        radius = ball.diameter_mm / 2 / MM_PER_PX
        y_px = _MARGIN_PX + (ball.lane - 0.5) * CUP_MM / MM_PER_PX
        left, right = max(int(x_px - radius) - 1, 0), min(int(x_px + radius) + 2, self.width_px)
        if right <= left:
            return
        rows = slice(int(y_px - radius) - 1, int(y_px + radius) + 2)
        ys, xs = np.mgrid[rows, left:right].astype(np.float32) + 0.5
        x, y = (xs - x_px) / radius, (ys - y_px) / radius
        z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
        column = (np.arctan2(x, z) - angle) / np.pi % 2 * _MAP_ROWS - 0.5
        row = (np.arcsin(y.clip(-1, 1)) / np.pi + 0.5) * _MAP_ROWS - 0.5
        skin = cv2.remap(ball.skin, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        glare = self.glare * np.exp(-((x + 0.3) ** 2 + (y + 0.3) ** 2) / 0.015)
        lit = skin * (0.5 + 0.5 * z)[..., None] + glare[..., None]
        cover = ((1 - np.hypot(x, y)) * radius + 0.5).clip(0, 1)[..., None]
        rgb[rows, left:right] += (lit - rgb[rows, left:right]) * cover


def skin_of(
    colour: Colour, pattern: float, diameter_mm: float, spots: list[Spot], rng: np.random.Generator
) -> Array:
    angles = (np.arange(2 * _MAP_ROWS, dtype=np.float32) + 0.5) * np.pi / _MAP_ROWS
    latitude, longitude = angles[:_MAP_ROWS, None] - np.pi / 2, angles - np.pi
    shade = np.ones((_MAP_ROWS, 2 * _MAP_ROWS), np.float32)
    for rows in (12, 40, 120):
        coarse = rng.standard_normal((rows, 2 * rows), np.float32)
        shade += pattern / 2 * cv2.resize(coarse, shade.shape[::-1], interpolation=cv2.INTER_CUBIC)
    skin = shade[..., None] * np.array(colour, np.float32)
    for mm, up, along, paint in spots:
        within_mm = (mm - _apart(latitude, longitude, up, along) * diameter_mm) / 2
        skin += (np.array(paint, np.float32) - skin) * (within_mm / 0.3 + 0.5).clip(0, 1)[..., None]
    return skin


def _as_bgr(rgb: Array) -> Bytes:
    return np.ascontiguousarray(rgb.clip(0, 255)[..., ::-1], np.uint8)


def _apart(
    latitude: Array | float, longitude: Array | float, other_lat: float, other_lon: float
) -> Array:
    across = np.cos(latitude) * math.cos(other_lat) * np.cos(longitude - other_lon)
    return np.asarray(np.arccos(np.clip(np.sin(latitude) * math.sin(other_lat) + across, -1, 1)))
