"""Laying pictures out, and saving them small."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from station.vision.compiled import Bytes

WIDTH_PX, DPI = 1320, 150
INK, QUIET = "#1c2430", "#56616f"
_GAP_PX, _LINE_PX, _LETTER_PX = 12, 27, 10.5
_JPEG_QUALITY = 82


class Panel(NamedTuple):
    bgr: Bytes
    title: str
    text: str


def blank(height_px: float) -> Figure:
    return Figure((WIDTH_PX / DPI, height_px / DPI), DPI)


def as_bgr(figure: Figure) -> Bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return np.asarray(Image.open(png))[..., 2::-1]


def in_a_row(panels: Sequence[Panel]) -> Bytes:
    """Square pictures side by side, each over its title and its text."""
    side = (WIDTH_PX - _GAP_PX) // len(panels) - _GAP_PX
    texts = [textwrap.wrap(panel.text, int(side / _LETTER_PX)) for panel in panels]
    below = _LINE_PX * (1 + max(map(len, texts))) + 2 * _GAP_PX
    figure = blank(height := below + side + _GAP_PX)
    for i, (panel, lines) in enumerate(zip(panels, texts, strict=True)):
        left = (_GAP_PX + i * (side + _GAP_PX)) / WIDTH_PX
        axes = figure.add_axes((left, below / height, side / WIDTH_PX, side / height))
        axes.imshow(panel.bgr[..., ::-1])
        axes.set_axis_off()
        for row, line in enumerate([panel.title, *lines], 1):
            weight, colour = ("bold", INK) if row == 1 else ("normal", QUIET)
            y = (below - row * _LINE_PX) / height
            figure.text(left, y, line, size=9.5, weight=weight, color=colour)
    return as_bgr(figure)


def save(bgr: Bytes, path: Path) -> None:
    picture = Image.fromarray(np.ascontiguousarray(bgr[..., ::-1]))
    if path.suffix == ".png":
        picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    else:  # with its colour at full resolution, since outlines are one pixel wide
        picture.save(path, quality=_JPEG_QUALITY, subsampling=0, optimize=True)
