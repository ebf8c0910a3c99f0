"""What Grad-CAM says of a network: does it look at the fruit, or at whatever is bright?"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from station.learn.dataset import Dataset
from station.learn.fitting import worst_of_best
from station.vision.compiled import Array, Bytes

if TYPE_CHECKING:
    from station.lab.deep.training import Trial

_SHOWN = 6
_FIGURES = (
    "gradcam_on_fruit",
    "fruit_area",
    "brightness_correlation",
    "brightness_correlation_on_fruit",
)


@dataclass(frozen=True, slots=True)
class Overlay:
    bgr: Bytes
    caption: str


def survey(
    trials: Iterable[Trial], data: Dataset, portraits: Array
) -> tuple[dict[str, float], list[Overlay]]:
    """The accuracy and the mean of each of _FIGURES over the held-out fruit, and some pictures."""
    right: list[bool] = []
    figures: list[tuple[float, ...]] = []
    for trial in trials:
        shown = portraits[trial.test]
        right += (worst_of_best(trial.votes) == data.labels[trial.test]).tolist()
        figures += map(_attention, shown, trial.network.gradcam(shown[:, :3]), strict=True)
    means = np.ma.masked_invalid(figures).mean(axis=0).filled(0).tolist()
    result = {"accuracy": float(np.mean(right))} | dict(zip(_FIGURES, means, strict=True))
    return result, overlays(trial, data, portraits)


def _attention(portrait: Array, heat: Array) -> tuple[float, float, float, float]:
    """One picture's _FIGURES, which are NaN if it has no heat at all."""
    fruit, brightness = portrait[3] > 0, portrait[:3].mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (
            float(heat[fruit].sum() / heat.sum()),
            float(fruit.mean()),
            float(np.corrcoef(heat.ravel(), brightness.ravel())[0, 1]),
            float(np.corrcoef(heat[fruit], brightness[fruit])[0, 1]),
        )


def overlays(trial: Trial, data: Dataset, portraits: Array) -> list[Overlay]:
    """A few of the trial's held-out fruit, from the best grade to the worst."""
    by_grade = np.argsort(data.labels[trial.test], kind="stable")
    picked = by_grade[np.unique(np.linspace(0, len(by_grade) - 1, _SHOWN).astype(int))]
    rows, grades = trial.test[picked], data.source.grades
    heats = trial.network.gradcam(portraits[rows, :3])
    return [
        Overlay(
            _painted(portraits[row], heat),
            f"{data.source.shots[data.rows[row]].name}: taken for {grades[votes.argmax()]}",
        )
        for row, heat, votes in zip(rows, heats, trial.votes[picked], strict=True)
    ]


def _painted(portrait: Array, heat: Array) -> Bytes:
    """The picture, above the picture under its heat."""
    bgr = cv2.merge(list(portrait[2::-1]))
    levels = (255 * heat / max(heat.max(), 1e-12)).astype(np.uint8)
    painted = cv2.addWeighted(bgr, 0.5, cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), 0.5, 0)
    return np.asarray(np.vstack([bgr, painted]), np.uint8)
