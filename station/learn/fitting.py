"""Fit a classifier to measured fruit, and cross-validate it by group."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold

from station.grading.model import InputMaker, Inputs
from station.learn.dataset import Dataset, Progress, no_progress
from station.learn.learners import Learner, forest
from station.vision.compiled import Array
from station.vision.features.catalogue import INDEX, Feature

_LEAST_TO_BLEND = 8  # features in a group
_ECHOES = 8
_LEAST_TO_ECHO = 20  # features in all: with fewer, a split is offered a defect feature often enough

type Split = tuple[Array, Array]


@dataclass(frozen=True)
class Fitted:
    inputs: Inputs
    classifier: Any
    grades: int
    known: Array

    def votes(self, vectors: Array) -> Array:
        votes = np.zeros((len(vectors), self.grades))
        made = InputMaker(self.inputs)(vectors)
        votes[:, self.known] = self.classifier.predict_proba(made)
        return votes


def fit(
    data: Dataset, rows: Array, features: Sequence[Feature], seed: int, learner: Learner = forest
) -> Fitted:
    """Learn from the images at `rows`, and from their variants."""
    variants = data.vectors.shape[1]
    vectors = with_gaps_filled(data.vectors[rows].reshape(len(rows) * variants, -1), seed)
    labels = np.repeat(data.labels[rows], variants)
    inputs = _learn_inputs(vectors, labels, features, data.source.grades)
    if learner is forest:
        inputs = inputs.model_copy(update={"blends": inputs.blends | dict(_echoes(features))})
    made = InputMaker(inputs)(vectors)
    known, codes = np.unique(labels, return_inverse=True)  # a fold may lack a rare grade
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier = learner(seed, made.shape[1]).fit(made, codes)
    return Fitted(inputs, classifier, len(data.source.grades), known)


def folds(data: Dataset, count: int, seed: int) -> list[Split]:
    """Splits in which no fruit is on both sides, and each grade is spread as evenly as can be."""
    most = min(len(set(data.groups)), int(np.bincount(data.labels).max()))
    splitter = StratifiedGroupKFold(min(count, most), shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter.split(data.labels, data.labels, data.groups)
        return [(train, test) for train, test in splits if len(test)]


def cross_validate(
    data: Dataset,
    splits: list[Split],
    features: Sequence[Feature],
    seed: int,
    learner: Learner = forest,
    progress: Progress = no_progress,
) -> Array:
    """Each image's votes from a classifier that never saw its fruit; NaN if it is in no test."""
    votes = np.full((len(data.labels), len(data.source.grades)), np.nan)
    for train, test in progress(splits, len(splits), "Cross-validating"):
        votes[test] = fit(data, train, features, seed, learner).votes(data.vectors[test, 0])
    return votes


def worst_of_best(votes: Array) -> Array:
    """Each row's grade. A tie goes to the worse one, as it does on the line."""
    return np.asarray(votes.shape[1] - 1 - votes[:, ::-1].argmax(axis=1))


def with_gaps_filled(vectors: Array, seed: int) -> Array:
    """Give each cut fruit the outline of a random whole one.

    With any fixed stand-in, a forest could tell that a fruit was cut, and would learn how close
    the camera stood.
    """
    rng, filled = np.random.default_rng(seed), vectors.astype(np.float64)
    for column in filled.T:
        gaps = np.isnan(column)
        if gaps.any():
            column[gaps] = 0 if gaps.all() else rng.choice(column[~gaps], gaps.sum())
    return filled


def _learn_inputs(
    vectors: Array, labels: Array, features: Sequence[Feature], grades: list[str]
) -> Inputs:
    chosen = vectors[:, [INDEX[feature.name] for feature in features]]
    spread = chosen.std(axis=0)
    plain = Inputs(
        features=[feature.name for feature in features],
        fill=np.median(chosen, axis=0).tolist(),
        centre=chosen.mean(axis=0).tolist(),
        spread=np.where(spread > 1e-9, spread, 1).tolist(),
        blends={},
    )
    scores = InputMaker(plain).scores(vectors).astype(np.float64)
    return plain.model_copy(update={"blends": dict(_blends(scores, labels, features, grades))})


def _echoes(features: Sequence[Feature]) -> Iterator[tuple[str, list[float]]]:
    """Each defect feature over again, so that a forest's splits are offered it more often.

    A spot moves dozens of colour and mottle features too. Where they part the grades no better
    than its area does, the forest should go by the area, which a person can check.
    """
    for feature, weights in zip(features, np.eye(len(features)).tolist(), strict=True):
        if feature.group == "defects" and len(features) >= _LEAST_TO_ECHO:
            yield from ((f"{feature.name} again {k + 1}", weights) for k in range(_ECHOES))


def _blends(
    scores: Array, labels: Array, features: Sequence[Feature], grades: list[str]
) -> Iterator[tuple[str, list[float]]]:
    """For each feature group and grade, the weighted sum that best marks out that grade.

    A tree splits on one input at a time, so it is slow to see many small signs that agree.
    """
    # A fold may hold a single view of a rare grade, and one view has no covariance.
    enough = np.bincount(labels)[labels] > 1
    scores, labels = scores[enough], labels[enough]
    groups = np.array([feature.group for feature in features])
    members = {str(group): groups == group for group in dict.fromkeys(groups)}
    if len(members) > 1:
        members["overall"] = np.ones(len(features), bool)
    for group, columns in members.items():
        if columns.sum() >= _LEAST_TO_BLEND and len(set(labels)) > 1:
            lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
            lda.fit(scores[:, columns], labels)
            for label, coefficients in zip(lda.classes_[-len(lda.coef_) :], lda.coef_, strict=True):
                weights = np.zeros(len(features))
                weights[columns] = coefficients
                yield f"{group} of {grades[label]} fruit", weights.tolist()
