"""A recipe for a new fruit, light and carrier, from pictures or a video of sound fruit alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import onnx

from station.config.recipe import Segmentation
from station.errors import InputError
from station.grading.judge import Judge
from station.grading.model import SALEABLE, SPOILT, Model
from station.images.folder import Folder, Shot
from station.images.formats import is_video
from station.images.video import Video
from station.learn import export, painting
from station.learn.card import model_card
from station.learn.dataset import Dataset, Progress, fruit_numbers, no_progress
from station.learn.doubt import expected_calibration_error
from station.learn.examples import Example
from station.learn.filmed import FilmedFruit
from station.learn.skin import FEW_MISJUDGED, Pictures, skin_of_sound, spread, teach_skin
from station.learn.train import (
    Lesson,
    Prepared,
    Trained,
    camera_for,
    evaluate,
    recipe_for,
    train_on,
)
from station.parallel import in_parallel
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.measure import Inspection, Measurer
from station.vision.optics import Optics
from station.vision.skin.kinds import Kind

BARE_FOLDER = "empty"
LEAST_PICTURES = 8
GATE_FEATURES = (
    *("look", "decay_pct", "hue_p10_deg", "hue_p50_deg", "hue_p90_deg", "hue_spread"),
    *("saturation_p50", "intensity_mean"),
)
"""No share of defects but decay's is among them, so the recipe's limits alone judge the others."""
_PAINTED = 600
_LEAST_DECAY = 0.01  # of a painted fruit, for it to count as spoilt
_NOTE = (
    "Taught from {views} views of {fruit} sound fruit. {forest} The spoilt fruit below are those "
    "same views with decay painted on."
)
_NEW_FOREST = "Its forest is new, and has seen no real defect."
_KEPT_FOREST = "The forest of {base} already passes them, so it is kept."


def train_sound(lesson: Lesson, progress: Progress = no_progress) -> Trained:
    segmentation = lesson.base.segmentation.model_copy(update={"sound_skin": ()})
    teach = _from_a_video if is_video(lesson.folder) else _from_pictures
    return teach(lesson, segmentation, progress)


def _from_a_video(lesson: Lesson, segmentation: Segmentation, progress: Progress) -> Trained:
    if lesson.masks:
        raise InputError(f"--masks are for images, and {lesson.folder} is none. Leave it out.")
    optics = Optics(lesson.calibration) if lesson.calibration else None
    plain = Measurer(segmentation, False, optics, region=lesson.region, textured=False)
    filmed = FilmedFruit(Video(lesson.folder), plain, progress)
    views = [(Example.sound(seen), number) for seen, number in filmed.inspected(plain)]
    need_enough(len({number for _, number in views}), "the video shows")
    taught = replace(plain, taught=skin_of_sound([v for v, _ in views], [], plain, lesson.seed))
    measurer = replace(taught, optics=None, region=None)
    return train_gate(lesson, list(filmed.inspected(taught)), measurer, progress=progress)


def _from_pictures(lesson: Lesson, segmentation: Segmentation, progress: Progress) -> Trained:
    folder = Folder(lesson.folder)
    bare = [shot for shot in folder.shots if _is_bare(shot)]
    sound = [shot for shot in folder.shots if not _is_bare(shot)]
    need_enough(len(sound), "it has")
    camera, _ = camera_for(folder, segmentation, lesson, None, may_scale=False)
    skin = teach_skin(Pictures(sound, bare), camera, lesson.masks, lesson.seed)

    camera, _ = camera_for(folder, segmentation, lesson, skin, may_scale=False)
    shots, numbers = spread(sound), fruit_numbers(folder)[0]
    looks = in_parallel(lambda shot: camera.inspect(shot)[0], shots)
    seen = dict(zip(shots, progress(looks, len(shots), "Measuring"), strict=True))
    found = [shot for shot in shots if seen[shot].skin]
    need_enough(len({numbers[shot.name] for shot in found}), "fruit were found in")
    measurer = replace(camera.measurer(found[0]), optics=None, region=None)
    missed = [
        seen[s].view.problem or f"{s.name}: no fruit in view" for s in shots if not seen[s].skin
    ]
    shown = [(seen[shot], numbers[shot.name]) for shot in found]
    return train_gate(lesson, shown, measurer, missed, progress)


def train_gate(
    lesson: Lesson,
    sound: Sequence[tuple[Inspection, int]],
    measurer: Measurer,
    missed: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Trained:
    """Each view comes with its fruit's number, and was measured with the skin that it taught."""
    assert measurer.taught
    examples, gains = [Example.sound(seen) for seen, _ in sound], measurer.taught.white_balance

    def painted(number: int) -> tuple[Array | None, int, int]:
        rng, which = np.random.default_rng([lesson.seed, number]), number % len(sound)
        brushes = [(), (), painting.MARKS, painting.DECAY, (*painting.DECAY, painting.browning)]
        variant = examples[which].variant(rng, gains, brushes[rng.integers(5)])
        decayed = (variant.kinds == Kind.DECAY).sum() / variant.fruit.sum()
        view = measurer.of_outline(variant.frame, variant.outline).view
        features = None if 0 < decayed < _LEAST_DECAY else view.features
        return features, int(decayed > 0), sound[which][1]

    rows = [(seen.view.features, 0, number) for seen, number in sound]
    rows += progress(in_parallel(painted, range(_PAINTED)), _PAINTED, "Painting")
    data = Dataset.of_vectors(
        [SALEABLE, SPOILT], [(each, label, n) for each, label, n in rows if each is not None]
    )
    recipe = recipe_for(lesson, list(lesson.base.grades), data.vectors[: len(sound), 0])
    recipe = recipe.model_copy(update={"segmentation": measurer.segmentation, "features": None})
    features = catalogue.select(GATE_FEATURES, scaled=False)
    ready = Prepared(recipe, replace(data, left_out=list(missed)), features, measurer, gate=True)
    note = partial(_NOTE.format, views=len(sound), fruit=len({number for _, number in sound}))
    if kept := _fit_to_keep(lesson, data.vectors[: len(sound), 0]):
        forest = _KEPT_FOREST.format(base=lesson.base.name)
        return _keeping(kept, ready, lesson, note(forest=forest))
    return train_on(ready, lesson.seed, note(forest=_NEW_FOREST), progress, lesson.model)


