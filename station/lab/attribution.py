"""SHAP values of the deployed ONNX model itself, handed back to the features that people know."""

from typing import Any

import numpy as np
import onnx

from station.errors import MissingExtraError
from station.grading.judge import Judge
from station.vision.compiled import Array

try:
    import shap
except ModuleNotFoundError as missing:
    raise MissingExtraError(missing.name) from None


class Attribution:
    """`base` plus a view's contributions is its score: votes, or a booster's log-odds."""

    def __init__(self, judge: Judge, background: Array) -> None:
        self._model, usual = judge.model, judge.model.inputs(background)
        self._usual_scores = judge.model.inputs.scores(background).mean(axis=0)
        nodes = onnx.load(judge.recipe.model_path).graph.node
        ensemble = next((node for node in nodes if node.op_type == "TreeEnsembleClassifier"), None)
        self.unit, self._two_sided, offset = "votes", False, np.zeros(1)
        if ensemble is None:
            self._explainer = shap.PermutationExplainer(
                lambda x: self._model.votes(x.astype(np.float32)), usual, seed=0
            )
            self._options: dict[str, Any] = {"max_evals": 2 * usual.shape[1] + 1, "silent": True}
            self.base = self._model.votes(usual).mean(axis=0)
            return
        stored = {a.name: onnx.helper.get_attribute_value(a) for a in ensemble.attribute}
        self.unit = "votes" if stored.get("post_transform", b"NONE") == b"NONE" else "log-odds"
        self._two_sided = max(stored["class_ids"]) == 0  # with two grades, only the worse is stored
        trees = {"trees": _trees(stored), "input_dtype": np.float32, "base_offset": 0}
        self._explainer = shap.TreeExplainer(trees, usual, feature_perturbation="interventional")
        self._options = {"check_additivity": False}
        offset = np.array(stored.get("base_values") or [0.0])
        self.base = np.atleast_1d(self._explainer.expected_value) + (
            offset[-1] if self._two_sided else offset
        )
        if self._two_sided:
            self.base = np.array([(self.unit == "votes") - self.base[0], self.base[0]])

    def __call__(self, vectors: Array) -> Array:
        """(views, the model's features, its grades) contributions."""
        inputs = self._model.inputs(vectors)
        values = self._explainer(inputs, **self._options).values.reshape(*inputs.shape, -1)
        values = np.concatenate([-values, values], axis=2) if self._two_sided else values
        blends = self._model.metadata.inputs.blends.values()
        own, departures = (
            values[:, : values.shape[1] - len(blends)].copy(),
            self._model.inputs.scores(vectors) - self._usual_scores,
        )
        for i, weights in enumerate(blends, own.shape[1]):
            # A blend's part goes to the features that moved it the way that it went.
            terms = departures * weights
            pushes = np.maximum(terms * np.sign(terms.sum(axis=1, keepdims=True)), 0) + 1e-12
            own += (pushes / pushes.sum(axis=1, keepdims=True))[..., None] * values[:, i, None]
        return np.asarray(own)


def _trees(stored: dict[str, Any]) -> list[dict[str, Array]]:
    """An ONNX ensemble in the form that shap takes."""
    columns = {
        name: np.array(values)
        for name, values in stored.items()
        if name.startswith(("nodes_", "class_"))
    }
    trees = []
    for tree in np.unique(columns["nodes_treeids"]):
        rows = np.flatnonzero(columns["nodes_treeids"] == tree)
        rows = rows[columns["nodes_nodeids"][rows].argsort()]
        modes, thresholds = (
            columns["nodes_modes"][rows],
            columns["nodes_values"][rows].astype(np.float32),
        )
        left, right = (
            np.where(modes == b"LEAF", -1, columns[f"nodes_{side}nodeids"][rows])
            for side in ("true", "false")
        )
        values, leaves = (
            np.zeros((len(rows), columns["class_ids"].max() + 1)),
            columns["class_treeids"] == tree,
        )
        values[columns["class_nodeids"][leaves], columns["class_ids"][leaves]] = columns[
            "class_weights"
        ][leaves]
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": columns["nodes_featureids"][rows],
                "thresholds": np.where(
                    modes == b"BRANCH_LT", np.nextafter(thresholds, -np.inf), thresholds
                ),
                "values": values,
                "node_sample_weight": np.ones(len(rows)),
            }
        )
    return trees
