"""Does a model learn the fruit, or the way that it was photographed?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from sklearn.model_selection import cross_val_predict

from station.images.pictures import Picture, as_bgr
from station.lab.deep.attention import Overlay, survey
from station.lab.deep.catalogue import Effort, design_of
from station.lab.deep.portraits import portraits
from station.lab.scores import paired_p
from station.lab.study import study
from station.learn import fitting
from station.learn.copies import copies_in
from station.learn.dataset import Dataset, Extra, Progress, exposed
from station.learn.learners import forest
from station.learn.train import FOLDS, Lesson
from station.vision.compiled import Array
from station.vision.features.catalogue import FEATURES
from station.vision.measure import Inspection, Measurer
from station.vision.pixels.masks import fill_polygon

_SIDE_PX = 96
_CLEARANCE = 1.25  # of the outline: nearer than this, the belt takes the fruit's colour and shadow
_LEAK = 0.1  # the least lead over guessing that matters
_SURE = 0.85
_SENSITIVE = 0.05
_FOCUS = 0.1  # the least by which the fruit's share of Grad-CAM should exceed its share of the area
_DAZZLED = 0.5  # the correlation of Grad-CAM with brightness, within the fruit


def _mixed(picture: Picture, mix: Array) -> Picture:
    bgr = cv2.transform(as_bgr(picture.pixels, picture.pixel_format), mix)
    return replace(picture, pixels=bgr, pixel_format="BGR8")


CHANGES: dict[str, Callable[[Picture], Picture]] = {
    "30% darker": partial(exposed, gain=0.7),
    "30% brighter": partial(exposed, gain=1.3),
    "10% warmer": partial(_mixed, mix=np.diag([0.9, 1, 1.1])),
    "10% cooler": partial(_mixed, mix=np.diag([1.1, 1, 0.9])),
    "greyscale": partial(_mixed, mix=np.full((3, 3), 1 / 3)),
}


def audit(
    lesson: Lesson, progress: Progress, network: str | None, effort: Effort
) -> tuple[dict[str, Any], list[Overlay]]:
    """The figures and findings; and with a `network`, a few pictures of where it looks."""
    extras: dict[str, Extra] = {"background": _background, "changed": _changed}
    portrait, make_portrait = portraits(effort.side_px)
    if network:
        from station.lab.deep.training import trials

        design, extras[portrait] = design_of(network, effort), make_portrait
    ready = study(lesson, extras, progress)
    data, seed = ready.data, lesson.seed
    names, labels = np.array([data.source.shots[row].name for row in data.rows]), data.labels
    splits = fitting.folds(data, FOLDS, seed)
    votes = np.empty((len(labels), len(data.source.grades)))
    after = np.empty((len(labels), len(CHANGES)), int)
    for train, test in progress(splits, len(splits), "Cross-validating"):
        fitted = fitting.fit(data, train, ready.features, seed)
        votes[test] = fitted.votes(data.vectors[test, 0])
        for i, vectors in enumerate(data.extras["changed"][test].swapaxes(0, 1)):
            after[test, i] = np.where(
                np.isnan(vectors).all(axis=1), -1, fitting.worst_of_best(fitted.votes(vectors))
            )
    predicted = fitting.worst_of_best(votes)

    by_file = replace(data, source=replace(data.source, groups=np.arange(len(data.source.shots))))
    leaky = fitting.cross_validate(
        by_file, fitting.folds(by_file, FOLDS, seed), ready.features, seed, progress=progress
    )
    guessed = _by_background(data, splits, seed)
    majority = labels == np.bincount(labels).argmax()
    copies = copies_in(data)
    sets = [np.flatnonzero(copies == group) for group in np.flatnonzero(np.bincount(copies) > 1)]
    doubted = np.flatnonzero((predicted != labels) & (votes.max(axis=1) >= _SURE))
    grades = data.source.grades
    result: dict[str, Any] = {
        "images": len(labels),
        "ungraded": data.left_out,
        "grouped_by": data.source.grouped_by,
        "accuracy": float(np.mean(predicted == labels)),
        "leaky_accuracy": float(np.mean(fitting.worst_of_best(leaky) == labels)),
        "background_accuracy": float(np.mean(guessed == labels)),
        "background_p": paired_p(guessed == labels, majority, data.groups),
        "majority_accuracy": float(majority.mean()),
        "duplicate_groups": [names[rows].tolist() for rows in sets],
        "duplicates_across_groups": sum(len(set(data.groups[rows])) > 1 for rows in sets),
        "suspect_labels": [
            {"file": str(names[i]), "label": grades[labels[i]], "looks": grades[predicted[i]]}
            for i in doubted
        ],
        "sensitivity": dict(
            zip(CHANGES, (after != predicted[:, None]).mean(axis=0).tolist(), strict=True)
        ),
    }
    gradcams: list[Overlay] = []
    if network:
        shown = data.extras[portrait]
        runs = trials(network, design, data, shown[:, :3], splits, seed, progress)
        figures, gradcams = survey(runs, data, shown)
        result["network"] = {"name": network} | figures
    result["findings"] = [{"kind": kind, "text": text} for kind, text in _findings(result)]
    return result, gradcams


def _findings(result: dict[str, Any]) -> Iterator[tuple[str, str]]:
    background, majority = result["background_accuracy"], result["majority_accuracy"]
    if background > majority + _LEAK and result["background_p"] < 0.05:
        yield (
            "background_leak",
            (
                f"The background alone gives the grade {background:.0%} of the time, and "
                f"guessing {majority:.0%}. Photograph all grades in one place, in mixed order."
            ),
        )
    if sets := result["duplicate_groups"]:
        yield (
            "duplicates",
            (
                f"{sum(map(len, sets))} images are copies of {len(sets)}. Accuracy is "
                f"{result['leaky_accuracy']:.1%} when split by file, and "
                f"{result['accuracy']:.1%} when "
                f"split by {result['grouped_by']}."
            ),
        )
    if across := result["duplicates_across_groups"]:
        yield (
            "duplicates_across_groups",
            f"Sets of copies that span several groups: {across}. Join those groups.",
        )
    if suspects := result["suspect_labels"]:
        yield "wrong_labels", f"Images that look like another grade: {len(suspects)}."
    for change, share in result["sensitivity"].items():
        # The line refuses a greyscale image, so that figure only shows how much colour matters.
        if share > _SENSITIVE and change != "greyscale":
            kind = "exposure" if change.endswith(("darker", "brighter")) else "white_balance"
            yield (
                kind,
                f"{share:.0%} of grades change in light that is {change}. Hold the light steady.",
            )
    if network := result.get("network"):
        yield from _network_findings(**network)


def _network_findings(
    name: str,
    gradcam_on_fruit: float,
    fruit_area: float,
    brightness_correlation_on_fruit: float,
    **_: float,
) -> Iterator[tuple[str, str]]:
    if gradcam_on_fruit < fruit_area + _FOCUS:
        yield (
            "gradcam_off_fruit",
            f"{name} puts {gradcam_on_fruit:.0%} of its Grad-CAM weight on the fruit, which "
            f"covers {fruit_area:.0%} of its pictures. It may be grading the surroundings.",
        )
    if brightness_correlation_on_fruit > _DAZZLED:
        yield (
            "gradcam_follows_brightness",
            f"Within the fruit, {name}'s Grad-CAM weight follows brightness "
            f"(r = {brightness_correlation_on_fruit:.2f}). It may be grading the light.",
        )


def _by_background(data: Dataset, splits: list[fitting.Split], seed: int) -> Array:
    seen = data.extras["background"]
    return np.asarray(cross_val_predict(forest(seed, seen.shape[1]), seen, data.labels, cv=splits))


def _background(inspection: Inspection, picture: Picture, _: Measurer) -> Array:
    """The colour and grain of the picture well clear of the fruit, and nothing of its size."""
    assert inspection.outline is not None
    bgr = as_bgr(picture.pixels, picture.pixel_format)
    outline = inspection.outline * (_SIDE_PX / picture.shrunk) / bgr.shape[1::-1]
    middle, near = outline.mean(axis=0), np.zeros((_SIDE_PX, _SIDE_PX), np.uint8)
    fill_polygon(np.asarray(middle + _CLEARANCE * (outline - middle), np.float32), near)
    small = cv2.resize(bgr, near.shape, interpolation=cv2.INTER_AREA).astype(np.float32)
    grain = np.abs(cv2.Laplacian(small.mean(axis=2), -1))
    planes = np.dstack([small, np.diff(small, axis=2), grain])[near == 0]
    return np.percentile(planes, [25, 50, 75], axis=0).ravel() if len(planes) else np.zeros(18)


def _changed(_: Inspection, picture: Picture, measurer: Measurer) -> Array:
    """The features under each of CHANGES; all NaN where the fruit is then not found."""
    vectors = (measurer.inspect(change(picture).frame).view.features for change in CHANGES.values())
    return np.array(
        [np.full(len(FEATURES), np.nan) if v is None else v for v in vectors], np.float32
    )
