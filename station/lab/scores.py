"""How well predictions did. Pictures of one fruit err together, so the fruit is the unit."""

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from station.vision.compiled import Array

_DRAWS = 2000


def score(labels: Array, predicted: Array, groups: Array, grades: list[str]) -> dict[str, object]:
    """A prediction of -1 is an image that could not be graded, and is wrong."""
    right, counts = _by_group(labels == predicted, groups), _by_group(np.ones(len(groups)), groups)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(counts), size=len(counts)) for _ in range(_DRAWS))
    accuracies = [right[draw].sum() / counts[draw].sum() for draw in draws]
    ranks = range(len(grades))
    figures = precision_recall_fscore_support(
        labels, predicted, labels=ranks, average=None, zero_division=0
    )[:3]
    return {
        "accuracy": float(right.sum() / counts.sum()),
        "interval": np.percentile(accuracies, [2.5, 97.5]).tolist(),
        "classes": {
            grade: dict(zip(("precision", "recall", "f1"), map(float, each), strict=True))
            for grade, *each in zip(grades, *figures, strict=True)
        },
        "confusion": confusion_matrix(labels, predicted, labels=ranks).tolist(),
        "no_grade": np.bincount(labels[predicted < 0], minlength=len(grades)).tolist(),
    }


def paired_p(first_right: Array, second_right: Array, groups: Array) -> float:
    """How often so large a gap would arise if each fruit's two results were swapped at random."""
    gaps = _by_group(first_right.astype(int) - second_right, groups)
    gaps = gaps[gaps != 0]
    signs = np.random.default_rng(0).choice([-1, 1], (_DRAWS, len(gaps)))
    return float((1 + (np.abs(signs @ gaps) >= abs(gaps.sum())).sum()) / (1 + _DRAWS))


def _by_group(values: Array, groups: Array) -> Array:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)
