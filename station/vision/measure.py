"""The one path from a frame to a View."""

import functools
import hashlib
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from station.config.recipe import Segmentation
from station.errors import InputError
from station.vision.compiled import Floats, kernel
from station.vision.features.colour import colour_features
from station.vision.features.mottle import mottle_features
from station.vision.features.shape import Shape, extent_along, measure_shape
from station.vision.features.texture import texture_features
from station.vision.finding.crop import Crop, crop_fruit
from station.vision.finding.locate import Overview, locate
from station.vision.finding.outline import refine
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.skin.defects import Defects, Tolerances, find_defects
from station.vision.skin.shading import Shading
from station.vision.view import Seen, View

WORKING_WIDTH_PX = 168  # of any fruit, for a model trained without a scale
WORKING_MM_PER_PX = 0.45  # for a model trained with one
_UNKNOWN = (math.nan,) * 5
_GRAZED = 0.12  # of the outline: a cut this short takes under 4% off the width
_SCALED_FRUIT_MM = 5, 400

cv2.setNumThreads(1)  # a camera has a core at most, and a pool's wake-ups cost more than they save


class Inspection(NamedTuple):
    """A View, and the working pictures behind it for whoever wants to draw them."""

    view: View
    overview: Overview | None = None
    outline: Floats | None = None
    crop: Crop | None = None
    defects: Defects | None = None


@dataclass(frozen=True)
class Measurer:
    segmentation: Segmentation
    scaled: bool
    """Whether to work at a fixed mm per pixel, rather than at a fixed width of fruit."""
    optics: Optics | None

    @functools.cached_property
    def version(self) -> str:
        settings = f"{self.scaled} {self.segmentation.model_dump_json()}"
        return hashlib.sha256(settings.encode()).hexdigest()[:8]

    @functools.cached_property
    def _tolerances(self) -> Tolerances:
        return Tolerances.of(self.segmentation)

    def inspect(self, frame: Frame) -> Inspection:
        optics = self.optics
        if optics:
            optics.calibration.check_frame(frame.width_px, frame.height_px)
        overview = locate(frame, self.segmentation.min_frame_pct, optics)
        located = overview.fruit
        if located is None:
            return Inspection(View(Seen.EMPTY, self.version), overview)
        outline, cut_share = refine(frame, located)
        width_px = 2 * math.sqrt(cv2.contourArea(outline) / math.pi)
        if width_px < 4:
            return Inspection(View(Seen.EMPTY, self.version), overview)

        shape = optics.shape_mm(outline, frame) if optics else measure_shape(outline)
        mm_per_px = 2 * math.sqrt(shape.area / math.pi) / width_px if optics else math.nan
        crop = crop_fruit(frame, outline, self._step_px(width_px, mm_per_px), optics)
        defects = find_defects(crop, self._tolerances)
        cut = cut_share > 0
        whole, shapely = not (cut or located.touching), cut_share < _GRAZED and not located.touching
        features = _features(
            _outline_features(shape, whole and optics is not None, shapely),
            crop,
            defects.shading,
            _defect_features(defects, crop, mm_per_px * crop.grid.step_px),
        )
        volume = optics.volume_cm3(shape) if optics and whole else None
        end_on, height_px = _axis(outline, crop, defects)
        height = height_px * mm_per_px if optics and whole and height_px else None
        view = View(
            Seen.FRUIT, self.version, features, cut, located.touching, volume, height, end_on
        )
        return Inspection(view, overview, outline, crop, defects)

    def _step_px(self, width_px: float, mm_per_px: float) -> float:
        if not self.scaled:
            return width_px / WORKING_WIDTH_PX
        if not _SCALED_FRUIT_MM[0] <= width_px * mm_per_px <= _SCALED_FRUIT_MM[1]:
            raise InputError(
                f"At this scale the fruit is {width_px * mm_per_px:.0f} mm across, outside "
                f"{_SCALED_FRUIT_MM[0]} to {_SCALED_FRUIT_MM[1]} mm. Check the calibration."
            )
        return WORKING_MM_PER_PX / mm_per_px


def _axis(outline: Floats, crop: Crop, defects: Defects) -> tuple[bool, float | None]:
    """Whether a pole faces the camera; and if one lies to the side, the length through it."""
    if defects.pole is None:
        return False, None
    towards = defects.pole.x - crop.grid.width / 2, defects.pole.y - crop.grid.height / 2
    offset = math.hypot(*towards)
    if offset < 0.5 * crop.radius:
        return offset < 0.35 * crop.radius, None
    return False, extent_along(outline, towards[0] / offset, towards[1] / offset)


@kernel
def _features(
    of_outline: tuple[float, ...], crop: Crop, shading: Shading, of_defects: tuple[float, ...]
) -> Floats:
    """Every group, in the order of `catalogue.py`."""
    colour, median_intensity = colour_features(crop)
    texture, mottle = texture_features(crop, median_intensity), mottle_features(crop, shading)
    groups = np.array(of_outline), colour, texture, mottle, np.array(of_defects)
    return np.concatenate(groups).astype(np.float32)


def _outline_features(shape: Shape, sized: bool, shapely: bool) -> tuple[float, ...]:
    """The `size` and `shape` groups. Part of an outline, or two in one, says nothing of either."""
    size = shape.area, shape.perimeter, shape.widest, shape.narrowest
    form = shape.roundness, shape.eccentricity, shape.perimeter_ratio, shape.solidity, shape.score
    return (size if sized else _UNKNOWN[: len(size)]) + (form if shapely else _UNKNOWN)


def _defect_features(defects: Defects, crop: Crop, mm_per_px: float) -> tuple[float, ...]:
    """The `defects` group. Shares are of the picture of the fruit; areas are on its surface."""
    area = largest = pale = darkness = skin_area = largest_skin = length = 0.0
    for patch in defects.patches:
        area, largest = area + patch.area, max(largest, patch.area)
        pale, darkness = (
            pale + patch.area * patch.pale_share,
            darkness + patch.area * patch.darkness,
        )
        skin_area, largest_skin = skin_area + patch.skin_area, max(largest_skin, patch.skin_area)
        length = max(length, patch.length)
    to_pct = 100 / crop.area
    return (
        min(defects.area * to_pct, 100.0),
        largest * to_pct,
        pale * to_pct,
        float(len(defects.patches)),
        length / (2 * crop.radius),
        darkness / max(area, 1),
        skin_area * mm_per_px**2,
        largest_skin * mm_per_px**2,
        length * mm_per_px,
    )
