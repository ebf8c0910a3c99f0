"""Signs, over many frames, that the light has drifted or the lens is dirty or blocked."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np

from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame

_FRAMES = 40
_DRIFT = 0.25
_LEAST_LEVELS = 3  # a dark belt's brightness wanders by this much with no change in the light
_BLOCKED_FRAMES = 8
_CELLS = 32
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


class LensWatch:
    def __init__(self, usual_level: float | None, triggered: bool) -> None:
        self._usual, self._triggered = usual_level, triggered
        self._levels: deque[float] = deque(maxlen=_FRAMES)
        self._marks = np.zeros((_CELLS, _CELLS), np.float32)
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
        self._marks *= _MEMORY
        # Rot comes in all sizes and places, but dirt is small and keeps to its place.
        spots = [
            (p.x, p.y) for _, p in inspection.skin.defects.found if p.area < _SPECK * crop.area
        ]
        if spots:
            cells = crop.grid.to_frame(np.array(spots)) * _CELLS / (frame.width_px, frame.height_px)
            marked = np.zeros_like(self._marks)
            marked[tuple(cells.astype(int).clip(0, _CELLS - 1).T)] = 1 - _MEMORY
            self._marks += cv2.dilate(marked, np.ones((2, 2)))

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
        dirty = bool(self._marks.max() > _DIRTY_SHARE)
        return Symptoms(self._usual, drift, dirty, self._without_fruit >= _BLOCKED_FRAMES)
