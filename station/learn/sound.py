"""A recipe for a new fruit, light and carrier, from pictures of sound fruit alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from station.errors import InputError
from station.grading.model import SALEABLE, SPOILT
from station.images.folder import Folder, Shot
from station.learn import painting
from station.learn.dataset import Dataset, Progress, fruit_numbers, no_progress
from station.learn.examples import Example
from station.learn.skin import Pictures, spread, teach_skin
from station.learn.train import Lesson, Prepared, Trained, camera_for, recipe_for, train_on
from station.parallel import in_parallel
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.measure import Inspection, Measurer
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
    "Taught from {count} pictures of sound fruit. It has seen no real defect of this fruit: the "
    "spoilt ones below are those same pictures with decay painted on."
)


def train_sound(lesson: Lesson, progress: Progress = no_progress) -> Trained:
    folder = Folder(lesson.folder)
    bare = [shot for shot in folder.shots if _is_bare(shot)]
    sound = [shot for shot in folder.shots if not _is_bare(shot)]
    need_enough(len(sound), "it has")
    segmentation = lesson.base.segmentation.model_copy(update={"sound_skin": ()})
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
    return train_on(ready, lesson.seed, _NOTE.format(count=len(sound)), progress, lesson.model)


def _is_bare(shot: Shot) -> bool:
    return BARE_FOLDER in (part.strip().lower() for part in shot.name.split("/")[:-1])


def need_enough(count: int, having: str) -> None:
    if count < LEAST_PICTURES:
        raise InputError(
            f"Teaching needs pictures of at least {LEAST_PICTURES} sound fruit, and {having} "
            f"{count}. Some dozens are better."
        )
