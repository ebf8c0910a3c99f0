"""Small colour pictures binned straight from a frame's cells, with no demosaicing."""

from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.frame import Cell, Frame

_ONE = 16  # a whole cell's weight: 16 rows of 8-bit samples then sum within 16 bits
MAX_ROWS = 15


@dataclass(frozen=True, slots=True)
class Grid:
    """Where a small picture lies in the frame. A frame pixel's centre is at +0.5."""

    left_px: float
    top_px: float
    step_px: float
    width: int
    height: int

    def to_frame(self, points: Array) -> Floats:
        """(x, y) pixel indices of this picture, as frame coordinates."""
        return np.asarray((points + 0.5) * self.step_px + (self.left_px, self.top_px), np.float32)

    def from_frame(self, points: Array) -> Floats:
        return np.asarray((points - (self.left_px, self.top_px)) / self.step_px - 0.5, np.float32)


def sample(frame: Frame, grid: Grid, max_rows: int = MAX_ROWS) -> Bytes:
    """The (3, height, width) red, green and blue planes of `grid`, each pixel an area's mean.

    A pixel averages at most the middle `max_rows` rows of its cells.
    """
    planes = np.empty((3, grid.height, grid.width), np.uint8)
    sums = np.empty((2, frame.samples.shape[1]), np.uint16 if frame.full_scale < 256 else np.uint32)
    cell_px = frame.cell.rows
    left, top, step = grid.left_px / cell_px, grid.top_px / cell_px, grid.step_px / cell_px
    _bin(frame.samples, frame.cell, 255 / frame.full_scale, left, top, step, max_rows, sums, planes)
    return planes


def median_filtered(planes: Bytes) -> Bytes:
    filtered = np.empty_like(planes)
    for plane, out in zip(planes, filtered, strict=True):
        cv2.medianBlur(plane, 3, out)
    return filtered


@kernel
def _span(centre: float, size: float, cells: int) -> tuple[int, int]:
    """A window's ends in sixteenths of a cell, moved inside the frame if it sticks out."""
    length = min(int(size * _ONE + 0.5), cells * _ONE)
    start = min(max(int((centre - size / 2) * _ONE + 0.5), 0), cells * _ONE - length)
    return start, start + length


@kernel
def _add_row(total: Array, row: Array, weight: int) -> None:
    for i in range(len(row)):
        total[i] += row[i] * weight


@kernel
def _bin(
    samples: Array,
    cell: Cell,
    gain: float,
    left: float,
    top: float,
    step: float,
    max_rows: int,
    sums: Array,
    planes: Bytes,
) -> None:
    """Sum each band of rows, which vectorises, then each window along the one summed row."""
    _, height, width = planes.shape
    cells_down, cells_across = samples.shape[0] // cell.rows, samples.shape[1] // cell.columns
    # A window one cell wide interpolates linearly, so the same loop enlarges small frames.
    window = max(step, 1.0)
    ends = np.empty((width, 2), np.int64)
    for x in range(width):
        ends[x] = _span(left + (x + 0.5) * step, window, cells_across)
    first = ends[0, 0] // _ONE * cell.columns
    last = -(-ends[-1, 1] // _ONE) * cell.columns
    by_red, by_blue = sums[cell.red_row], sums[cell.rows - 1 - cell.red_row]
    reds, blues = by_red[cell.red :], by_blue[cell.blue :]
    greens, other_greens = by_red[cell.green_by_red :], by_blue[cell.green_by_blue :]

    for y in range(height):
        start, stop = _span(top + (y + 0.5) * step, min(window, max_rows), cells_down)
        for line in range(cell.rows):
            total = sums[line, first:last]
            total[:] = 0
            for row in range(start // _ONE, -(-stop // _ONE)):
                weight = min(stop, (row + 1) * _ONE) - max(start, row * _ONE)
                _add_row(total, samples[row * cell.rows + line, first:last], weight)

        scale = np.float32(gain / ((stop - start) * (ends[0, 1] - ends[0, 0])))
        for x in range(width):
            begin, end = ends[x, 0], ends[x, 1]
            red = green = blue = 0
            for column in range(begin >> 4, (end + _ONE - 1) >> 4):
                weight = min(end, (column + 1) * _ONE) - max(begin, column * _ONE)
                at = np.uint64(column * cell.columns)
                red += weight * np.int64(reds[at])
                green += weight * (np.int64(greens[at]) + np.int64(other_greens[at]))
                blue += weight * np.int64(blues[at])
            planes[0, y, x] = min(int(np.float32(red) * scale + np.float32(0.5)), 255)
            planes[1, y, x] = min(int(np.float32(green) * scale + np.float32(1)) >> 1, 255)
            planes[2, y, x] = min(int(np.float32(blue) * scale + np.float32(0.5)), 255)
