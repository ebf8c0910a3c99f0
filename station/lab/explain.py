"""Why a model grades as it does: over a labelled folder, and for one fruit."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from station.config.calibration import Calibration
from station.grading.judge import Judge
from station.images.camera import FolderCamera
from station.lab.attribution import Attribution
from station.lab.study import cached_measure
from station.learn.dataset import Progress, no_progress, read_labelled
from station.vision.compiled import Array
from station.vision.features.catalogue import FEATURES, INDEX

_BACKGROUND = 40
_SUMMARISED = 150
_RANKED = 15
_PLOTTED = 6
_MOVERS = 6
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Summary:
    values: Array
    contributions: Array
    permutation: Array
    """For each feature, how far the true grade's mean vote falls when it is shuffled."""
    dependence: dict[str, tuple[Array, Array]]


def described(name: str) -> str:
    feature = FEATURES[INDEX[name]]
    return f"{feature.meaning}, {feature.unit}" if feature.unit else feature.meaning


class Explainer:
    def __init__(
        self,
        judge: Judge,
        folder: Path,
        calibration: Calibration | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """`folder` holds the training pictures, or others graded the same way."""
        self.camera, self._model = FolderCamera(folder, calibration, judge.measurer), judge.model
        self.data = cached_measure(
            read_labelled(folder, None, judge.recipe), self.camera, progress, {}
        )
        self.features = judge.model.metadata.inputs.features
        self.grades = [list(judge.recipe.grades)[rank] for rank in judge.ranks]
        self._vectors = self.data.vectors[:, 0]
        self._sample = np.random.default_rng(0).permutation(len(self._vectors))[:_SUMMARISED]
        self.attribution = Attribution(judge, self._vectors[self._sample[:_BACKGROUND]])
        self._scores = self._model.inputs.scores(self._vectors)
        self._pca = PCA(min(2, len(self.features)), random_state=0).fit(self._scores)
        self.places = self._place(self._scores)

    def fruit(self, vector: Array) -> dict[str, Any]:
        inputs, scores = self._model.inputs(vector[None]), self._model.inputs.scores(vector[None])
        grade = int(self._model.votes(inputs).argmax())
        pushes, stored = self.attribution(vector[None])[0, :, grade], self._model.metadata.inputs
        source = self.data.source
        nearest = np.linalg.norm(self._scores - scores, axis=1).argsort()[:_NEIGHBOURS]
        return {
            "model_grade": self.grades[grade],
            "unit": self.attribution.unit,
            "base": float(self.attribution.base[grade]),
            "contributions": dict(zip(self.features, pushes.tolist(), strict=True)),
            "movers": [
                {
                    "meaning": described(self.features[i]),
                    "value": float(inputs[0, i]),
                    "usual": stored.fill[i],
                    "push": float(pushes[i]),
                }
                for i in np.argsort(-np.abs(pushes))[:_MOVERS]
            ],
            "place": self._place(scores)[0].tolist(),
            "nearest": [
                {
                    "file": source.shots[self.data.rows[i]].name,
                    "grade": source.grades[self.data.labels[i]],
                    "place": self.places[i].tolist(),
                }
                for i in nearest
            ],
        }

    @functools.cached_property
    def summary(self) -> Summary:
        vectors, rng = self._vectors[self._sample], np.random.default_rng(0)
        contributions, values = (
            self.attribution(vectors),
            self._model.inputs(vectors)[:, : len(self.features)],
        )
        true = np.array(self.data.source.grades)[self.data.labels[self._sample], None] == np.array(
            self.grades
        )

        def votes_with(name: str, replacement: Array | float) -> Array:
            changed = vectors.copy()
            changed[:, INDEX[name]] = replacement
            return self._model.votes(self._model.inputs(changed))

        plain = self._model.votes(self._model.inputs(vectors))
        falls = [
            (plain - votes_with(n, rng.permutation(vectors[:, INDEX[n]])))[true].mean()
            for n in self.features
        ]
        dependence = {}
        for i in np.argsort(-np.abs(contributions).mean(axis=(0, 2)))[:_PLOTTED]:
            low, high = np.percentile(values[:, i], [2, 98])
            name, grid = self.features[i], np.linspace(low, high, 25)
            dependence[name] = grid, np.array([votes_with(name, at).mean(axis=0) for at in grid])
        return Summary(values, contributions, np.array(falls), dependence)

    def importance(self) -> list[dict[str, Any]]:
        weights, falls = (
            np.abs(self.summary.contributions).mean(axis=(0, 2)),
            self.summary.permutation,
        )
        return [
            {
                "feature": self.features[i],
                "meaning": described(self.features[i]),
                "shap": float(weights[i]),
                "permutation": float(falls[i]),
            }
            for i in np.argsort(-weights)[:_RANKED]
        ]

    def _place(self, scores: Array) -> Array:
        places = self._pca.transform(scores)
        return np.asarray(np.pad(places, ((0, 0), (0, 2 - places.shape[1]))), float)
