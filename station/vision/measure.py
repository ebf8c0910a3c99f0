"""The one path from a frame to a View."""

import functools
import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from station.config import shipped
from station.config.camera import Region
from station.config.recipe import Segmentation
from station.vision.compiled import Array, Floats
from station.vision.features.catalogue import FEATURES, TEXTURED
from station.vision.features.colour import colour_features
from station.vision.features.defects import defect_features, kind_pcts
from station.vision.features.mottle import mottle_features
from station.vision.features.shape import Shape, measure_shape, width_of
from station.vision.features.texture import texture_features
from station.vision.finding.crop import Crop, crop_fruit
from station.vision.finding.finder import fruit_odds
from station.vision.finding.locate import Overview, by_contrast, by_finder
from station.vision.finding.outline import edge_width_px, refine
from station.vision.networks import FINDER_FILE, SKIN_FILE, checksum
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Box
from station.vision.quality import flaw_of
from station.vision.skin.defects import Defects, find_defects
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from station.vision.skin.network import NEUTRAL, Reading, chances_of, read_skin
from station.vision.skin.poles import Pole, axis_of, find_pole
from station.vision.skin.shading import PIGMENTS, Shading, correct_shading
from station.vision.skin.taught import TaughtSkin
from station.vision.view import Flaw, Seen, View

WORKING_WIDTH_PX = 168  # of any fruit, for a model trained without a scale
WORKING_MM_PER_PX = 0.45  # for a model trained with one
_LEAST_WORKING_PX, _MOST_WORKING_PX = 12, 900  # however wrong that scale may be
_COARSE_WIDTH_PX = 116  # with its margin, the crop is then about the size that the network is shown
_LEAST_WIDTH_PX = 4
_NO_TEXTURE = np.full(sum(feature.group in TEXTURED for feature in FEATURES), np.nan)
_UNKNOWN = (math.nan,) * 5
# Shares of the outline that lie on the view's edge.
_GRAZED = 0.1  # a ball loses under 1% of its picture, and its enclosing circle nothing
_SHAPELY = 0.12  # it loses under 4% of its least width
# Shares of the outline that the skin network takes for something other than fruit.
_ASK_THE_FINDER = 0.08
_NO_FRUIT = 0.7

cv2.setNumThreads(1)  # a camera has a core at most, and a pool's wake-ups cost more than they save


class Outlined(NamedTuple):
    outline: Floats
    """`POINTS` frame coordinates."""
    cut_share: float = 0
    touching: bool = False
    flaw: Flaw | None = None


class _Size(NamedTuple):
    shape: Shape
    width_px: float
    mm_per_px: float
    step_px: float
    """Frame pixels to one of the crop's."""


class Skin(NamedTuple):
    """What each stage made of the fruit's skin."""

    crop: Crop
    shading: Shading
    reading: Reading
    chances: Floats
    """(kinds, cells, cells), in the order of `Kind` and then of the kinds that a user taught."""
    defects: Defects
    pole: Pole | None
    mm_per_px: float
    """Of the frame, at the fruit's outline. NaN with no scale."""


class Inspection(NamedTuple):
    """A View, and the working pictures behind it for whoever wants to draw them."""

    view: View
    overview: Overview | None = None
    outline: Floats | None = None
    skin: Skin | None = None

    @property
    def crop(self) -> Crop | None:
        return self.skin.crop if self.skin else None


