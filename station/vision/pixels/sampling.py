"""Small colour pictures binned straight from a frame's cells, with no demosaicing."""

import math
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel, prefetch
from station.vision.pixels.frame import Cell, Frame

_ONE = 16  # a whole cell's weight: a block of 4x4 cells of 8 bits then sums within 16 bits
CENTRE = 0.5  # of a pixel, from its top or left edge
MAX_CELLS = 4
_COARSE_PX = 6.8
_SPARE = 32  # samples past a row's end that a window may read, with no weight
_WORTH_A_CELL = 0.7  # a step with a fraction of a cell this large averages one more

type Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in frame coordinates."""


class Grid(NamedTuple):
    """Where a small picture lies in the frame. A frame pixel's centre is at +CENTRE."""

    left_px: float
    top_px: float
    step_px: float
    width: int
    height: int

    @classmethod
    def over(cls, box: Box, pixels: int) -> Grid:
        """About this many pixels, or the frame's own if it has fewer, in the middle of `box`."""
        left, top, right, bottom = box
        step = max(math.sqrt((right - left) * (bottom - top) / pixels), 1.0)
        width, height = max(int((right - left) / step), 1), max(int((bottom - top) / step), 1)
        x, y = (left + right - width * step) / 2, (top + bottom - height * step) / 2
        return cls(x, y, step, width, height)

    @property
    def box_px(self) -> Box:
        right = self.left_px + self.width * self.step_px
        return self.left_px, self.top_px, right, self.top_px + self.height * self.step_px

    def to_frame(self, points: Array) -> Floats:
        """(n, 2) pixel indices of this picture, as frame coordinates."""
        half = self.step_px / 2
        # One type for every caller, or the line would stop to compile when it met another.
        floats = np.ascontiguousarray(points, np.float32)
        return mapped(floats, self.step_px, self.left_px + half, self.top_px + half)

    def affine(self) -> Array:
        """The matrix from this picture's pixel indices to the frame's, for cv2.warpAffine."""
        x, y = (edge + (self.step_px - 1) / 2 for edge in (self.left_px, self.top_px))
        return np.array([[self.step_px, 0, x], [0, self.step_px, y]])

    def from_frame(self, points: Floats) -> Floats:
        return on_grid(self, points)


@kernel
def on_grid(grid: Grid, points: Floats) -> Floats:
    scale = 1 / grid.step_px
    return mapped(points, scale, -grid.left_px * scale - CENTRE, -grid.top_px * scale - CENTRE)


@kernel
def mapped(points: Floats, scale: float, x: float, y: float) -> Floats:
    """(n, 2) `points`, scaled and then moved."""
    moved = np.empty((len(points), 2), np.float32)
    for i in range(len(points)):
        moved[i, 0] = points[i, 0] * np.float32(scale) + np.float32(x)
        moved[i, 1] = points[i, 1] * np.float32(scale) + np.float32(y)
    return moved


def sample(frame: Frame, grid: Grid, max_rows: int = MAX_CELLS) -> Bytes:
    """The (3, height, width) red, green and blue planes of `grid`, each pixel an area's mean.

    A pixel averages at most the middle MAX_CELLS columns and `max_rows` rows of its cells.
    """
    planes = np.empty((3, grid.height, grid.width), np.uint8)
    wide = np.uint16 if frame.full_scale < 256 else np.uint32
    sums = np.zeros((3, frame.samples.shape[1] + _SPARE), wide)
    cell_px = frame.cell.rows * frame.shrunk
    left, top, step = grid.left_px / cell_px, grid.top_px / cell_px, grid.step_px / cell_px
    # When each pixel spans this much, interpolating between cells adds time and nothing else.
    coarse, gain = grid.step_px >= _COARSE_PX, 255 / frame.full_scale
    _bin(frame.samples, frame.cell, gain, left, top, step, coarse, max_rows, sums, planes)
    return planes


@inlined
def _window(centre: float, size: int, cells: int) -> tuple[int, int]:
    """The first of `size` cells about `centre`, and the sixteenths of a cell to slide it on by."""
    start = min(max(int((centre - size / 2) * _ONE + 0.5), 0), (cells - size) * _ONE)
    return start // _ONE, start % _ONE


