"""The skin network: what each cell of a fruit's picture is, and how the whole fruit looks."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.networks import PICTURE, SCORES, network

SIDE_PX = 128
CELLS = 32
"""The network answers for this many cells each way, spread evenly over the crop."""
DETAILS, LOOK = "details", "look"

# All that lies outside the outline gets a colour that no skin or rot has, so that the network
# can learn nothing from a hand or a table.
_BLANK = np.array([-0.4, -0.2, 0.3], np.float32)
_USUAL_LEVEL = 170.0  # of a well-lit fruit's brightest channel
_MOST_GAIN = 2.5
_HALF_SCALE = 127.5

type Gains = tuple[float, float, float]
NEUTRAL: Gains = 1.0, 1.0, 1.0


class Reading(NamedTuple):
    picture: Floats
    """(3, SIDE_PX, SIDE_PX), as the network was shown it."""
    scores: Floats
    """(kinds, CELLS, CELLS) log-odds, in the order of `Kind`."""
    details: Floats
    """(channels, CELLS, CELLS), from which the scores were made. A taught skin starts here."""
    look: Floats
    """The `look` group of features."""


def read_skin(planes: Bytes, fruit: Bytes, path: Path, white_balance: Gains) -> Reading:
    """`planes` are a crop's (3, height, width), and `fruit` is 1 within its outline."""
    # The planes are resized as one tall picture. Where they meet, there is only margin.
    tall: Array = cv2.resize(planes.reshape(-1, fruit.shape[1]), (SIDE_PX, 3 * SIDE_PX))
    inside: Array = cv2.resize(fruit, (SIDE_PX, SIDE_PX))
    picture = portrait(tall.reshape(3, SIDE_PX, SIDE_PX), inside, white_balance)
    scores, details, look = network(path).run([SCORES, DETAILS, LOOK], {PICTURE: picture[None]})
    return Reading(picture, scores[0], details[0], look[0])


@kernel
def portrait(planes: Bytes, fruit: Bytes, white_balance: Gains) -> Floats:
    """Red, green and blue from -1 to about 1, with the surroundings blanked.

    Only half of the exposure is evened out, since a fruit that is dark all over may be rotten.
    """
    rgb, inside = planes.reshape(3, -1), fruit.ravel()
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    total = count = np.int32(0)
    for i in range(len(inside)):
        total = np.int32(total + max(reds[i], greens[i], blues[i]) * inside[i])
        count = np.int32(count + inside[i])
    gain = min(np.sqrt(_USUAL_LEVEL * count / (total + 1)), _MOST_GAIN)
    picture = np.empty(planes.shape, np.float32)
    for plane in range(3):
        scale = np.float32(gain * white_balance[plane] / _HALF_SCALE)
        source, out, blank = rgb[plane], picture[plane].ravel(), _BLANK[plane]
        for i in range(len(out)):
            out[i] = np.float32(source[i]) * scale - np.float32(1) if inside[i] else blank
    return picture


@kernel
def chances_of(scores: Floats) -> Floats:
    """Log-odds as probabilities that sum to 1 in each cell."""
    chances = np.empty(scores.shape, np.float32)
    cells, work = scores[0].size, np.zeros((2, scores[0].size), np.float32)
    highest, total = work[0], work[1]
    for kind in range(len(scores)):
        row = scores[kind].ravel()
        for i in range(cells):
            highest[i] = max(highest[i], row[i]) if kind else row[i]
    for kind in range(len(scores)):
        row, out = scores[kind].ravel(), chances[kind].ravel()
        for i in range(cells):
            out[i] = _exp(row[i] - highest[i])
            total[i] += out[i]
    for kind in range(len(scores)):
        out = chances[kind].ravel()
        for i in range(cells):
            out[i] /= total[i]
    return chances


@inlined
def _exp(negative: np.float32) -> np.float32:
    """(1 + x / 256) ** 256, which vectorises, and is within 0.002 of exp(x) for any x below 0."""
    power = np.float32(1) + max(negative, np.float32(-30)) * np.float32(1 / 256)
    for _ in range(8):
        power *= power
    return power
