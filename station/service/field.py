"""A roller camera's picture, as millimetres along and across the chain."""

import cv2
import numpy as np

from station.config.line import Station
from station.config.rollers import Rollers
from station.errors import InputError
from station.line.surveys import BAND_CELL_DEG, BAND_CELLS, BAND_ROWS, Place
from station.vision.compiled import Array
from station.vision.measure import width_of
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Grid, sample
from station.vision.rolling.survey import Found
from station.vision.traffic import DIRECTIONS

_SIDE = 10  # pixels, across the thumbnail from which a fruit's band is taken
# In the fruit's radii: the thumbnail's reach, that of the band's rows, and how far a cell spreads.
_REACH, _ROWS_REACH, _SPREAD_ALONG, _SPREAD_ACROSS = 0.83, 0.45, 0.2, 0.3
_CLEAR_OF_RIM = 0.92


def _band_weights() -> Array:
    """From a thumbnail's (across, along) pixels to cells that are evenly spaced round a ball."""
    along = (2 * np.arange(_SIDE) + 1 - _SIDE) * _REACH / _SIDE
    across = along[:, None]
    bearings = np.radians(BAND_CELL_DEG * (np.arange(BAND_CELLS) - (BAND_CELLS - 1) / 2))
    rows = np.linspace(-_ROWS_REACH, _ROWS_REACH, BAND_ROWS)[:, None, None]
    middles = np.sin(bearings)[:, None, None, None] * np.sqrt(1 - rows**2)
    weights = (
        np.maximum(1 - abs(along - middles) / _SPREAD_ALONG, 0)
        * np.maximum(1 - abs(across - rows) / _SPREAD_ACROSS, 0)
        * (np.hypot(along, across) < _CLEAR_OF_RIM)
    ).reshape(BAND_CELLS * BAND_ROWS, -1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


_BAND_WEIGHTS = _band_weights()


def place_of(found: Found, frame: Frame, optics: Optics, travel: str) -> Place:
    """Where a fruit lies over the chain, with the lens's distortion and perspective undone."""
    outline_mm, middle_mm = optics.to_mm(found.outline, frame)
    downstream = np.array(DIRECTIONS[travel])
    along_mm, across_mm = middle_mm @ downstream, middle_mm @ np.abs(downstream[::-1])
    size_mm = width_of(outline_mm), 2 * cv2.minEnclosingCircle(outline_mm)[1]
    band = b"" if found.cut else _band_of(found, frame, travel)
    return Place(float(along_mm), float(across_mm), *size_mm, found.cut, found.touching, band)


def _band_of(found: Found, frame: Frame, travel: str) -> bytes:
    step_px = max(_REACH * found.width_px / _SIDE, 1.0)
    half_px = step_px * _SIDE / 2
    grid = Grid(found.x_px - half_px, found.y_px - half_px, step_px, _SIDE, _SIDE)
    planes = sample(frame, grid, max_rows=1)
    if not DIRECTIONS[travel][0]:
        planes = planes.transpose(0, 2, 1)
    rgb = _BAND_WEIGHTS @ planes.reshape(3, -1).T
    return bytes((rgb[:, :2] * (1000 / (rgb.sum(axis=1, keepdims=True) + 1))).tobytes())


def check_field(rollers: Rollers, frame: Frame, optics: Optics, station: Station) -> None:
    """A cup that the picture does not show would seem to have lost its fruit."""
    travel = station.camera.travel
    corners_px = np.reshape(frame.box_of(station.roi_px), (2, 2))
    middle_px = frame.width_px / 2, frame.height_px / 2
    ends_mm = (corners_px - middle_px) * optics.least_mm_per_px()
    (back, on), (first, last) = ends_mm.T if DIRECTIONS[travel][0] else ends_mm.T[::-1]
    if (shown_mm := 2 * min(-back, on)) < rollers.view_mm:
        raise InputError(
            f"rollers.view_mm is {rollers.view_mm:g}, but the picture shows {max(shown_mm, 0):.0f} "
            "mm of chain about its middle. Lower it, or check the camera's travel and roi_px."
        )
    if outside := [mm for mm in rollers.lanes_mm if not first < mm < last]:
        raise InputError(
            f"rollers.lanes_mm has a lane at {outside[0]:g}, but the picture runs from {first:.0f} "
            f"to {last:.0f} mm. Measure the lanes from the picture's middle."
        )
