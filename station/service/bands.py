"""A band of a rolling fruit's colours, by which `line/swaps.py` knows it in the next frame."""

import numpy as np

from station.line.surveys import BAND_CELL_DEG, BAND_CELLS, BAND_ROWS
from station.vision.compiled import Array
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Grid, sample
from station.vision.rolling.survey import Found

_SIDE = 10  # pixels, across the thumbnail from which the band is taken
# In the fruit's radii: the thumbnail's reach, that of the band's rows, and how far a cell spreads.
_REACH, _ROWS_REACH, _SPREAD_ALONG, _SPREAD_ACROSS = 0.83, 0.45, 0.2, 0.3
_CLEAR_OF_RIM = 0.92


def _weights() -> Array:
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


_WEIGHTS, _SUM = _weights(), np.ones((3, 1), np.float32)


def band_of(found: Found, frame: Frame, sideways: bool) -> bytes:
    """As `Place.band` has it. `sideways` is whether the cups travel along the picture's rows."""
    step_px = max(_REACH * found.width_px / _SIDE, 1.0)
    half_px = step_px * _SIDE / 2
    grid = Grid(found.x_px - half_px, found.y_px - half_px, step_px, _SIDE, _SIDE)
    planes = sample(frame, grid, max_rows=1)
    pixels = (planes if sideways else planes.transpose(0, 2, 1)).astype(np.float32, order="C")
    rgb = _WEIGHTS.dot(pixels.reshape(3, -1).T)
    return bytes((rgb[:, :2] * (1000 / (rgb.dot(_SUM) + 1))).tobytes())
