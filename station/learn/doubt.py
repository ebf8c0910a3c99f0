"""Teach a model when not to be trusted: calibrate its confidence, and note what it has seen."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from station.grading.model import Familiar, Strangeness, calibrated, is_share
from station.learn.dataset import Dataset
from station.learn.fitting import Split, with_gaps_filled
from station.vision.compiled import Array
from station.vision.features.catalogue import INDEX, Feature

# A model with only a few features is told from other objects by these, each with the difference
# that counts as one step. They are coarse, so that they hold under any camera.
_COARSE_STEPS = {
    "hue_p25_deg": 10.0,
    "hue_p50_deg": 10.0,
    "hue_p75_deg": 10.0,
    "saturation_p50": 0.2,
    "eccentricity": 0.2,
    "solidity": 0.04,
    "shape_score": 0.25,
}
_FEW_FEATURES = 20
_EXAMPLES = 48
_OWN_KIND_PCT = 99
_MARGIN = 1.05
_LEAST_LIMIT = 1.1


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


def fit_familiar(data: Dataset, splits: list[Split], features: Sequence[Feature]) -> list[Familiar]:
    """For each grade, a limit that nearly all its fruit pass against examples not of themselves."""
    few = len(features) < _FEW_FEATURES
    names = list(_COARSE_STEPS) if few else [f.name for f in features if f.group != "size"]
    points = with_gaps_filled(data.vectors.reshape(-1, data.vectors.shape[2]), seed=0)
    points = points[:, [INDEX[name] for name in names]]
    shares = [is_share(name) for name in names]
    points[:, shares] = np.sqrt(points[:, shares])
    # The floor stops a colour that no training fruit shows from counting without bound.
    spread = np.maximum(points.std(axis=0), np.where(shares, 0.1, 1e-3))
    steps = np.array(list(_COARSE_STEPS.values())) if few else spread
    points = (points / steps).reshape(len(data.rows), -1, len(names))

    def familiar(rows: Array, limit: float = 0) -> Familiar:
        seen = np.unique(points[rows].reshape(-1, len(names)), axis=0)
        clusters = KMeans(min(_EXAMPLES, len(seen)), n_init=1, random_state=0).fit(seen)
        examples = clusters.cluster_centers_.round(2).tolist()
        return Familiar(features=names, steps=steps.tolist(), examples=examples, limit=limit)

    def of_grade(own: Array) -> Familiar:
        distances = [
            Strangeness(familiar(train[own[train]]))(data.vectors[test[own[test]], 0])
            for train, test in splits
            if own[train].any()
        ]
        usual = float(np.percentile(np.concatenate([*distances, [0]]), _OWN_KIND_PCT))
        return familiar(np.flatnonzero(own), max(_MARGIN * usual, _LEAST_LIMIT))

    return [of_grade(data.labels == label) for label in range(len(data.source.grades))]
