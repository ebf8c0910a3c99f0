"""The finder: a network that tells fruit from any carrier, and from hands, leaves and shadows."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from station.vision.compiled import Array, Bytes, Floats
from station.vision.networks import PICTURE, SCORES, network

STRIDE = 32  # the network halves its picture five times


def as_input(rgb: Array) -> Floats:
    """A (height, width, 3) picture as planes from -1 to 1."""
    return _levelled(rgb.transpose(2, 0, 1))


def fruit_odds(overview: Bytes, path: Path) -> Floats:
    """The log-odds that each pixel of (3, height, width) planes is fruit."""
    size = overview.shape[:0:-1]
    fitted = [max(round(side / STRIDE), 1) * STRIDE for side in size]
    picture = _levelled([cv2.resize(plane, fitted) for plane in overview])
    (scores,) = network(path).run([SCORES], {PICTURE: picture[None]})
    return np.asarray(cv2.resize(scores[0, 0], size), np.float32)


def _levelled(planes: ArrayLike) -> Floats:
    picture = np.array(planes, np.float32, order="C")
    picture *= 2 / 255
    picture -= 1
    return picture
