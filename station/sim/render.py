"""Pictures of imaginary fruit on a belt, as a colour image or as a sensor's raw frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station.sim.fruit import DEFECT_COLOURS, Colour, Fruit
from station.vision.compiled import Array, Bytes, Floats
from station.vision.pixels.frame import layout_of

BELTS: dict[str, Colour] = {
    "dark": (14, 15, 14),
    "white": (236, 236, 232),
    "grey": (122, 122, 120),
    "blue": (28, 72, 165),
}
_SKIN_PX = 384  # shading is smooth, so it is worked out at this size at most and enlarged
_STEM: Colour = (84, 62, 34)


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


Placed = tuple[Fruit, float, float]
"""A fruit, and its middle in mm from the middle of the picture."""


def render(scene: Scene, *placed: Fruit | Placed) -> Bytes:
    """An RGB picture with no noise."""
    fruits: Sequence[Placed] = [(p, 0.0, 0.0) if isinstance(p, Fruit) else p for p in placed]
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
        x_px, y_px = x_mm / scene.mm_per_px, y_mm / scene.mm_per_px
        _draw(picture, scene, fruit, scene.width_px / 2 + x_px, scene.height_px / 2 + y_px)
    return np.asarray(picture, np.uint8)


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


def _draw(picture: Array, scene: Scene, fruit: Fruit, x_px: float, y_px: float) -> None:
    radius_px = fruit.diameter_mm / 2 / scene.mm_per_px
    if fruit.stem:
        towards = np.array([-math.sin(fruit.angle), math.cos(fruit.angle)]) * radius_px
        start, end = (
            np.round((x_px, y_px) + k * towards).astype(int).tolist() for k in (0.5, 1.25)
        )
        colour = [level * scene.exposure for level in _STEM]
        cv2.line(picture, start, end, colour, max(round(0.07 * radius_px), 1), cv2.LINE_AA)

    reach = math.ceil(radius_px * (1 + fruit.lumpiness)) + 2
    left, top = round(x_px) - reach, round(y_px) - reach
    xs, ys = (
        ((np.arange(2 * reach) + start + 0.5 - middle) / radius_px).astype(np.float32)
        for start, middle in ((left, x_px), (top, y_px))
    )
    small = min(2 * reach, _SKIN_PX)
    small_xs, small_ys = (cv2.resize(axis[None], (small, 1))[0] for axis in (xs, ys))
    albedo, light = _skin(fruit, small_xs, small_ys)
    light *= scene.exposure
    size = 2 * reach, 2 * reach
    skin = cv2.resize(np.clip(albedo * light[..., None], 0, 255).astype(np.uint8), size)
    light = cv2.resize(light, size)
    for spot in fruit.spots:
        x, y, r = (
            2 * mm / fruit.diameter_mm for mm in (spot.x_mm, spot.y_mm, spot.diameter_mm / 2)
        )
        columns, rows = (
            slice(*np.searchsorted(axis, [at - 1.2 * r, at + 1.2 * r]))
            for axis, at in ((xs, x), (ys, y))
        )
        inside_px = (r - np.hypot(xs[columns] - x, ys[rows, None] - y)) * radius_px
        shaded = np.minimum(light[rows, columns, None] * DEFECT_COLOURS[spot.kind], 255)
        _blend(skin[rows, columns], shaded.astype(np.uint8), inside_px)

    inside_px = (1 - _radius(fruit, xs, ys)) * np.float32(radius_px)
    rows, columns = (
        slice(max(-start, 0), max(min(2 * reach, side - start), 0))
        for start, side in ((top, scene.height_px), (left, scene.width_px))
    )
    if inside_px[rows, columns].size:
        box = picture[
            top + rows.start : top + rows.stop, left + columns.start : left + columns.stop
        ]
        _blend(box, skin[rows, columns], inside_px[rows, columns])


def _blend(under: Array, over: Array, inside_px: Array) -> None:
    cover = np.add(inside_px, 0.5, dtype=np.float32)
    np.minimum(np.maximum(cover, 0, out=cover), 1, out=cover)
    under[:] = cv2.blendLinear(over, under, cover, 1 - cover)


def _radius(fruit: Fruit, xs: Floats, ys: Floats) -> Array:
    """0 in the fruit's middle and 1 on its outline."""
    cos, sin = np.float32(math.cos(fruit.angle)), np.float32(math.sin(fruit.angle))
    along = xs * cos + ys[:, None] * sin
    across = ys[:, None] * (cos / fruit.aspect) - xs * (sin / fruit.aspect)
    radius: Array = cv2.magnitude(along, across)
    if fruit.lumpiness:
        cosine = np.divide(along, np.maximum(radius, 1e-6, out=across), out=along)
        lobes = cv2.multiply(cosine, cosine, across, 4)
        lobes -= 3
        radius /= cv2.multiply(lobes, cosine, lobes, fruit.lumpiness) + 1
    return radius


def _skin(fruit: Fruit, xs: Floats, ys: Floats) -> tuple[Array, Array]:
    """The skin's colour, and the light that a ring lamp and a little daylight put on it."""
    rng = np.random.default_rng(fruit.seed)
    size = len(xs), len(ys)

    def blotches(across: int, down: int) -> Array:
        grid = rng.standard_normal((down, across), np.float32)
        return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)

    albedo = np.full((*size, 3), fruit.skin, np.float32)
    if fruit.blush:
        sunny = 0.5 - 0.5 * (xs * math.cos(fruit.seed) + ys[:, None] * math.sin(fruit.seed))
        streaks = 0.05 * blotches(40, 5) + 0.06 * blotches(5, 5)
        cover = np.clip(0.5 + 3 * (fruit.blush_share - sunny + streaks), 0, 1)[..., None]
        albedo *= (np.array(fruit.blush, np.float32) / albedo) ** cover  # pigments absorb
    facing = np.sqrt(np.clip(1 - _radius(fruit, xs, ys) ** 2, 0, 1))
    light = (0.55 + 0.45 * facing) * (1 - 0.05 * xs - 0.04 * ys[:, None])
    light *= 1 + 0.012 * blotches(90, 90) + 0.01 * blotches(9, 9)
    if fruit.pole:
        distance = np.hypot(xs - fruit.pole[0], ys[:, None] - fruit.pole[1])
        light *= np.exp(-2.2 * np.exp(-distance / 0.12))
        albedo += (np.exp(-((distance / 0.2) ** 2)))[..., None] * ((150, 155, 70) - albedo)
    return albedo, light.astype(np.float32)
