"""What each network is shown at each step of its training.

A batch depends only on the seed and the step, so any number of processes deal the same ones.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from station.vision.compiled import Array
from station.vision.finding.finder import as_input
from station.vision.skin import network as skin
from tools.build_models.close_ups import CloseUp, CloseUps
from tools.build_models.lessons import LOOK, NO_FRUIT, Lesson
from tools.build_models.overviews import Overviews

BATCH = 24
IGNORED = -1
_FILL = 0.93  # of a crop's side that its fruit spans
_NO_LOOK = np.zeros(LOOK, np.float32)

type Batch = dict[str, Array]


class SkinBatches:
    def __init__(self, lessons: Sequence[Lesson], steps: int, seed: int) -> None:
        self._close_ups = CloseUps(lessons, min(steps, 6000), seed)
        named = {each.species for each in (*lessons, *self._close_ups.rendered) if each.species}
        self.species = sorted(named | {NO_FRUIT})

    def __call__(self, step: int) -> Batch:
        source = self._close_ups
        source.restart(step)
        rows = [self._row(source.of(source.deal(), skin.SIDE_PX, _FILL)) for _ in range(BATCH)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def _row(self, close_up: CloseUp) -> dict[str, object]:
        lesson, planes = close_up.lesson, np.ascontiguousarray(close_up.rgb.transpose(2, 0, 1))
        return {
            "pictures": skin.portrait(planes, close_up.outlined, skin.NEUTRAL),
            "kinds": close_up.kinds,
            "spoilt": IGNORED if close_up.spoilt is None else int(close_up.spoilt),
            "species": self.species.index(lesson.species) if lesson.species else IGNORED,
            "look": _NO_LOOK if lesson.look is None else lesson.look,
            "has_look": lesson.look is not None and not close_up.painted,
        }


class FinderBatches:
    def __init__(self, lessons: Sequence[Lesson], steps: int, seed: int) -> None:
        self._close_ups = CloseUps(lessons, min(steps, 400), seed)
        self._overviews = Overviews(lessons, self._close_ups)

    def __call__(self, step: int) -> Batch:
        self._close_ups.restart(step)
        pictures, fruit = zip(*(self._overviews.deal() for _ in range(BATCH)), strict=True)
        halved = [cv2.resize(each, None, None, 0.5, 0.5, cv2.INTER_AREA) for each in fruit]
        return {
            "pictures": np.array([as_input(rgb) for rgb in pictures]),
            "fruit": np.array(halved, np.float32),
        }
