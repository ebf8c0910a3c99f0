"""Teach a model when not to be trusted: calibrate its confidence, and note what it has seen."""

import numpy as np
from sklearn.cluster import KMeans

from station.grading.model import STRANGER, Familiar, Strangeness, calibrated
from station.learn.dataset import Dataset
from station.learn.fitting import Split, with_gaps_filled
from station.vision.compiled import Array
from station.vision.features.catalogue import INDEX, LOOK

# Each feature by which strangers are told, with the difference that counts as one step. The steps
# are fixed, and not the training fruit's own spread, which on one day's pictures is far too narrow.
_COARSE_STEPS = {
    "hue_p25_deg": 10.0,
    "hue_p50_deg": 10.0,
    "hue_p75_deg": 10.0,
    "saturation_p50": 0.2,
    "roundness": 0.05,
    "solidity": 0.04,
    "shape_score": 0.25,
}
_LOOK_STEP = 1.0
_STEPS = _COARSE_STEPS | {f"look_{k + 1}": _LOOK_STEP for k in range(LOOK)}
_EXAMPLES = 64
_OWN_KIND_PCT = 99
_MARGIN = 1.2
_LEAST_LIMIT = 1.0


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
    """A limit that nearly all the fruit pass, against examples that are not of themselves."""
    names, steps = list(_STEPS), list(_STEPS.values())
    points = with_gaps_filled(data.vectors.reshape(-1, data.vectors.shape[2]), seed=0)
    points = points[:, [INDEX[name] for name in names]] / steps
    points = points.reshape(len(data.rows), -1, len(names))
    own = np.array(data.source.grades)[data.labels] != STRANGER

    def familiar(rows: Array, limit: float = 0) -> Familiar:
        seen = np.unique(points[rows[own[rows]]].reshape(-1, len(names)), axis=0)
        clusters = KMeans(min(_EXAMPLES, len(seen)), n_init=1, random_state=0).fit(seen)
        examples = clusters.cluster_centers_.round(2).tolist()
        return Familiar(features=names, steps=steps, examples=examples, limit=limit)

    distances = [
        Strangeness(familiar(train))(data.vectors[test[own[test]], 0]) for train, test in splits
    ]
    usual = float(np.percentile(np.concatenate(distances), _OWN_KIND_PCT))
    return familiar(np.arange(len(own)), max(_MARGIN * usual, _LEAST_LIMIT))
