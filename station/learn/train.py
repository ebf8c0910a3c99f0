"""A labelled folder in, a recipe out."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from station.config import document
from station.config.calibration import Calibration
from station.config.camera import Region
from station.config.recipe import MODEL_FILE, RECIPE_FILE, Limits, Recipe, Segmentation
from station.errors import InputError, StationError
from station.files import write_whole
from station.grading.judge import Judge
from station.grading.model import InputMaker, Metadata, calibrated
from station.images.camera import FolderCamera
from station.images.folder import Folder, calibration_of
from station.learn import export, fitting
from station.learn.card import CARD_FILE, Evaluation, model_card
from station.learn.copies import FINGERPRINT, fingerprint, with_copies_grouped
from station.learn.dataset import (
    Dataset,
    Extra,
    Labelled,
    Progress,
    measure,
    no_progress,
    read_labelled,
)
from station.learn.doubt import expected_calibration_error, fit_familiar, fit_sharpening
from station.learn.learners import FOREST, learner, small_forest
from station.learn.skin import Pictures, teach_skin
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.features.catalogue import Feature
from station.vision.measure import Measurer
from station.vision.optics import Optics
from station.vision.skin.taught import TaughtSkin

type Measure = Callable[[Labelled, FolderCamera, Progress, Mapping[str, Extra]], Dataset]

FOLDS = 5
_SLOWEST_MS = 2.0  # for one view's prediction, which shares the control loop
_CLUSTERED_SHARE = 0.005  # of the pictures: more than slips of the feeder would explain


@dataclass(frozen=True)
class Lesson:
    """Everything that training is told."""

    folder: Path
    base: Recipe
    name: str
    grades: Sequence[str] | None = None
    features: Sequence[str] | None = None
    calibration: Calibration | None = None
    region: Region | None = None
    seed: int = 0
    model: str = FOREST
    teach_skin: bool = False
    masks: Path | None = None
    note: str = ""


@dataclass(frozen=True)
class Prepared:
    """A lesson's pictures, measured."""

    recipe: Recipe
    data: Dataset
    features: list[Feature]
    measurer: Measurer
    gate: bool = False


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    model: bytes
    card: str
    evaluation: Evaluation
    note: str

    def save(self, folder: Path) -> None:
        write_whole(folder / MODEL_FILE, self.model)
        write_whole(folder / CARD_FILE, self.card.encode())
        document.write(folder / RECIPE_FILE, self.recipe)


def camera_for(
    images: Folder | Labelled,
    segmentation: Segmentation,
    lesson: Lesson,
    skin: TaughtSkin | None,
    may_scale: bool = True,
) -> tuple[FolderCamera, bool]:
    """A camera on the images, and whether it works at a scale, as it does if they all have one."""
    scaled = may_scale and all(calibration_of(shot, lesson.calibration) for shot in images.shots)

    def measurer(optics: Optics | None, region: Region | None) -> Measurer:
        return Measurer(segmentation, scaled, optics, skin, region)

    return FolderCamera(images.root, lesson.calibration, measurer, lesson.region), scaled


def prepare(
    lesson: Lesson, progress: Progress = no_progress, measure: Measure = measure
) -> Prepared:
    source = read_labelled(lesson.folder, lesson.grades, lesson.base)
    recipe_for(lesson, source.grades)  # so that a wrong order is refused before the measuring
    segmentation = lesson.base.segmentation
    camera, scaled = camera_for(source, segmentation, lesson, _skin_of(lesson.base))
    chosen = catalogue.select(lesson.features, scaled)
    if lesson.teach_skin or lesson.masks:
        segmentation = segmentation.model_copy(update={"sound_skin": ()})
        best = [shot for shot, label in zip(source.shots, source.labels, strict=True) if not label]
        others = [shot for shot, label in zip(source.shots, source.labels, strict=True) if label]
        camera, _ = camera_for(source, segmentation, lesson, None)
        skin = teach_skin(Pictures(best, others=others), camera, lesson.masks, lesson.seed)
        camera, _ = camera_for(source, segmentation, lesson, skin)
    data = with_copies_grouped(measure(source, camera, progress, {FINGERPRINT: fingerprint}))
    if data.touching.sum() >= max(3, _CLUSTERED_SHARE * len(data.rows)):
        segmentation = segmentation.model_copy(update={"clusters": True})
    recipe = recipe_for(lesson, source.grades, data.vectors[:, 0])
    recipe = recipe.model_copy(update={"segmentation": segmentation})
    return Prepared(recipe, data, chosen, camera.measurer(source.shots[0]))


