"""Compile or load every kernel before the first fruit needs one."""

from dataclasses import replace

import cv2
import numpy as np

from station.config.calibration import Calibration
from station.vision.compiled import Array
from station.vision.features.shape import extent_along, width_of
from station.vision.finding.finder import fruit_odds
from station.vision.measure import Measurer
from station.vision.networks import FINDER_FILE
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame, layout_of
from station.vision.rolling.look import look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import survey
from station.vision.skin.colours import foreign_skin
from station.vision.skin.defects import find_defects
from station.vision.skin.kinds import Kind
from station.vision.skin.spots import crisp_spots, finely_sized

_WARM_UP_PX = 320, 240
_MM_PER_PX = 0.45  # at which that frame's fruit is an apple's size
_DRAWN_PX = 384  # shading is smooth, so it is worked out at this width and enlarged
_RADIUS = 1 / 3  # of the frame's shorter side
_SPOT_AT, _SPOT_RADIUS = (-0.4, -0.2), 0.12  # in the fruit's radii
_BELT, _SKIN, _SPOT = (14, 15, 14), (205, 190, 70), (70, 45, 25)
_RIM_LIGHT = 0.6  # of the light in the middle


def warm_up(measurer: Measurer, pixel_format: str = "BayerRG8", rolling: bool = False) -> None:
    """Measure a made-up fruit, with samples of this format's size."""
    # The line's own calibration and least size of fruit may not suit this frame.
    optics = Optics(Calibration(mm_per_px=_MM_PER_PX))
    any_size = measurer.segmentation.model_copy(update={"min_frame_pct": 1})
    measurer = replace(measurer, segmentation=any_size, optics=optics, region=None)
    pixels = sample_frame(*_WARM_UP_PX, pixel_format)
    frame = Frame.of(pixels, pixel_format)
    inspection = measurer.inspect(frame)
    skin, outline = inspection.skin, inspection.outline
    assert inspection.overview and skin and outline is not None
    # The rest are steps that only some fruit take.
    fruit_odds(inspection.overview.planes, measurer.networks / FINDER_FILE)
    decayed = np.zeros_like(skin.chances)
    decayed[Kind.DECAY] = 1
    find_defects(skin.crop, skin.shading, decayed, None, ())
    foreign_skin(skin.crop, skin.shading, ())
    for spot in crisp_spots(skin.crop, skin.shading, skin.chances):
        finely_sized(spot, skin.crop, skin.shading)
    skin.crop.grid.from_frame(outline)
    extent_along(outline, 1.0, 0.0)
    if rolling:
        look = look_at(measurer, frame, survey(measurer, frame, width_of(outline))[0])
        turning = [look._replace(print=np.roll(look.print, i, axis=1)) for i in range(0, 30, 5)]
        lay_out(turning)
        lay_out([look]).unrolled(16)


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
    radius_px = _RADIUS * min(width_px, height_px)
    rows, columns = np.ogrid[:height_px, :width_px]
    x, y = (columns - width_px / 2) / radius_px, (rows - height_px / 2) / radius_px
    facing = np.sqrt(np.maximum(1 - x**2 - y**2, 0))[..., None]
    spot = np.hypot(x - _SPOT_AT[0], y - _SPOT_AT[1])[..., None] < _SPOT_RADIUS
    lit = np.where(spot, _SPOT, _SKIN) * (_RIM_LIGHT + (1 - _RIM_LIGHT) * facing)
    return np.where(facing > 0, lit, _BELT).astype(np.uint8)
