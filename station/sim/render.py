"""Pictures of imaginary fruit on a belt, as a colour image or as a sensor's raw frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.ends import draw_stalk, label_stalk, stalk_of
from station.sim.fruit import Colour, Fruit
from station.sim.portrait import Label, Portrait, blend
from station.vision.compiled import Array, Bytes
from station.vision.pixels.frame import layout_of

BELTS: dict[str, Colour] = {
    "dark": (14, 15, 14),
    "white": (236, 236, 232),
    "grey": (122, 122, 120),
    "blue": (28, 72, 165),
}


@dataclass(frozen=True, slots=True)
class Scene:
    """The default is the line's 5 MP camera, where a 75 mm fruit is 1,300 pixels across."""

    width_px: int = 2592
    height_px: int = 1944
    mm_per_px: float = 0.058
    belt: str = "dark"
    shadow: float = 0.45
    """How much light the belt loses beside a fruit."""
    exposure: float = 1


type Placed = tuple[Fruit, float, float]
"""A fruit, and its middle in mm from the middle of the picture."""

type _Box = tuple[slice, slice]


def render(scene: Scene, *placed: Fruit | Placed) -> Bytes:
    """An RGB picture with no noise."""
    fruits = _with_places(placed)
    light = np.ones((96, 128), np.float32)
    ys, xs = np.ogrid[-0.5:0.5:96j, -0.5:0.5:128j]
    for fruit, x_mm, y_mm in fruits:
        across = xs * scene.width_px * scene.mm_per_px - x_mm - 0.1 * fruit.diameter_mm
        down = ys * scene.height_px * scene.mm_per_px - y_mm - 0.08 * fruit.diameter_mm
        beyond = np.hypot(across, down) / (fruit.diameter_mm / 2)
        light *= 1 - scene.shadow * np.clip((1.1 - beyond) / 0.2, 0, 1)
    belt = np.clip(light[..., None] * BELTS[scene.belt] * scene.exposure, 0, 255).astype(np.uint8)
    picture = cv2.resize(belt, (scene.width_px, scene.height_px))
    for fruit, x_mm, y_mm in fruits:
        portrait, stalk_px = _portrait(scene, fruit, x_mm, y_mm)
        if overlap := _overlap(scene, portrait):
            box, part = overlap
            blend(picture[box], portrait.colours(scene.exposure)[part], portrait.cover()[part])
        if fruit.stem:
            draw_stalk(picture, stalk_px, stalk_of(fruit)[1], scene.exposure)
    return np.asarray(picture, np.uint8)


def truth(scene: Scene, *placed: Fruit | Placed) -> Bytes:
    """The `Label` of each pixel of the matching `render`. All beyond an outline is not fruit."""
    labels = np.zeros((scene.height_px, scene.width_px), np.uint8)
    for fruit, x_mm, y_mm in _with_places(placed):
        portrait, stalk_px = _portrait(scene, fruit, x_mm, y_mm)
        if overlap := _overlap(scene, portrait):
            box, part = overlap
            own = portrait.labels()
            if fruit.stem:
                label_stalk(own, stalk_px - (portrait.left, portrait.top), Label.END)
            np.copyto(labels[box], own[part], where=portrait.cover()[part] >= 0.5)
    return labels


def expose(rgb: Bytes, pixel_format: str, seed: int = 0, noise: float = 2) -> Array:
    """The picture as a camera would deliver it, with read noise in 8-bit levels."""
    cell, bits = layout_of(pixel_format)
    height, width = rgb.shape[:2]
    samples = np.full((height, width * cell.columns // cell.rows), 255, np.uint8)
    red_row, blue_row = cell.red_row, cell.rows - 1 - cell.red_row
    for channel, row, column in (
        (0, red_row, cell.red),
        (1, red_row, cell.green_by_red),
        (1, blue_row, cell.green_by_blue),
        (2, blue_row, cell.blue),
    ):
        source = rgb[row::2, column::2, channel] if cell.rows == 2 else rgb[..., channel]
        samples[row :: cell.rows, column :: cell.columns] = source
    grain = np.random.default_rng(seed).normal(0, noise, 99_991).astype(np.float32)
    full_scale, depth = 2**bits - 1, cv2.CV_8U if bits == 8 else cv2.CV_16U
    gain, grains = full_scale / 255, np.resize(grain, samples.shape)
    frame: Array = cv2.addWeighted(samples, gain, grains, gain, 0, dtype=depth)
    np.minimum(frame, full_scale, out=frame)
    return frame if cell.rows == 2 else frame.reshape(height, width, -1)


def _with_places(placed: Sequence[Fruit | Placed]) -> list[Placed]:
    return [(one, 0.0, 0.0) if isinstance(one, Fruit) else one for one in placed]


def _portrait(scene: Scene, fruit: Fruit, x_mm: float, y_mm: float) -> tuple[Portrait, Array]:
    """The fruit's portrait, and the corners that its stalk has in the picture if it shows one."""
    x_px = scene.width_px / 2 + x_mm / scene.mm_per_px
    y_px = scene.height_px / 2 + y_mm / scene.mm_per_px
    portrait = Portrait.of(fruit, x_px, y_px, scene.mm_per_px)
    return portrait, stalk_of(fruit)[0] * portrait.radius_px + (x_px, y_px)


def _overlap(scene: Scene, portrait: Portrait) -> tuple[_Box, _Box] | None:
    """What the picture and the portrait share, as a box in each."""
    left, top = max(portrait.left, 0), max(portrait.top, 0)
    right = min(portrait.left + len(portrait.xs), scene.width_px)
    bottom = min(portrait.top + len(portrait.ys), scene.height_px)
    if right <= left or bottom <= top:
        return None
    rows = slice(top - portrait.top, bottom - portrait.top)
    columns = slice(left - portrait.left, right - portrait.left)
    return (slice(top, bottom), slice(left, right)), (rows, columns)
