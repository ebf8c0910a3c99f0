"""Teach a recipe what its own sound skin looks like, from its best fruit or from masks."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from station.config.recipe import Segmentation, SkinColour
from station.errors import InputError
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.learn.dataset import Labelled
from station.parallel import in_parallel
from station.vision.compiled import Array, Bytes
from station.vision.drawing import DEFECT, SOUND
from station.vision.finding.crop import Crop
from station.vision.skin.defects import Tolerances, find_defects

_MOST_PICTURES = 200
_SECTORS = 32
_RARE = 2e-4  # of the sound skin: a hue with less is a slip of the outline, not the fruit's
_PALEST = 0.005  # of a hue's sound skin, which may be paler than the limit
_HEADROOM = 0.8
_DARK_PCTS = (10, 15, 20, 25, 32, 40, 50)
_PALE_PCTS = (30, 45, 60, 75, 100)


@dataclass(frozen=True, slots=True)
class _Example:
    crop: Crop
    labels: Bytes
    """As `replay --masks` writes them, in the crop's pixels."""
    drawn: bool


def teach_skin(
    source: Labelled, camera: FolderCamera, base: Segmentation, masks: Path | None
) -> Segmentation:
    """`base` with the colours of the best grade's skin, and the contrasts that best fit `masks`."""
    drawn = [shot for shot in source.shots if masks and _mask_path(masks, shot).is_file()]
    if masks and not drawn:
        example = _mask_path(masks, source.shots[0])
        raise InputError(f"{masks} has no mask of these images. Name them like {example}.")
    best = [shot for shot, label in zip(source.shots, source.labels, strict=True) if label == 0]
    shots = dict.fromkeys([*_spread(drawn), *_spread(best)])
    found = in_parallel(lambda shot: _example(shot, camera, masks), shots)
    examples = [example for example in found if example]
    if not examples:
        raise InputError(f"No fruit was found in the pictures of {source.grades[0]}.")
    taught = base.model_copy(update={"sound_skin": tuple(_colours(examples))})
    marked = [example for example in examples if example.drawn]
    if not marked:
        return taught
    trials = [
        taught.model_copy(
            update={"dark_contrast_pct": float(dark), "pale_contrast_pct": float(pale)}
        )
        for dark, pale in itertools.product(_DARK_PCTS, _PALE_PCTS)
    ]
    # The base's own contrasts come first, so that they stay unless others fit better.
    return max([taught, *trials], key=lambda trial: sum(_overlap(e, trial) for e in marked))


def _spread(shots: list[Shot]) -> list[Shot]:
    return shots[:: -(-len(shots) // _MOST_PICTURES) or 1]


def _mask_path(masks: Path, shot: Shot) -> Path:
    return masks / PurePosixPath(shot.name).with_suffix(".png")


def _example(shot: Shot, camera: FolderCamera, masks: Path | None) -> _Example | None:
    inspection, picture = camera.inspect(shot)
    crop = inspection.crop
    if crop is None or picture is None:
        return None
    if masks is None or not (path := _mask_path(masks, shot)).is_file():
        return _Example(crop, crop.skin * np.uint8(SOUND), drawn=False)
    with Image.open(path) as image:  # Pillow leaves a palette's indices as they are
        labels = np.asarray(image)
    if labels.shape != (picture.frame.height_px, picture.frame.width_px) or labels.max() > DEFECT:
        raise InputError(
            f"{path} is not a mask of its image. It must be the same size, with one channel: "
            "0 for the background, 1 for sound skin and 2 for a defect."
        )
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    shrunk = cv2.warpAffine(
        labels.astype(np.uint8), crop.grid.affine(), crop.skin.shape[::-1], flags=flags
    )
    return _Example(crop, np.asarray(shrunk * crop.skin, np.uint8), drawn=True)


def _colours(examples: list[_Example]) -> Iterator[SkinColour]:
    sound, defective = (_counts(examples, label) for label in (SOUND, DEFECT))
    # Each hue lends to its neighbours, since the next lot will differ a little.
    sound = np.where(sound.sum(axis=1, keepdims=True) > _RARE * sound.sum(), sound, 0)
    sound = sound + 0.1 * (np.roll(sound, 1, axis=0) + np.roll(sound, -1, axis=0))
    for sector in np.flatnonzero(sound.sum(axis=1)):
        below, caught = sound[sector].cumsum(), defective[sector].cumsum()
        least = _HEADROOM * np.searchsorted(below, _PALEST * below[-1])
        if (caught - below).max() > 0:  # the masks show a limit that catches more than it costs
            least = max(least, (caught - below).argmax() + 1)
        hues = float(sector * 360 / _SECTORS), float((sector + 1) * 360 / _SECTORS)
        yield SkinColour(hue_deg=hues, min_saturation=round(min(float(least) / 255, 1), 2))


def _counts(examples: list[_Example], label: int) -> Array:
    """(hue sector, saturation) counts of the pixels with this label."""
    counts = np.zeros((_SECTORS, 256))
    for example in examples:
        hue, saturation, _ = example.crop.hsi[:, example.labels == label]
        np.add.at(counts, (hue // (256 // _SECTORS), saturation), 1)
    return counts


def _overlap(example: _Example, settings: Segmentation) -> float:
    mask = find_defects(example.crop, Tolerances.of(settings)).mask
    found = (mask & example.crop.skin).astype(bool)
    true = example.labels == DEFECT
    slack = 0.002 * example.crop.area  # so that a speck on a sound fruit is not a total failure
    return float(((found & true).sum() + slack) / ((found | true).sum() + slack))