def _fit_to_keep(lesson: Lesson, sound: Array) -> Model | None:
    """The base's forest, if it passes these sound views. A new one would know only painted rot."""
    try:
        model = Judge(lesson.base).model
    except InputError:  # it may be the very one that needs replacing
        return None
    if not model.metadata.gate or model.metadata.kind != lesson.model:
        return None
    saleable = model.probabilities(sound)[:, model.metadata.grades.index(SALEABLE)]
    doubted = saleable < max(lesson.base.min_confidence, 0.5)
    strange = [model.is_strange(view[None]) for view in sound]
    return model if np.mean(doubted | strange) <= FEW_MISJUDGED else None


def _keeping(model: Model, ready: Prepared, lesson: Lesson, note: str) -> Trained:
    """That forest, under the skin that was just taught."""
    metadata = model.metadata.model_copy(update={"skin": ready.measurer.taught})
    saleable = model.probabilities(ready.data.vectors[:, 0])[:, metadata.grades.index(SALEABLE)]
    chances = np.column_stack([saleable, 1 - saleable])
    evaluation = replace(
        evaluate(ready.data, chances, folds=0, clusters=True),
        calibration_error=expected_calibration_error(chances, ready.data.labels),
    )
    card = model_card(lesson.name, metadata, evaluation, lesson.seed, note)
    sealed = export.sealed(onnx.load(lesson.base.model_path), metadata)
    return Trained(ready.recipe, sealed, card, evaluation, note)


def _is_bare(shot: Shot) -> bool:
    return BARE_FOLDER in (part.strip().lower() for part in shot.name.split("/")[:-1])


def need_enough(count: int, having: str) -> None:
    if count < LEAST_PICTURES:
        raise InputError(
            f"Teaching needs pictures of at least {LEAST_PICTURES} sound fruit, and {having} "
            f"{count}. Some dozens are better."
        )
