"""The classifiers that can be trained, by name."""

import importlib
from collections.abc import Callable
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from station.errors import InputError, MissingExtraError

FOREST = "forest"
TREES = 150
_FEW_INPUTS = 8

type Learner = Callable[[int, int], Any]
"""Makes a scikit-learn classifier, given a seed and the number of its inputs."""


def forest(seed: int, inputs: int) -> Any:
    # With few inputs, trees differ little: fewer do, and must not all memorise one odd fruit.
    few = inputs < _FEW_INPUTS
    trees, tried, leaf = (TREES // 5, inputs, 12) if few else (TREES, round(inputs**0.5), 2)
    return RandomForestClassifier(
        trees, max_features=tried, min_samples_leaf=leaf, random_state=seed, n_jobs=-1
    )


def small_forest(seed: int, inputs: int) -> Any:
    """For painted examples, which are many and alike: there is nothing to gain by knowing each."""
    return RandomForestClassifier(
        TREES // 3, max_features=inputs // 4, min_samples_leaf=8, random_state=seed, n_jobs=-1
    )


def _scaled(classifier: Any) -> Any:
    return make_pipeline(StandardScaler(), classifier)


def _booster(library: str, name: str, **settings: Any) -> Learner:
    def make(seed: int, _: int) -> Any:
        kind = getattr(importlib.import_module(library), name)
        return kind(
            n_estimators=TREES,
            learning_rate=0.1,
            colsample_bytree=0.2,
            random_state=seed,
            **settings,
        )

    return make


LEARNERS: dict[str, Learner] = {
    FOREST: forest,
    "svm": lambda *_: _scaled(CalibratedClassifierCV(SVC(C=10), cv=3, ensemble=False)),
    "lda": lambda *_: _scaled(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)),
    "knn": lambda *_: _scaled(KNeighborsClassifier(5)),
    "logistic": lambda *_: _scaled(LogisticRegression(alpha=10, max_iter=500)),
    "mlp": lambda seed, _: _scaled(MLPClassifier((64,), alpha=0.1, max_iter=60, random_state=seed)),
    "xgboost": _booster("xgboost", "XGBClassifier", max_depth=4, max_bin=64),
    "lightgbm": _booster("lightgbm", "LGBMClassifier", num_leaves=15, max_bin=63, verbose=-1),
}


def learner(name: str, components: int | None = None) -> Learner:
    """With `components`, the classifier sees that many principal components instead."""
    if name not in LEARNERS:
        raise InputError(f"There is no model {name!r}. Use one of: {', '.join(LEARNERS)}.")
    try:
        LEARNERS[name](0, 1)
    except ModuleNotFoundError as error:
        raise MissingExtraError(error.name) from None
    if components is None:
        return LEARNERS[name]

    def reduced(seed: int, inputs: int) -> Any:
        kept = min(components, inputs)
        return make_pipeline(
            StandardScaler(), PCA(kept, random_state=seed), LEARNERS[name](seed, kept)
        )

    return reduced
