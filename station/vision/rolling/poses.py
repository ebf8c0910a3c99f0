"""Which way a fruit faced in each view: the matrix from its own globe to that view's ball."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from station.vision.compiled import Array
from station.vision.rolling.prints import Print
from station.vision.rolling.turning import Step, turn_near

# The turn of a fruit that is no ball may be read a sixth short.
_NEARLY_ROUND, _DRIFT = np.radians([260, 60])
_ROLLED = math.radians(30)  # with less, there is no axis to speak of


def poses_of(steps: Sequence[Step], prints: Sequence[Print]) -> Array:
    """(views, 3, 3). The globe's poles are the ends of the axis about which the fruit rolled."""
    x, y, _ = sum((step.turn for step in steps), np.zeros(3))
    poses = [_as_matrix(np.array([0.0, 0.0, math.atan2(-x, y) * (math.hypot(x, y) > _ROLLED)]))]
    for step in steps:
        poses.append(_as_matrix(step.turn) @ poses[-1])
    return _closed(np.array(poses), steps, prints)


def turned(steps: Sequence[Step]) -> Array:
    """The angle through which the fruit had rolled by each view."""
    return np.cumsum([0, *(math.hypot(*step.turn[:2]) for step in steps)])


def _closed(poses: Array, steps: Sequence[Step], prints: Sequence[Print]) -> Array:
    """Errors add up over a whole turn, so skin that comes round again would be laid beside itself.

    Where it is recognised, the difference is shared among the steps, and most to those guessed.
    """
    angles = turned(steps)
    for first in range(len(poses)):
        later = np.flatnonzero(angles > angles[first] + _NEARLY_ROUND)
        if not len(later):
            break
        last = later[np.argmax(poses[later, 2] @ poses[first, 2])]
        expected = poses[last] @ poses[first].T
        found = turn_near(prints[first], prints[last], _as_turn(expected), _DRIFT)
        if found is not None:
            error = _as_turn(_as_matrix(found) @ expected.T)
            blame = [
                (first <= i < last) * (10 if step.is_guess else 1) for i, step in enumerate(steps)
            ]
            shares = np.cumsum([0, *blame]) / sum(blame)
            return np.asarray(np.array([_as_matrix(error * share) for share in shares]) @ poses)
    return poses


def _as_matrix(turn: Array) -> Array:
    return np.asarray(cv2.Rodrigues(turn)[0])


def _as_turn(matrix: Array) -> Array:
    return np.asarray(cv2.Rodrigues(matrix)[0][:, 0])
