"""A picture with all of its pixels labelled: what the shipped models learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.skin.kinds import Kind
from tools.build_models.photographs import Health

NO_FRUIT = "no fruit"
LOOK = 32


@dataclass(frozen=True, slots=True)
class Lesson:
    folder: str
    rgb: Bytes
    fruit: Bytes
    kinds: Bytes
    """A `Kind`, or UNKNOWN."""
    species: str | None
    health: Health
    look: Array | None
    """LOOK numbers in which the teacher sums the fruit up."""
    checked: bool
    """Whether the kinds come from labels, and not from the teacher."""
    fruit_name: str = ""
    """Shared by the pictures of one fruit."""


def _worth(lesson: Lesson) -> float:
    """Real wounds are the scarcest thing to learn from."""
    return (4 if (lesson.kinds == Kind.DAMAGE).any() else 2) if lesson.checked else 1


class Deck:
    """Deals lessons so that a small set is not lost among the large ones."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.lessons = lessons
        sizes = Counter((lesson.folder, lesson.health) for lesson in lessons)
        weights = [sizes[each.folder, each.health] ** -0.6 * _worth(each) for each in lessons]
        self._ends = np.cumsum(weights)

    def deal(self, rng: np.random.Generator) -> Lesson:
        return self.lessons[int(self._ends.searchsorted(rng.uniform(0, self._ends[-1])))]
