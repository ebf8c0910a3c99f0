"""A made-up fruit, for running the kernels when there is no real one."""

import cv2
import numpy as np

from station.vision.compiled import Array
from station.vision.pixels.frame import layout_of

_DRAWN_PX = 384  # shading is smooth, so it is worked out at this width and enlarged
RADIUS = 1 / 3  # of the frame's shorter side
_SPOT_AT, _SPOT_RADIUS = (-0.4, -0.2), 0.12  # in the fruit's radii
_BELT, _SKIN, _SPOT = (14, 15, 14), (205, 190, 70), (70, 45, 25)
_RIM_LIGHT = 0.6  # of the light in the middle


def sample_frame(width_px: int, height_px: int, pixel_format: str) -> Array:
    """A shaded disc with one spot on a dark belt, shaped and typed as `Frame.of` takes it."""
    rgb = cv2.resize(_disc(_DRAWN_PX, _DRAWN_PX * height_px // width_px), (width_px, height_px))
    cell, bits = layout_of(pixel_format)
    samples = np.zeros((height_px, width_px * cell.columns // cell.rows), np.uint16)
    blue_row = cell.rows - 1 - cell.red_row
    for channel, row, column in (
        (0, cell.red_row, cell.red),
        (1, cell.red_row, cell.green_by_red),
        (1, blue_row, cell.green_by_blue),
        (2, blue_row, cell.blue),
    ):
        source = rgb[row::2, column::2] if cell.rows == 2 else rgb
        samples[row :: cell.rows, column :: cell.columns] = source[..., channel]
    pixels = samples.astype(np.uint8) if bits == 8 else samples << (bits - 8)
    return pixels if cell.rows == 2 else pixels.reshape(height_px, width_px, -1)


def _disc(width_px: int, height_px: int) -> Array:
    radius_px = RADIUS * min(width_px, height_px)
    rows, columns = np.ogrid[:height_px, :width_px]
    x, y = (columns - width_px / 2) / radius_px, (rows - height_px / 2) / radius_px
    facing = np.sqrt(np.maximum(1 - x**2 - y**2, 0))[..., None]
    spot = np.hypot(x - _SPOT_AT[0], y - _SPOT_AT[1])[..., None] < _SPOT_RADIUS
    lit = np.where(spot, _SPOT, _SKIN) * (_RIM_LIGHT + (1 - _RIM_LIGHT) * facing)
    return np.where(facing > 0, lit, _BELT).astype(np.uint8)