@dataclass(frozen=True)
class Measurer:
    segmentation: Segmentation
    scaled: bool
    """Whether to work at a fixed mm per pixel, rather than at a fixed width of fruit."""
    optics: Optics | None
    taught: TaughtSkin | None = None
    region: Region | None = None
    """The part of the frame in which to look for fruit."""
    textured: bool = True
    """Whether to work out the TEXTURED groups, which take a tenth of a frame's time."""
    networks: Path = shipped.NETWORKS

    @functools.cached_property
    def version(self) -> str:
        taught = self.taught.model_dump_json() if self.taught else ""
        settings = self.scaled, self.textured, self.segmentation.model_dump_json(), taught
        return hashlib.sha256(f"{settings} {self.network_version}".encode()).hexdigest()[:8]

    @functools.cached_property
    def network_version(self) -> str:
        return checksum(self.skin_network)

    @functools.cached_property
    def skin_network(self) -> Path:
        return self.networks / SKIN_FILE

    def inspect(self, frame: Frame) -> Inspection:
        optics, box, least_pct = (
            self.optics,
            frame.box_of(self.region),
            self.segmentation.min_frame_pct,
        )
        if optics:
            optics.calibration.check_frame(frame.width_px, frame.height_px)
        overview, sure = by_contrast(frame, box, least_pct, optics)
        if sure:
            plain = self._of_overview(frame, overview, box)
            hidden_share = plain.skin.defects.hidden_share if plain.skin else 0
            if hidden_share < _ASK_THE_FINDER or plain.view.flaw == Flaw.FLAT:
                return plain
        finder = functools.partial(fruit_odds, path=self.networks / FINDER_FILE)
        found = self._of_overview(frame, by_finder(frame, overview, least_pct, optics, finder), box)
        if _shows_fruit(found):
            return found
        if overview.fruit and overview.contrast.plain:  # whatever it is, it lies on a plain belt
            thing = self._of_overview(frame, overview, box)
            if _shows_fruit(thing) or not (self.taught and self.taught.knows_carrier):
                return thing
        return Inspection(View(Seen.EMPTY, self.version), found.overview)

    def of_outline(self, frame: Frame, outline: Floats, enlarged: bool = True) -> Inspection:
        return self.of_outlines(frame, [Outlined(outline)], enlarged)[0]

    def of_outlines(
        self, frame: Frame, fruit: Sequence[Outlined], enlarged: bool = True
    ) -> list[Inspection]:
        """Each stage takes all the fruit in turn, while its code and weights are in the caches.

        Unless they are `enlarged`, fruit that the frame shows coarsely get fewer working pixels.
        """
        gains = self.taught.white_balance if self.taught else NEUTRAL
        sizes = [self._size_of(frame, each.outline, enlarged) for each in fruit]
        crops = [
            crop_fruit(frame, each.outline, size.step_px, self.optics)
            for each, size in zip(fruit, sizes, strict=True)
        ]
        readings = [read_skin(c.unfiltered, c.fruit, self.skin_network, gains) for c in crops]
        skins = list(map(self._skin, crops, readings, sizes, strict=True))
        return list(
            map(functools.partial(self._described, frame), fruit, sizes, skins, strict=True)
        )

    def _size_of(self, frame: Frame, outline: Floats, enlarged: bool) -> _Size:
        optics, width_px = self.optics, width_of(outline)
        shape = optics.shape_mm(outline, frame) if optics else measure_shape(outline)
        mm_per_px = 2 * math.sqrt(shape.area / math.pi) / width_px if optics else math.nan
        working_px = self._working_px(width_px * mm_per_px)
        if not (enlarged or self.textured or self.scaled):  # such models need their own resolution
            cells = width_px / (frame.cell.rows * frame.shrunk)
            working_px = min(working_px, max(cells, _COARSE_WIDTH_PX))
        return _Size(shape, width_px, mm_per_px, width_px / working_px)

    def _described(self, frame: Frame, fruit: Outlined, size: _Size, skin: Skin) -> Inspection:
        (outline, cut_share, touching, flaw), (shape, width_px, mm_per_px, _) = fruit, size
        optics, crop, defects = self.optics, skin.crop, skin.defects
        cut = cut_share > _GRAZED
        sized = optics is not None and not (cut or touching)
        by_kind = kind_pcts(defects, crop, len(skin.chances))
        groups: tuple[Any, ...] = (
            _outline_features(shape, sized, shapely=cut_share < _SHAPELY and not touching),
            *self._skin_features(crop, skin.shading),
            defect_features(defects, crop, mm_per_px * crop.grid.step_px),
            by_kind[FIRST_DEFECT : len(Kind)],
            skin.reading.look,
        )
        features = np.concatenate(groups, dtype=np.float32)
        axis, edge_px = axis_of(skin.pole, crop, outline), edge_width_px(frame, outline, width_px)
        own_kinds = self.taught.own_kinds if self.taught else ()
        view = View(
            Seen.FRUIT,
            self.version,
            features,
            cut,
            touching,
            volume_cm3=optics.volume_cm3(shape) if optics and sized else None,
            height_mm=axis.along * mm_per_px if sized and axis.along else None,
            equator_mm=axis.across * mm_per_px if sized and axis.across else None,
            end_on=axis.end_on,
            flaw=flaw or flaw_of(crop, edge_px, width_px, defects.hidden_share),
            own_kinds=tuple(zip(own_kinds, by_kind[len(Kind) :], strict=True)),
        )
        return Inspection(view, None, outline, skin)

    def _of_overview(self, frame: Frame, overview: Overview, box: Box) -> Inspection:
        if located := overview.fruit:
            outline, cut_share = refine(frame, located, box)
            if width_of(outline) >= _LEAST_WIDTH_PX:
                flaw = Flaw.SEVERAL if located.rivalled else None
                outlined = Outlined(outline, cut_share, located.touching, flaw)
                (measured,) = self.of_outlines(frame, [outlined])
                return measured._replace(overview=overview)
        return Inspection(View(Seen.EMPTY, self.version), overview)

    def _skin(self, crop: Crop, reading: Reading, size: _Size) -> Skin:
        taught, settings = self.taught, self.segmentation
        shading = correct_shading(crop, PIGMENTS[settings.blush])
        chances = chances_of(taught.scores(reading) if taught else reading.scores)
        pole = find_pole(chances, crop)
        defects = find_defects(crop, shading, chances, pole, settings.sound_skin)
        return Skin(crop, shading, reading, chances, defects, pole, size.mm_per_px)

    def _skin_features(self, crop: Crop, shading: Shading) -> list[Array]:
        colour, median_intensity = colour_features(crop)
        if not self.textured:
            return [colour, _NO_TEXTURE]
        return [colour, *texture_features(crop, median_intensity), *mottle_features(crop, shading)]

    def _working_px(self, width_mm: float) -> float:
        working_px = width_mm / WORKING_MM_PER_PX if self.scaled else WORKING_WIDTH_PX
        return min(max(working_px, _LEAST_WORKING_PX), _MOST_WORKING_PX)


def _shows_fruit(inspection: Inspection) -> bool:
    return inspection.skin is not None and inspection.skin.defects.hidden_share < _NO_FRUIT


def _outline_features(shape: Shape, sized: bool, shapely: bool) -> tuple[float, ...]:
    """The `size` and `shape` groups. Part of an outline, or two in one, says nothing of either."""
    size = shape.area, shape.perimeter, shape.widest, shape.narrowest
    form = shape.roundness, shape.eccentricity, shape.perimeter_ratio, shape.solidity, shape.score
    return (size if sized else _UNKNOWN[: len(size)]) + (form if shapely else _UNKNOWN)
