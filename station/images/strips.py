"""A rolling fruit's raw views, as a recording keeps them: one picture, and notes beside it.

Whole frames would take 65 MB a fruit. The picture has only the box around the fruit in each, one
under another. Put back in its place, a box measures exactly as it did on the line.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError

from station.config.document import Section
from station.images.pictures import MAX_PIXELS, Picture, PictureError, read_picture
from station.vision.compiled import Array
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found

NOTES_SUFFIX = ".json"
_MARGIN = 0.15  # of the fruit's width, for the crop's own margin and the test of focus


class Cutout(NamedTuple):
    picture: Picture
    corner_px: tuple[int, int]
    frame_px: tuple[int, int]
    found: Found


class _View(Section):
    box_px: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
    outline: tuple[tuple[float, float], ...] = Field(min_length=3)
    width_px: float = Field(gt=0)
    touching: bool


class Notes(Section):
    lane: PositiveInt = 1
    frame_px: tuple[PositiveInt, PositiveInt]
    views: tuple[_View, ...] = Field(min_length=1)


def cut_out(pixels: Array, pixel_format: str, found: Found) -> Cutout:
    margin, frame_px = _MARGIN * found.width_px, (pixels.shape[1], pixels.shape[0])
    ends = np.array([found.outline.min(axis=0) - margin, found.outline.max(axis=0) + margin])
    # On even pixels, so that a Bayer pattern keeps its phase down the strip.
    (left, top), (right, bottom) = (ends.clip(0, frame_px).astype(int) // 2 * 2).tolist()
    box = Picture(pixels[top:bottom, left:right].copy(), pixel_format)
    return Cutout(box, (left, top), frame_px, found)


def strip_of(cutouts: Sequence[Cutout]) -> tuple[Picture, Notes]:
    boxes = [cutout.picture.pixels for cutout in cutouts]
    width, channels = max(box.shape[1] for box in boxes), [(0, 0)] * (boxes[0].ndim - 2)
    strip = np.vstack(
        [np.pad(box, [(0, 0), (0, width - box.shape[1]), *channels]) for box in boxes]
    )
    views = tuple(
        _View(
            box_px=(*corner_px, picture.pixels.shape[1], picture.pixels.shape[0]),
            outline=found.outline.tolist(),
            width_px=found.width_px,
            touching=found.touching,
        )
        for picture, corner_px, _, found in cutouts
    )
    notes = Notes(frame_px=cutouts[0].frame_px, views=views)
    return Picture(strip, cutouts[0].picture.pixel_format), notes


def read_notes(strip: Path) -> Notes:
    path = strip.with_suffix(NOTES_SUFFIX)
    try:
        notes = Notes.model_validate_json(path.read_bytes())
    except OSError, ValidationError:
        notes = None
    if notes is None or notes.frame_px[0] * notes.frame_px[1] > MAX_PIXELS:
        raise PictureError(f"{path.name}, which places its views, is missing or damaged")
    return notes


def frames_of(strip: Path, pixel_format: str, notes: Notes) -> Iterator[tuple[Frame, Found]]:
    """Each view, in a frame that is valid until the next."""
    pixels, row = read_picture(strip, pixel_format).pixels, 0
    whole = np.zeros((*notes.frame_px[::-1], *pixels.shape[2:]), pixels.dtype)
    for view in notes.views:
        left, top, width, height = view.box_px
        box, place = (
            pixels[row : row + height, :width],
            whole[top : top + height, left : left + width],
        )
        outline = np.array(view.outline, np.float32)
        inside = ((left, top) <= outline).all() and (outline <= (left + width, top + height)).all()
        if not (inside and box.shape[:2] == place.shape[:2] == (height, width)):
            raise PictureError(f"it does not match {strip.with_suffix(NOTES_SUFFIX).name}")
        place[:], row = box, row + height
        x, y = outline.mean(axis=0).tolist()
        yield (
            Frame.of(whole, pixel_format),
            Found(outline, x, y, view.width_px, False, view.touching),
        )
