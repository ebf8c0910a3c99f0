"""Signs, over many frames, that the light has drifted or the lens is dirty or blocked."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np

from station.vision.finding.crop import Crop
from station.vision.finding.locate import Overview
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.rolling.look import Snip
from station.vision.skin.defects import Defects

_FRAMES = 40
_DRIFT = 0.25
_LEAST_LEVELS = 3  # a dark belt's brightness wanders by this much with no change in the light
_BLOCKED_FRAMES = 8
_FRUIT_CELLS = 16  # across a fruit: how closely dirt keeps to its place
_FRUIT_ACROSS_A_BELT = 2
_FLAT = 4  # grey levels between neighbours on an overview, which rollers' edges far exceed
_DETAILED = 0.005  # the least share of an overview that such edges cover
_MEMORY = 0.97
_SPECK = 0.03  # of a fruit's picture
_CLEARS_AT = 0.8  # of the drift that raises the alarm
_DARKEST_LEVEL = 0.1
_DIRTY_SHARE = 0.7  # of recent fruit, marked in one place in the frame


@dataclass(frozen=True, slots=True)
class Symptoms:
    usual_level: float | None = None
    drift: float = 0
    """The change in the belt's brightness as a share of the usual, or 0 if it is small."""
    dirty: bool = False
    blocked: bool = False


class Specks:
    """For each place in the frame, the share of the fruit that lately lay there and had a speck.

    Rot comes in all sizes and places, but dirt is small and keeps to its place.
    """

    def __init__(self, fruit_across: float) -> None:
        """About `fruit_across` fruit would span the frame."""
        self._cells = round(_FRUIT_CELLS * fruit_across)
        self._shares = np.zeros((self._cells, self._cells), np.float32)

    @property
    def dirty(self) -> bool:
        return bool(self._shares.max() > _DIRTY_SHARE)

    def observe(self, crop: Crop | Snip, defects: Defects, frame: Frame) -> None:
        grid, scale = crop.grid, self._cells / max(frame.width_px, frame.height_px)
        left, top, right, bottom = (max(int(px * scale), 0) for px in grid.box_px)
        self._shares[top : bottom + 2, left : right + 2] *= _MEMORY
        marked = set()
        for _, patch in defects.found:
            if patch.area < _SPECK * crop.area:
                x = int((grid.left_px + patch.x * grid.step_px) * scale)
                y = int((grid.top_px + patch.y * grid.step_px) * scale)
                marked |= {(y, x), (y, x + 1), (y + 1, x), (y + 1, x + 1)}
        for cell in marked:
            if 0 <= min(cell) <= max(cell) < self._cells:
                self._shares[cell] += 1 - _MEMORY


class LensWatch:
    def __init__(self, usual_level: float | None, triggered: bool) -> None:
        self._usual, self._triggered = usual_level, triggered
        self._levels: deque[float] = deque(maxlen=_FRAMES)
        self._specks, self._dirty = Specks(_FRUIT_ACROSS_A_BELT), False
        self._without_fruit = 0
        self._drifted = False
        self._last_place = 0.0, 0.0

    def accept_light(self) -> None:
        self._usual = None

    def observe(self, inspection: Inspection, frame: Frame) -> None:
        if inspection.overview:
            self._levels.append(inspection.overview.contrast.belt_level)
        if inspection.skin is None:
            self._without_fruit += self._triggered
            return
        self._without_fruit, crop = 0, inspection.skin.crop
        place = crop.grid.left_px, crop.grid.top_px
        if not self._triggered and abs(sum(place) - sum(self._last_place)) < 4 * crop.grid.step_px:
            return  # a fruit at rest under a free-running camera, which is no new evidence
        self._last_place = place
        self._specks.observe(crop, inspection.skin.defects, frame)
        self._dirty = self._specks.dirty

    def observe_rollers(self, overview: Overview, dirty: bool) -> None:
        """Any cup may be empty, but only a blocked lens shows no cups. `dirty` is from Specks."""
        self._levels.append(overview.contrast.belt_level)
        # Blurred, or the noise of a black frame would pass for detail.
        green = cv2.blur(overview.planes[1], (2, 2))
        steps = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        flat = np.count_nonzero(steps > _FLAT) < _DETAILED * steps.size
        self._without_fruit, self._dirty = self._without_fruit + 1 if flat else 0, dirty

    def symptoms(self) -> Symptoms:
        drift = 0.0
        if len(self._levels) == _FRAMES:
            level = median(self._levels)
            self._usual = self._usual or max(round(level, 1), _DARKEST_LEVEL)
            allowed = max(_DRIFT * self._usual, _LEAST_LEVELS) * (
                _CLEARS_AT if self._drifted else 1
            )
            self._drifted = abs(level - self._usual) > allowed
            drift = round(level / self._usual - 1, 2) if self._drifted else 0
        return Symptoms(self._usual, drift, self._dirty, self._without_fruit >= _BLOCKED_FRAMES)