def train(lesson: Lesson, progress: Progress = no_progress) -> Trained:
    learner(lesson.model)  # so that a wrong name is refused before the measuring
    return train_on(prepare(lesson, progress), lesson.seed, lesson.note, progress, lesson.model)


def train_on(
    ready: Prepared, seed: int, note: str, progress: Progress = no_progress, kind: str = FOREST
) -> Trained:
    recipe, data, chosen = ready.recipe, ready.data, ready.features
    splits = fitting.folds(data, FOLDS, seed)
    made = small_forest if ready.gate and kind == FOREST else learner(kind)
    votes = fitting.cross_validate(data, splits, chosen, seed, made, progress)
    sharpening = fit_sharpening(votes, data.labels)
    evaluation = replace(
        evaluate(data, votes, len(splits), recipe.segmentation.clusters),
        calibration_error=expected_calibration_error(calibrated(votes, sharpening), data.labels),
    )

    fitted = fitting.fit(data, np.arange(len(data.labels)), chosen, seed, made)
    inputs = InputMaker(fitted.inputs)(data.vectors[:, 0])
    model = export.to_onnx(fitted.classifier, inputs.shape[1])
    exported_votes = export.check_agreement(model, fitted.classifier, inputs)
    if (took_ms := export.prediction_ms(model, inputs)) > _SLOWEST_MS:
        raise StationError(
            f"This {kind} takes {took_ms:.1f} ms a view, and the line allows {_SLOWEST_MS:g}. "
            "Choose another --model, or fewer --features."
        )
    probes = np.linspace(0, len(inputs) - 1, export.PROBES).astype(int)
    metadata = Metadata(
        kind=kind,
        scaled=ready.measurer.scaled,
        gate=ready.gate,
        network=ready.measurer.network_version,
        skin=ready.measurer.taught,
        grades=data.source.grades,
        inputs=fitted.inputs,
        sharpening=sharpening,
        familiar=[fit_familiar(data, splits)],
        probes=inputs[probes].tolist(),
        probe_votes=exported_votes[probes].tolist(),
    )
    card = model_card(recipe.name, metadata, evaluation, seed, note)
    return Trained(recipe, export.sealed(model, metadata), card, evaluation, note)


def evaluate(data: Dataset, votes: np.ndarray, folds: int, clusters: bool) -> Evaluation:
    source, graded = data.source, ~data.touching | clusters
    confusion = np.zeros((len(source.grades),) * 2, int)
    np.add.at(confusion, (data.labels[graded], fitting.worst_of_best(votes)[graded]), 1)
    touching = [f"{source.shots[row].name}: fruit touch" for row in data.rows[~graded]]
    groups = len(set(source.groups))
    return Evaluation(
        source.grades, confusion, data.left_out + touching, groups, source.grouped_by, folds, 0
    )


def recipe_for(lesson: Lesson, grades: list[str], vectors: Array | None = None) -> Recipe:
    """The base with these grades. Its possible sizes may be another fruit's, so they are reset."""
    settings = dict(lesson.base) | {
        "name": lesson.name,
        "model": MODEL_FILE,
        "model_grades": {},
        "features": lesson.features or catalogue.GROUPS,
        "grades": {grade: lesson.base.grades.get(grade, Limits()) for grade in grades},
    }
    del settings["possible_mm"]
    widths = () if vectors is None else vectors[:, catalogue.INDEX["widest_mm"]].tolist()
    if known := [mm for mm in widths if not math.isnan(mm)]:
        settings["possible_mm"] = math.ceil(min(known) / 2), math.ceil(max(known) * 2)
    return document.checked(settings, Recipe)


def _skin_of(base: Recipe) -> TaughtSkin | None:
    """What the base was taught carries over, unless its model is the one that needs replacing."""
    try:
        return Judge(base).model.metadata.skin
    except InputError:
        return None
