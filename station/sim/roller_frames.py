"""Raw 5 MP frames of fruit turning on rollers, drawn as each is wanted.

A fruit turns about an axis across the chain, so a row of its picture is one row of its peel,
shifted. That makes a frame of two full lanes cost about as much as one look at one fruit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from station.config.line import RENDERED_PX, LineConfig
from station.config.rollers import Rollers
from station.images.pictures import Picture
from station.parallel import in_parallel
from station.sim.cups import Shown
from station.sim.cutouts import PIXEL_FORMAT
from station.sim.orchard import Sides
from station.sim.peel import COLUMNS, ROWS, peel_of
from station.sim.render import BELTS, expose
from station.sim.skin import LIGHT_AT_RIM
from station.vision.compiled import Array, Bytes, Floats, inlined, kernel

_ROLLER = 52, 54, 58
_ROLLER_RADII = 0.2, 0.33  # of the pitch: at a roller's waist, and at its ends
_GLINT_AT, _GLINT_RADII = (-0.15, -0.2), (0.33, 0.22)  # the lamp's reflection, in the fruit's radii
_NOISE_LEVELS = 2
_GRAIN_SAMPLES, _GRAIN_STRIDE = 16_381, 7_919  # primes, so that no two rows have the same noise
_STEPS = 1024  # across a fruit, in the table of bearings
_FINE = 256  # parts of a column of the peel


class _Ball(NamedTuple):
    x_px: float
    y_px: float
    radius_px: float
    aspect: float
    turned: float
    """In columns of its peel."""
    gloss: float


@dataclass(frozen=True)
class RollerFrames:
    path: Path
    """The peels, end to end."""
    shapes: tuple[tuple[float, float, float], ...]
    """Each fruit's diameter in mm, its aspect and its gloss."""
    rollers: Rollers
    mm_per_px: float

    @classmethod
    def write(cls, path: Path, fruit: Sequence[Sides], config: LineConfig) -> RollerFrames:
        assert config.rollers
        with path.open("wb") as file:
            file.writelines(peel.rgb.tobytes() for peel in in_parallel(peel_of, fruit))
        shapes = tuple((side.diameter_mm, side.aspect, side.gloss) for side, _ in fruit)
        return cls(path, shapes, config.rollers, config.rendered_mm_per_px)

    def open(self) -> _Sensor:
        return _Sensor(self)


class _Sensor:
    def __init__(self, frames: RollerFrames) -> None:
        self._frames = frames
        self._peels = np.asarray(np.memmap(frames.path, np.uint8, "r")).reshape(
            -1, ROWS, COLUMNS, 3
        )
        self._peels.max()  # so that no frame waits for the disk
        self._chain = expose(_chain(frames.rollers, frames.mm_per_px), PIXEL_FORMAT)
        self._frame = self._chain[:, : RENDERED_PX[0]].copy()
        reach_mm = np.add(frames.rollers.lanes_mm, np.array([[-1], [1]]) * frames.rollers.pitch_mm)
        rows = (RENDERED_PX[1] / 2 + reach_mm / frames.mm_per_px).clip(0).astype(int)
        self._lanes = slice(rows.min(), rows.max())
        grain = np.random.default_rng(0).normal(0, _NOISE_LEVELS, 2 * _GRAIN_SAMPLES)
        self._grain, self._exposures = grain.astype(np.float32), 0
        across = np.linspace(-1, 1, _STEPS + 1)
        self._bearings = (np.arcsin(across) * COLUMNS * _FINE / (2 * math.pi)).astype(np.int32)
        self((0, (Shown(0, 0, 0, 0),)))  # which loads the kernel

    def __call__(self, scene: tuple[float, Sequence[Shown]]) -> Picture:
        """`scene` is how far a cup is past the middle, and the fruit by their place in the stock.

        The result is valid until the next call.
        """
        (cup_mm, shown), (width, height) = scene, RENDERED_PX
        scale, pitch_mm = self._frames.mm_per_px, self._frames.rollers.pitch_mm
        left = 2 * round(-cup_mm % pitch_mm / scale / 2)
        self._frame[self._lanes] = self._chain[self._lanes, left : left + width]
        self._exposures += 1
        grain = self._grain[self._exposures * _GRAIN_STRIDE % (_GRAIN_SAMPLES - width) :]
        for which, along_mm, across_mm, turned in shown:
            diameter_mm, aspect, gloss = self._frames.shapes[which]
            x_px, y_px = width / 2 + along_mm / scale, height / 2 + across_mm / scale
            columns = -turned / (2 * math.pi) % 1 * COLUMNS
            ball = _Ball(x_px, y_px, diameter_mm / 2 / scale, aspect, columns, gloss)
            _draw(self._frame, self._peels[which], _Ball(*map(float, ball)), self._bearings, grain)
        return Picture(self._frame, PIXEL_FORMAT)


