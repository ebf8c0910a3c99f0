"""A camera's latest whole frame, for a technician. It costs nothing while nobody looks."""

import math
import time
from dataclasses import dataclass

import cv2
import numpy as np

from station.hardware.camera import Capture
from station.images.pictures import Picture, as_bgr
from station.vision.compiled import Array
from station.vision.pixels.frame import layout_of

EVERY_S = 0.5
_WATCHED_S = 4.0  # since the last look
_SHOWN_PX = 900
_CLIPPED_LEVEL = 250
_LEAST_CONTRAST = 12  # of 255: with less, there is only noise to focus on
_SHARPEST_SHARE = 0.9  # of the rows that cross an edge, those that are softer than the one taken


@dataclass(frozen=True, slots=True)
class Glance:
    """A request for the latest frame."""

    whole: bool = False


@dataclass(frozen=True, slots=True)
class Glimpse:
    jpeg: bytes
    frame_px: tuple[int, int]
    taken_s: float
    level_pct: float
    """The brightest hundredth of the picture, as a share of the sensor's range."""
    clipped_pct: float
    edge_px: float | None
    """The width of the sharpest edges, or None if the picture has none."""


class Viewfinder:
    """The camera's thread offers frames, and another looks at them."""

    def __init__(self) -> None:
        self._looked_s = -math.inf
        self._latest: tuple[Picture, float] | None = None
        self._glimpse: Glimpse | None = None

    @property
    def watched(self) -> bool:
        return time.monotonic() - self._looked_s < _WATCHED_S

    def offer(self, capture: Capture) -> None:
        now_s = time.monotonic()
        if self.watched and not (self._latest and now_s - self._latest[1] < EVERY_S):
            self._latest = Picture(capture.pixels.copy(), capture.pixel_format), now_s

    def answer(self, glance: Glance) -> Glimpse | tuple[Picture, float] | None:
        self._looked_s, latest = time.monotonic(), self._latest
        if latest is None or glance.whole:
            return latest
        if self._glimpse is None or self._glimpse.taken_s != latest[1]:
            self._glimpse = glimpse_of(*latest)
        return self._glimpse


def glimpse_of(picture: Picture, taken_s: float) -> Glimpse:
    """It uses no compiled kernel, since compiling one here would freeze the camera."""
    pixels, (cell, bits) = picture.pixels, layout_of(picture.pixel_format)
    height, width = pixels.shape[:2]
    step, side = math.ceil(max(height, width) / _SHOWN_PX), cell.rows
    # Whole cells are kept, so that a mosaic stays one.
    rows, columns = (np.flatnonzero(np.arange(n) // side % step == 0) for n in (height, width))
    small = as_bgr(pixels[rows][:, columns], picture.pixel_format)
    brightest = small[::2, ::2].max(axis=2)
    green = pixels[cell.red_row :: 2, cell.green_by_red :: 2] if side == 2 else pixels[..., 1]
    edge = _edge_width(np.asarray(green >> bits - 8, np.uint8))
    return Glimpse(
        cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(),
        (width, height),
        taken_s,
        float(np.percentile(brightest, 99)) / 2.55,
        100 * float(np.mean(brightest >= _CLIPPED_LEVEL)),
        edge and side * edge,
    )


def _edge_width(levels: Array) -> float | None:
    """In each row, the range of levels over the steepest step between two samples."""
    rows = cv2.blur(levels, (1, 3))[::4].astype(np.int16)
    contrast, steepest = np.ptp(rows, axis=1), np.abs(np.diff(rows)).max(axis=1)
    crossing = contrast > max(contrast.max() / 2, _LEAST_CONTRAST)
    if not crossing.any():
        return None
    return float(np.quantile(contrast[crossing] / steepest[crossing], 1 - _SHARPEST_SHARE))