@inlined
def _sum_down(
    samples: Array, top: int, pitch: int, size: int, slide: int, first: int, total: Array
) -> None:
    """Rows are read side by side, so that the memory system fetches them all at once."""
    a, e = samples[top, first:], samples[top + pitch * size * (slide > 0), first:]
    b = samples[top + pitch * (size > 1), first:]
    c = samples[top + pitch * 2 * (size > 2), first:]
    d = samples[top + pitch * 3 * (size > 3), first:]
    # Masks in place of weights, and this cast, let the sums vectorise in 16 bits and not in 64.
    narrow = total.dtype.type
    has_b, has_c, has_d = narrow(-(size > 1)), narrow(-(size > 2)), narrow(-(size > 3))
    for i in range(len(total)):
        total[i] = (a[i] + (b[i] & has_b) + (c[i] & has_c) + (d[i] & has_d)) * _ONE
    for i in range(len(total) if slide else 0):
        total[i] += narrow(slide) * (np.int64(e[i]) - np.int64(a[i]))


@inlined
def _sum_across(row: Array, stride: int, size: int, total: Array) -> None:
    b, c, d = row[stride:], row[2 * stride :], row[3 * stride :]
    to_b, to_c, to_d = np.uint8(size > 1), np.uint8(size > 2), np.uint8(size > 3)
    for i in range(len(total)):
        total[i] = row[i] + to_b * b[i] + to_c * c[i] + to_d * d[i]


@kernel
def _bin(
    samples: Array,
    cell: Cell,
    gain: float,
    left: float,
    top: float,
    step: float,
    coarse: bool,
    max_rows: int,
    sums: Array,
    planes: Bytes,
) -> None:
    """Sum blocks of cells at every place along a row, which vectorises; then pick those wanted.

    A block slides between whole cells by interpolation, so the same loop enlarges small frames.
    """
    _, height, width = planes.shape
    cells_down, cells_across = samples.shape[0] // cell.rows, samples.shape[1] // cell.columns
    across = min(max(int(step + 1 - _WORTH_A_CELL), 1), MAX_CELLS)
    down = min(across, max_rows, 3 if coarse else MAX_CELLS)
    starts, slides = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for x in range(width):
        column, slides[x] = _window(left + (x + CENTRE) * step, across, cells_across)
        starts[x] = (column + (coarse and slides[x] >= _ONE // 2)) * cell.columns
    first = int(starts[0])
    last = min(int(starts[-1]) + (across + 1) * cell.columns, samples.shape[1])
    by_red, by_blue = sums[cell.red_row], sums[cell.rows - 1 - cell.red_row]
    reds, blues = by_red[cell.red :], by_blue[cell.blue :]
    greens, other_greens = by_red[cell.green_by_red :], by_blue[cell.green_by_blue :]
    picked = np.empty((3, width), np.uint32)
    red, green, blue, stride = picked[0], picked[1], picked[2], np.uint64(cell.columns)
    scale = np.float32(gain / (_ONE * across * down * (1 if coarse else _ONE)))

    for y in range(height):
        start, slide = _window(top + (y + CENTRE) * step, down, cells_down)
        ahead, next_slide = _window(top + (y + 1 + CENTRE) * step, down, cells_down)
        if coarse or step > 3 * down:  # the nearest whole cell is near enough
            start, slide = start + (slide >= _ONE // 2), 0
            ahead, next_slide = ahead + (next_slide >= _ONE // 2), 0
        unread = range(max(ahead, start + down), ahead + down + (next_slide > 0))
        for line in range(cell.rows):
            for cell_row in unread:
                _fetch(samples, cell_row * cell.rows + line, first, last)
            row = start * cell.rows + line
            _sum_down(samples, row, cell.rows, down, slide, first, sums[2, first:last])
            _sum_across(sums[2, first:], cell.columns, across, sums[line, first:last])
        for x in range(width if coarse else 0):
            at = np.uint64(starts[x])
            red[x], green[x], blue[x] = reds[at], greens[at] + other_greens[at], blues[at]
        for x in range(0 if coarse else width):
            at, far = np.uint64(starts[x]), np.uint64(slides[x])
            beyond, near = at + stride, np.uint64(_ONE) - far
            red[x] = near * reds[at] + far * reds[beyond]
            green[x] = near * (greens[at] + other_greens[at]) + far * (
                greens[beyond] + other_greens[beyond]
            )
            blue[x] = near * blues[at] + far * blues[beyond]
        _as_levels(red, scale, planes[0, y])
        _as_levels(green, scale / np.float32(2), planes[1, y])
        _as_levels(blue, scale, planes[2, y])


@inlined
def _fetch(samples: Array, row: int, first: int, last: int) -> None:
    per_cache_line = 64 // samples.itemsize
    for column in range(first, last + per_cache_line - 1, per_cache_line):
        prefetch(samples, row * samples.shape[1] + column)


@inlined
def _as_levels(totals: Array, scale: np.float32, out: Bytes) -> None:
    for x in range(len(out)):
        out[x] = np.int32(min(np.float32(totals[x]) * scale + np.float32(0.5), np.float32(255)))