def _chain(rollers: Rollers, mm_per_px: float) -> Bytes:
    """The bare rollers in RGB, a pitch wider than the frame, with a cup in the frame's middle."""
    (width, height), pitch_mm = RENDERED_PX, rollers.pitch_mm
    columns = np.arange(width + 2 * math.ceil(pitch_mm / mm_per_px), dtype=np.float32)
    along = (columns - width / 2) * (mm_per_px / pitch_mm) % 1 - 0.5
    across_mm = (np.arange(height) - height / 2) * mm_per_px
    aside = 2 * np.abs(across_mm[:, None] - rollers.lanes_mm).min(axis=1) / pitch_mm
    waist, end = _ROLLER_RADII
    radii = (waist + (end - waist) * aside[aside < 1, None]).astype(np.float32)
    lit = np.sqrt(np.maximum(1 - (along / radii) ** 2, 0))[..., None]
    picture = np.full((height, len(columns), 3), BELTS["dark"], np.uint8)
    picture[aside < 1] += (lit * np.subtract(_ROLLER, BELTS["dark"], dtype=np.float32)).astype(
        np.uint8
    )
    return picture


@kernel
def _draw(frame: Bytes, peel: Bytes, ball: _Ball, bearings: Array, grain: Floats) -> None:
    """Paint one fruit over a BayerRG8 frame."""
    radius, half_height = ball.radius_px, ball.radius_px * ball.aspect
    first, top = max(int(ball.x_px - radius - 1), 0), max(int(ball.y_px - half_height - 1), 0)
    work = np.empty((3, int(2 * radius) + 4), np.float32)
    steps, skin = np.empty(work.shape[1], np.uint32), work[2]
    for i in range(work.shape[1]):
        work[0, i] = x = (first + i + 0.5 - ball.x_px) / radius
        work[1, i] = _glint(x, 0)
    one, half, rim = np.float32(1), np.float32(0.5), np.float32(LIGHT_AT_RIM)
    turned = np.uint32((ball.turned + COLUMNS) * _FINE)
    for row in range(top, min(int(ball.y_px + half_height + 2), len(frame))):
        y = np.float32((row + 0.5 - ball.y_px) / half_height)
        ring = math.sqrt(max(1 - float(y * y), 1e-4))
        reach = math.sqrt(ring * ring + 1 / radius) * radius + 1
        left, right = max(int(ball.x_px - reach), first), int(ball.x_px + reach) + 1
        count = min(min(right, frame.shape[1]), first + len(skin)) - left
        xs, glint, per_ring = work[0, left - first :], work[1, left - first :], np.float32(1 / ring)
        for i in range(count):
            across = min(max(xs[i] * per_ring, -one), one)
            steps[i] = np.int32((across + one) * np.float32(_STEPS / 2))
        cells = peel[min(max(int((y + 1) / 2 * ROWS), 0), ROWS - 1)].ravel()
        for i in range(count):
            skin[i] = _between_cells(cells, turned + bearings[steps[i]], (row & 1) + (left + i & 1))
        sheen = np.float32(255 * ball.gloss * _glint(float(y), 1))
        samples, noise = frame[row, left:], grain[row * _GRAIN_STRIDE % _GRAIN_SAMPLES + left :]
        for i in range(count):
            inwards = one - xs[i] * xs[i] - y * y
            light = (rim + (one - rim) * np.sqrt(max(inwards, np.float32(0)))) / np.float32(_FINE)
            level = min(skin[i] * light + sheen * glint[i] + noise[i], np.float32(255))
            cover = min(max(inwards * np.float32(radius / 2) + half, np.float32(0)), one)
            under = np.float32(samples[i])
            samples[i] = np.int32(max(under + (level - under) * cover + half, np.float32(0)))


@inlined
def _glint(at: float, axis: int) -> float:
    off = (at - _GLINT_AT[axis]) / _GLINT_RADII[axis]
    return math.exp(-off * off)


@inlined
def _between_cells(cells: Bytes, place: int, channel: int) -> int:
    """A level from one row of a peel. Both it and `place` are in parts of `_FINE`."""
    column, part = np.uint32(np.uint32(place) // np.uint32(_FINE)), place & _FINE - 1
    at = np.uint32(column % np.uint32(COLUMNS) * 3 + channel)
    following = np.uint32(at + 3 if at + 3 < 3 * COLUMNS else channel)
    return int(cells[at] * (_FINE - part) + cells[following] * part)
