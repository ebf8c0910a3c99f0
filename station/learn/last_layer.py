"""The skin network's own last layer in a taught skin's form, and a blend of two such."""

from pathlib import Path

import numpy as np
import onnx

from station.vision.networks import SCORES, open_session
from station.vision.skin.network import CELLS, DETAILS
from station.vision.skin.taught import TaughtSkin

type Layers = tuple[list[list[float]], list[list[float]]]

_COLOURS = 3  # they follow the details, among a cell's inputs


def own_layers(network: Path) -> Layers:
    """Layers that give the scores that the network gives untaught."""
    whole = onnx.shape_inference.infer_shapes(onnx.load(network))
    last = onnx.utils.Extractor(whole).extract_model([DETAILS], [SCORES])
    session = open_session(last.SerializeToString())
    channels = session.get_inputs()[0].shape[1]
    # It is linear, so a cell with one detail shows that detail's weights, and a blank the bias.
    probe = np.eye(channels, CELLS * CELLS, dtype=np.float32).reshape(1, channels, CELLS, CELLS)
    scores = session.run([SCORES], {DETAILS: probe})[0].reshape(-1, CELLS * CELLS)
    kinds, bias = len(scores), scores[:, -1:]
    weights = np.hstack([scores[:, :channels] - bias, np.zeros((kinds, _COLOURS)), bias]).round(5)
    # A hidden unit passes only what is above zero, so each score takes one for either sign.
    both_signs = np.hstack([np.eye(kinds), -np.eye(kinds), np.zeros((kinds, 1))])
    return np.vstack([weights, -weights]).tolist(), both_signs.tolist()


def halfway(skin: TaughtSkin, other: TaughtSkin) -> TaughtSkin:
    """A skin whose scores are the mean of theirs."""
    ours, theirs = np.array(skin.layers[1]), np.array(other.layers[1])
    second = np.hstack([ours[:, :-1], theirs[:, :-1], ours[:, -1:] + theirs[:, -1:]]) / 2
    layers = skin.layers[0] + other.layers[0], second.tolist()
    # A copy would bring along the old layers' cached arrays.
    return TaughtSkin.model_validate(skin.model_dump() | {"layers": layers})
