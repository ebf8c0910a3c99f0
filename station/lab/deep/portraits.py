"""What a network is shown: a square around the fruit, with some of its surroundings."""

from functools import partial

import numpy as np

from station.images.pictures import Picture
from station.learn.dataset import Extra
from station.vision.compiled import Bytes, Floats
from station.vision.measure import Inspection, Measurer
from station.vision.pixels.frame import Frame
from station.vision.pixels.masks import fill_polygon
from station.vision.pixels.sampling import Grid, sample

_SPAN = 1.4  # of the fruit's longer side, so that mould beyond the outline still shows


def portraits(side_px: int) -> tuple[str, Extra]:
    """The name and the maker of each image's (4, side, side) red, green, blue and fruit mask."""
    return f"portrait{side_px}", partial(_portrait, side_px)


def portrait_grid(outline: Floats, frame: Frame, side_px: int) -> Grid:
    """It keeps within the frame if the fruit allows, or its padding would show how close the
    camera stood."""
    low, high, sides = outline.min(axis=0), outline.max(axis=0), (frame.width_px, frame.height_px)
    length_px = float((high - low).max())
    span_px = max(min(_SPAN * length_px, *sides), length_px)
    room = np.array(sides) - span_px
    left, top = np.where(room < 0, room / 2, np.clip((low + high - span_px) / 2, 0, room)).tolist()
    return Grid(left, top, span_px / side_px, side_px, side_px)


def _portrait(side_px: int, inspection: Inspection, picture: Picture, _: Measurer) -> Bytes:
    assert inspection.outline is not None
    grid = portrait_grid(inspection.outline, picture.frame, side_px)
    fruit = np.zeros((side_px, side_px), np.uint8)
    fill_polygon(grid.from_frame(inspection.outline), fruit)
    return np.concatenate([sample(picture.frame, grid), fruit[None]])
