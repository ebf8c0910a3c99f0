"""A skin taught on the user's own fruit: a small last layer in place of the network's."""

import functools

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from station.vision.compiled import Floats
from station.vision.skin.network import CELLS, SIDE_PX, Reading


class TaughtSkin(BaseModel):
    model_config = ConfigDict(frozen=True)

    white_balance: tuple[float, float, float]
    """Gains for red, green and blue, under which the network is shown the fruit."""
    own_kinds: tuple[str, ...]
    """The names of the kinds that follow the network's."""
    knows_carrier: bool
    """Whether it was shown the bare carrier, so that what is not fruit may be called empty."""
    layers: tuple[list[list[float]], list[list[float]]]
    """Each is (outputs, inputs + 1), with the bias last."""

    @functools.cached_property
    def _arrays(self) -> list[tuple[Floats, Floats]]:
        arrays = [np.array(layer, np.float32) for layer in self.layers]
        return [(np.ascontiguousarray(each[:, :-1]), each[:, -1:]) for each in arrays]

    def scores(self, reading: Reading) -> Floats:
        """(kinds, CELLS, CELLS) log-odds."""
        (first, first_bias), (second, second_bias) = self._arrays
        hidden = np.maximum(first @ cell_inputs(reading) + first_bias, 0)
        return np.asarray(second @ hidden + second_bias).reshape(-1, CELLS, CELLS)


def cell_inputs(reading: Reading) -> Floats:
    """(inputs, cells): what the network made of each cell, and its colour."""
    tall = reading.picture.reshape(-1, SIDE_PX)
    colour = cv2.resize(tall, (CELLS, 3 * CELLS), interpolation=cv2.INTER_AREA)
    planes = reading.details, colour
    return np.concatenate([each.reshape(-1, CELLS * CELLS) for each in planes], dtype=np.float32)
