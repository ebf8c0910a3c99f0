"""Teach a model when not to be trusted: calibrate its confidence, and note what it has seen."""

import numpy as np

from station.grading.model import Familiar, Strangeness, calibrated
from station.learn.dataset import Dataset
from station.learn.fitting import Split
from station.vision.compiled import Array
from station.vision.features import INDEX

# What tells one kind of fruit from another, each with the difference that counts as one step.
_STEPS = {
    "hue_p25_deg": 8.0,
    "hue_p50_deg": 8.0,
    "hue_p75_deg": 8.0,
    "saturation_p50": 0.15,
    "saturation_p90": 0.15,
    "eccentricity": 0.15,
    "solidity": 0.03,
    "shape_score": 0.2,
}
_EXAMPLES = 200
_OWN_KIND_PCT = 99.2
_LEAST_LIMIT = 0.8


def fit_sharpening(votes: Array, labels: Array) -> float:
    """The power on held-out votes that makes the true grades likeliest."""
    powers = np.geomspace(0.5, 4, 31)
    rows = np.arange(len(labels))
    likelihoods = [np.log(calibrated(votes, power)[rows, labels]).sum() for power in powers]
    return float(powers[np.argmax(likelihoods)])


def expected_calibration_error(probabilities: Array, labels: Array) -> float:
    """The mean gap between confidence and accuracy, over ten bands of confidence."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bands = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bands, confidence - right)).sum() / len(labels))


def fit_familiar(data: Dataset, splits: list[Split]) -> Familiar:
    """Set the limit so that nearly all fruit pass against examples that are not themselves."""
    distances = np.concatenate(
        [Strangeness(_examples(data, train))(data.vectors[test, 0]) for train, test in splits]
    )
    limit = max(float(np.percentile(distances, _OWN_KIND_PCT)), _LEAST_LIMIT)
    return _examples(data, np.arange(len(data.labels))).model_copy(update={"limit": limit})


def _examples(data: Dataset, rows: Array) -> Familiar:
    """A spread of the training views: each next one is the farthest from those chosen so far."""
    steps = np.array(list(_STEPS.values()))
    points = data.vectors[rows, 0][:, [INDEX[name] for name in _STEPS]].astype(np.float64)
    for name, column in zip(_STEPS, points.T, strict=True):
        gaps = np.isnan(column)
        column[gaps] = name != "eccentricity" if gaps.all() else np.median(column[~gaps])
    chosen, nearest = [0], np.full(len(points), np.inf)
    for _ in range(min(_EXAMPLES, len(points)) - 1):
        nearest = np.minimum(nearest, (((points - points[chosen[-1]]) / steps) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    examples = points[chosen].round(3).tolist()
    return Familiar(features=list(_STEPS), spread=steps.tolist(), examples=examples, limit=0)
