"""Rendered fruit kept small, and pasted into a 5 MP raw frame as each is wanted.

Whole frames would take 5 MB and 80 ms each to prepare. A cutout is only the box around the fruit,
at about the scale at which skin is measured.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from station.images.pictures import Picture
from station.parallel import in_parallel
from station.sim.render import BELTS, Placed, Scene, render
from station.vision.compiled import Array, Bytes, kernel

SCENE = Scene(shadow=0)  # a shadow would reach beyond the box
PIXEL_FORMAT = "BayerRG8"

_ENLARGED = 6  # even, so that a cutout's pixel is whole Bayer cells; and it divides the frame
_SMALL = replace(
    SCENE,
    width_px=SCENE.width_px // _ENLARGED,
    height_px=SCENE.height_px // _ENLARGED,
    mm_per_px=SCENE.mm_per_px * _ENLARGED,
)
_BELT = np.array(BELTS[SCENE.belt], np.uint8)
_NOISE_LEVELS = 2
_GRAIN_SAMPLES, _GRAIN_STRIDE = 16_381, 7_919  # primes, so that no two rows have the same noise


class _Box(NamedTuple):
    """In a cutout's pixels, from the frame's corner."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Cutouts:
    """One station's fruit, as RGB boxes end to end in a file, and last the bare belt."""

    path: Path
    places: tuple[tuple[int, _Box], ...]
    """Where each starts in the file, and lies in the frame."""

    @classmethod
    def write(cls, path: Path, fruit: Iterable[Placed]) -> Cutouts:
        places = []
        with path.open("wb") as file:
            for box, pixels in in_parallel(_cut_out, fruit):
                places.append((file.tell(), box))
                file.write(pixels.tobytes())
            x, y = _SMALL.width_px // 2, _SMALL.height_px // 2
            places.append((file.tell(), _Box(x, y, x + 1, y + 1)))
            file.write(_BELT.tobytes())
        return cls(path, tuple(places))

    def __len__(self) -> int:
        return len(self.places)

    def open(self) -> _Sensor:
        return _Sensor(self)


class _Sensor:
    """One frame, painted over for each fruit.

    A sample's noise depends only on its place. A fruit's frame is then the same whatever came
    before it, so the grade that it earns can be worked out ahead.
    """

    def __init__(self, cutouts: Cutouts) -> None:
        self._places = cutouts.places
        self._pixels = np.asarray(np.memmap(cutouts.path, np.uint8, "r"))
        self._pixels.max()  # so that no frame waits for the disk
        grain = np.random.default_rng(0).normal(0, _NOISE_LEVELS, _GRAIN_SAMPLES + SCENE.width_px)
        self._grain = grain.round().astype(np.int16)
        self._frame = np.empty((SCENE.height_px, SCENE.width_px), np.uint8)
        self._stale = _Box(0, 0, _SMALL.width_px, _SMALL.height_px)
        self(-1)

    def __call__(self, index: int) -> Picture:
        """Valid until the next call."""
        (start, box), stale = self._places[index], self._stale
        height, width = box.bottom - box.top, box.right - box.left
        cutout = self._pixels[start : start + 3 * height * width].reshape(height, width, 3)
        both = _Box(
            *map(min, box[:2], stale[:2], strict=True), *map(max, box[2:], stale[2:], strict=True)
        )
        _paste(self._frame, both, cutout, box, _BELT, self._grain)
        self._stale = box
        return Picture(self._frame, PIXEL_FORMAT)


def _cut_out(placed: Placed) -> tuple[_Box, Bytes]:
    picture = render(_SMALL, placed)
    left, top, width, height = cv2.boundingRect(cv2.bitwise_not(cv2.inRange(picture, _BELT, _BELT)))
    box = _Box(left, top, left + width, top + height)
    return box, picture[box.top : box.bottom, box.left : box.right]


@kernel
def _paste(frame: Bytes, area: _Box, cutout: Bytes, box: _Box, belt: Bytes, grain: Array) -> None:
    """Paint `area` of the frame: the cutout within its `box`, and the belt around that."""
    left, width = area.left * _ENLARGED, (area.right - area.left) * _ENLARGED
    mosaic = np.empty((2, width), np.uint8)
    # A Bayer row repeats a pair of samples, which is quicker to write as one little-endian word.
    red_green, green_blue = mosaic[0].view(np.uint16), mosaic[1].view(np.uint16)
    cells = _ENLARGED // 2
    for row in range(area.top, area.bottom):
        red_green[:] = belt[0] + 256 * belt[1]
        green_blue[:] = belt[1] + 256 * belt[2]
        if box.top <= row < box.bottom:
            colours, first = cutout[row - box.top], (box.left - area.left) * cells
            upper, lower = red_green[first:], green_blue[first:]
            for i in range(len(colours)):
                red, green, blue = colours[i, 0], colours[i, 1], colours[i, 2]
                for cell in range(cells):
                    upper[i * cells + cell] = red + 256 * green
                    lower[i * cells + cell] = green + 256 * blue
        for y in range(row * _ENLARGED, (row + 1) * _ENLARGED):
            clean, samples = mosaic[y % 2], frame[y, left:]
            noise = grain[y * _GRAIN_STRIDE % _GRAIN_SAMPLES + left :]
            for x in range(width):
                level = np.int16(clean[x] + noise[x])
                samples[x] = min(max(level, np.int16(0)), np.int16(255))
