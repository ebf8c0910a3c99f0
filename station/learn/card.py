"""The model card: what a model was taught from, and how well it did on fruit it had not seen."""

from dataclasses import dataclass

import numpy as np

from station.grading.model import Metadata
from station.vision.compiled import Array
from station.vision.features.catalogue import FEATURES, INDEX

CARD_FILE = "card.md"


@dataclass(frozen=True)
class Evaluation:
    grades: list[str]
    confusion: Array
    """Images by true grade (rows) and by the held-out model's grade (columns)."""
    left_out: list[str]
    """The images that could not be graded, with the cause. They count as wrong."""
    groups: int
    grouped_by: str
    folds: int
    """0 for a model that learned from none of the images."""
    calibration_error: float

    @property
    def images(self) -> int:
        return int(self.confusion.sum()) + len(self.left_out)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion)) / self.images

    @property
    def headline(self) -> str:
        if not self.folds:
            return f"Accuracy: {self.accuracy:.1%} of {self.images} images, all new to the model."
        return (
            f"Cross-validated accuracy: {self.accuracy:.1%} of {self.images} images "
            f"({self.folds} folds of {self.groups} groups, by {self.grouped_by})."
        )


def model_card(name: str, metadata: Metadata, evaluation: Evaluation, seed: int, note: str) -> str:
    grades, used = evaluation.grades, [FEATURES[INDEX[n]] for n in metadata.inputs.features]
    groups = ", ".join(dict.fromkeys(feature.group for feature in used))
    listed = ", ".join(f"`{f.name}`" for f in used) if len(used) < 12 else f"{len(used)}: {groups}"
    mode = "at a fixed mm per pixel; it needs a calibration" if metadata.scaled else "unscaled"
    rows = [
        f"| {_text(grade)} | {' | '.join(map(str, counts))} |"
        for grade, counts in zip(grades, evaluation.confusion.tolist(), strict=True)
    ]
    lines = [
        f"# Model card: {_text(name)}",
        "",
        *([note, ""] if note else []),
        evaluation.headline,
        f"Images that could not be graded count as wrong: {len(evaluation.left_out)}.",
        "",
        f"| True grade | {' | '.join(f'as {_text(grade)}' for grade in grades)} |",
        "|---" * (len(grades) + 1) + "|",
        *rows,
        "",
        f"- Classifier: {metadata.kind}, seed {seed}.",
        f"- Measured {mode}, with feature set {metadata.feature_version}.",
        f"- Features: {listed}.",
        f"- Confidence is calibrated on the held-out votes, and there differs from accuracy by "
        f"{100 * evaluation.calibration_error:.1f} points on average.",
    ]
    return "\n".join(lines) + "\n"


def _text(name: str) -> str:
    return "".join(f"\\{c}" if c in "\\`*[]<>|#" else c for c in name)
