"""A camera process's ring of recent frames, from which the recorder fetches by id."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from station.config.line import LineConfig
from station.hardware.camera import Capture
from station.images.pictures import Picture
from station.images.strips import Cutout, Notes, strip_of
from station.line.geometry import end_mm
from station.records.outlines import path_of
from station.records.rows import views_to_keep
from station.vision.compiled import Array, Bytes
from station.vision.finding.crop import Crop
from station.vision.measure import Inspection
from station.vision.rolling.look import Look, Snip
from station.vision.rolling.skin_map import SkinMap
from station.vision.skin.defects import Defects

UNROLLED = 99
"""In place of a station's number, for the picture of a rolling fruit's whole skin."""

_SPARE_ROWS = 8  # of cups, for the time that a fetch may wait
_UNROLLED_PX = 176
_CROPS = 96
_RAW_FRAMES = 24

type _Crop = tuple[Bytes, Array, Bytes]
"""The RGB planes, the outline in them, and the mask of defects."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The fruit as it was measured, with what was found as SVG paths."""

    width: int
    height: int
    outline: str
    defects: str
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Kept:
    snapshots: dict[int, Snapshot]
    """Numbered from 0, as the views that `rows.py` keeps are; and then UNROLLED."""
    raw: Picture | None = None
    notes: Notes | None = None
    """If `raw` is a strip of a rolling fruit's views."""


class Ring(ABC):
    @abstractmethod
    def kept(self, frame_id: int, raw: bool) -> Kept: ...


class Album(Ring):
    def __init__(self, keeps_raw: bool, free: bool) -> None:
        """A free-running camera sees each fruit many times over, so it needs a longer ring."""
        self._crops: dict[int, _Crop] = {}
        self._raw: dict[int, Picture] = {}
        self._most_crops, self._keeps_raw = _CROPS * (4 if free else 1), keeps_raw

    def add(self, frame_id: int, inspection: Inspection, capture: Capture) -> None:
        if (skin := inspection.skin) and inspection.outline is not None:
            self._crops[frame_id] = _crop_of(skin.crop, inspection.outline, skin.defects)
            if len(self._crops) > self._most_crops:
                del self._crops[next(iter(self._crops))]
        if self._keeps_raw:
            self._raw[frame_id] = Picture(capture.pixels.copy(), capture.pixel_format)
            if len(self._raw) > _RAW_FRAMES:
                del self._raw[next(iter(self._raw))]

    def kept(self, frame_id: int, raw: bool) -> Kept:
        crop = self._crops.get(frame_id)
        return Kept({0: _snapshot(*crop)} if crop else {}, self._raw.get(frame_id) if raw else None)


class RollerAlbum(Ring):
    """By fruit. Most are never pictured, so their skin is unrolled only when it is asked for."""

    def __init__(self, config: LineConfig, one_of: int = 1) -> None:
        assert config.rollers
        rows = round((end_mm(config) - config.seen_mm) / config.rollers.pitch_mm)
        self._most = math.ceil(config.lanes * (rows + _SPARE_ROWS) / one_of)
        self._fruit: dict[int, tuple[list[_Crop], SkinMap, Sequence[Cutout]]] = {}

    def add(self, fruit_id: int, skin: SkinMap, cutouts: Sequence[Cutout]) -> None:
        looks = (skin.looks[i] for i in views_to_keep(skin.views))
        crops = [_crop_of(look.crop, look.outline, look.defects) for look in looks]
        self._fruit[fruit_id] = crops, replace(skin, looks=[*map(_slim, skin.looks)]), cutouts
        for old_id in list(self._fruit)[: -self._most]:
            self._fruit.pop(old_id, None)

    def kept(self, frame_id: int, raw: bool) -> Kept:
        if (fruit := self._fruit.get(frame_id)) is None:
            return Kept({})
        crops, skin, cutouts = fruit
        snapshots = {i: _snapshot(*crop) for i, crop in enumerate(crops)}
        shown_px = min(len(skin.looks[0].legible), _UNROLLED_PX)  # it has no more detail than this
        height, width, _ = (unrolled := skin.unrolled(shown_px // 16 * 16)).shape
        snapshots[UNROLLED] = Snapshot(width, height, "", "", _jpeg(unrolled))
        return Kept(snapshots, *strip_of(cutouts)) if raw and cutouts else Kept(snapshots)


def _slim(look: Look) -> Look:
    """Without the planes that unrolling does not read."""
    none, no_floats = np.empty(0, np.uint8), np.empty(0, np.float32)
    crop = look.crop._replace(hues=none, facing=no_floats)
    return look._replace(crop=crop, defects=Defects(none, [], 0), print=no_floats)


def _crop_of(crop: Crop | Snip, outline: Array, defects: Defects) -> _Crop:
    return crop.unfiltered, crop.grid.from_frame(outline), defects.mask


def _jpeg(bgr: Array) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def _snapshot(rgb: Bytes, outline: Array, defects: Bytes) -> Snapshot:
    jpeg = _jpeg(cv2.merge(list(rgb[::-1])))
    contours, _ = cv2.findContours(defects, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_L1)
    height, width = defects.shape
    return Snapshot(width, height, path_of([outline]), path_of(c[:, 0] for c in contours), jpeg)
