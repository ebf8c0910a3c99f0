"""The search over GLCM distance, angle and k for nearest neighbours on Haralick features."""

import itertools
from collections import Counter

import numpy as np
from sklearn.neighbors import NearestNeighbors

from station.images.pictures import Picture
from station.learn.dataset import Dataset
from station.learn.fitting import Split, folds
from station.vision.compiled import Array
from station.vision.features import texture
from station.vision.measure import Inspection, Measurer

HARALICK = "haralick"
_STEPS = {0: (1, 0), 45: (1, -1), 90: (0, 1), 135: (1, 1)}
_OFFSETS = list(itertools.product((1, 2, 3, 4), _STEPS))
_KS = range(3, 26, 2)
_INNER_FOLDS = 4


def haralick_table(inspection: Inspection, _: Picture, __: Measurer) -> Array:
    """The five statistics at each distance and angle."""
    crop = inspection.crop
    assert crop
    levels = texture.grey_levels(crop.hsi[2], float(np.median(crop.hsi[2][crop.skin > 0])))
    steps = ((d * _STEPS[angle][0], d * _STEPS[angle][1]) for d, angle in _OFFSETS)
    return np.array(
        [texture.haralick(texture.cooccurrence(levels, crop.skin, *s, False)) for s in steps]
    )


def nested_search(data: Dataset, splits: list[Split], seed: int) -> tuple[Array, str]:
    """Held-out predictions, and the commonest choice. Each fold chooses without its test fruit."""
    tables, predicted, chosen = data.extras[HARALICK], np.full(len(data.rows), -1), Counter[str]()
    for train, test in splits:
        right = np.zeros((len(_OFFSETS), len(_KS)))
        for inner_train, inner_test in folds(data.subset(train), _INNER_FOLDS, seed):
            for i in range(len(_OFFSETS)):
                answers = _answers(tables[:, i], data.labels, train[inner_train], train[inner_test])
                right[i] += (answers == data.labels[train[inner_test], None]).sum(axis=0)
        offset, k = divmod(int(right.argmax()), len(_KS))
        predicted[test] = _answers(tables[:, offset], data.labels, train, test)[:, k]
        chosen["d={}, {} degrees, k={}".format(*_OFFSETS[offset], _KS[k])] += 1
    return predicted, chosen.most_common(1)[0][0]


def _answers(points: Array, labels: Array, train: Array, test: Array) -> Array:
    """(test, each k) predictions, from one search for the neighbours."""
    points = points / (points[train].std(axis=0) + 1e-9)
    most = min(max(_KS), len(train))
    near = NearestNeighbors(n_neighbors=most).fit(points[train]).kneighbors(points[test])[1]
    votes = np.eye(labels.max() + 1)[labels[train][near]].cumsum(axis=1)
    return np.asarray(votes[:, [min(k, most) - 1 for k in _KS]].argmax(axis=2))
