"""Camera frames of every pixel format, described so that one loop can read them all."""

import functools
import re
from typing import NamedTuple

import numpy as np

from station.config.camera import Region
from station.errors import InputError
from station.vision.compiled import Array

MIN_SIDE_PX = 16

_NAME = re.compile(r"(?:Bayer(RG|GR|GB|BG)|(RGB|BGR)(a?))(8|10|12|16)(?:p|Packed)?")


class Cell(NamedTuple):
    """The smallest block of samples that holds all three colours: a Bayer quad or one pixel.

    Red is in the cell's `red_row` and blue in the other row, if there are two. Each row has a
    green, so a colour pixel's single green is read twice.
    """

    rows: int
    columns: int
    red_row: int
    red: int
    green_by_red: int
    green_by_blue: int
    blue: int


class Frame(NamedTuple):
    samples: Array
    """Read-only rows of interleaved samples. They may be the camera's own buffer."""
    cell: Cell
    full_scale: int
    width_px: int
    height_px: int
    shrunk: int
    """Each sample stands for this many of the frame's pixels each way."""

    @classmethod
    def of(cls, pixels: Array, pixel_format: str, shrunk: int = 1) -> Frame:
        """Wrap `pixels`, which are (rows, columns) for Bayer and (rows, columns, 3 or 4) else."""
        if not isinstance(pixel_format, str):
            raise InputError(
                f"The pixel format is {pixel_format!r:.60}. Give its GenICam name, such as "
                '"BayerRG8" for a raw frame, "BGR8" for OpenCV\'s or "RGB8" for Pillow\'s.'
            )
        cell, bits = layout_of(pixel_format)
        channels = () if cell.rows == 2 else (cell.columns,)
        dtype = np.dtype(np.uint8 if bits == 8 else np.uint16)
        pixels = np.asarray(pixels)
        if pixels.shape[2:] == (1,):
            pixels = pixels[..., 0]
        if pixels.ndim < 2 or pixels.shape[2:] != channels or pixels.dtype != dtype:
            shape = ", ".join(["rows", "columns", *map(str, channels)])
            raise InputError(
                f"A {pixel_format} frame is a {dtype} array of shape ({shape}), but this is "
                f"{pixels.dtype} of shape {pixels.shape}. Check the pixel format."
            )
        height, width = pixels.shape[:2]
        if min(height, width) < MIN_SIDE_PX:
            raise InputError(f"A frame of {width}x{height} is too small to show a fruit.")
        samples = np.ascontiguousarray(pixels).reshape(height, -1).view()
        samples.flags.writeable = False  # one compiled kernel then serves every caller
        return cls(samples, cell, 2**bits - 1, width * shrunk, height * shrunk, shrunk)

    def box_of(self, region: Region | None) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of a region of interest, or of the whole frame."""
        left, top, width, height = region or (0, 0, self.width_px, self.height_px)
        if left + width > self.width_px or top + height > self.height_px:
            raise InputError(
                f"The region of interest {[left, top, width, height]} runs off a frame of "
                f"{self.width_px}x{self.height_px}. It is [left, top, width, height]."
            )
        return float(left), float(top), float(left + width), float(top + height)


@functools.cache
def layout_of(pixel_format: str) -> tuple[Cell, int]:
    """A GenICam pixel format's cell, and its bits a sample."""
    match = _NAME.fullmatch(pixel_format)
    if not match:
        raise InputError(
            f"The pixel format {pixel_format!r} cannot be graded. Use BayerRG, BayerGR, BayerGB, "
            "BayerBG, RGB, BGR, RGBa or BGRa with 8, 10, 12 or 16 bits, as in BayerRG8."
        )
    mosaic, order, alpha, bits = match.groups()
    if mosaic:
        row, red = divmod(("RG", "GR", "GB", "BG").index(mosaic), 2)
        return Cell(2, 2, row, red, 1 - red, red, 1 - red), int(bits)
    return Cell(1, 3 + len(alpha), 0, order.index("R"), 1, 1, order.index("B")), int(bits)
