"""What is known of the pixels of some photographs.

`labels.csv` is model-labelled: a vision model looked at each picture and outlined its fruit,
ends and defects. The masks of `rot` and the boxes of `damaged-apples` are their authors'.
"""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from station.images.pictures import read_picture
from station.vision.compiled import Array, Bytes
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models.photographs import ROT
from tools.build_models.scenes import Scene

UNKNOWN = 255
_FILE = Path(__file__).with_name("labels.csv")
# A later shape is drawn over an earlier one.
_KIND_OF_SHAPE = {
    "unsure": UNKNOWN,
    "blemish": Kind.BLEMISH,
    "decay": Kind.DECAY,
    "end": Kind.END,
    "stalk": Kind.END,
    "damage": Kind.DAMAGE,
    "other": Kind.OTHER,
}

type Shapes = list[tuple[str, Array]]
"""Each is a name and a polygon, in shares of the photograph's width and height."""


@dataclass(frozen=True, slots=True)
class Known:
    """Each is of the scene's size, or None."""

    fruit: Bytes | None
    kinds: Bytes | None
    """A `Kind`, or UNKNOWN."""


def model_labels() -> dict[str, Shapes]:
    """By photograph. A row holds a polygon, as x and y in percent."""
    labels: dict[str, Shapes] = defaultdict(list)
    with _FILE.open(newline="", encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            numbers = np.array(row["points"].split(), float).reshape(-1, 2)
            labels[row["file"]].append((row["kind"], numbers / 100))
    return dict(labels)


def wound_boxes(data: Path) -> dict[str, list[Array]]:
    """By photograph, the [left, top, right, bottom] of each wound."""
    boxes = defaultdict(list)
    with (data / "damaged-apples/boxes.csv").open(newline="", encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            if row["kind"] != "stem":
                sides = [row[side] for side in ("left", "top", "right", "bottom")]
                boxes[f"damaged-apples/{row['file']}"].append(np.array(sides, int))
    return dict(boxes)


def rot_masks(data: Path, name: str) -> tuple[Array, Array]:
    """Where the fruit is, and where the rot is, in a photograph of `rot/images`."""
    mask = read_picture(data / name.replace("/images/", "/masks/")).pixels > 127
    return mask.max(axis=2), mask[..., 0]


def known_of(scene: Scene, shapes: Shapes, boxes: list[Array], data: Path) -> Known:
    fruit, kinds = scene.thresholded, None
    if shapes:
        fruit, kinds = _drawn(scene, shapes)
    if kinds is not None and scene.photo.name.startswith("damaged-apples"):
        _add_wounds(scene, boxes, kinds)
    if scene.photo.set.source == ROT:
        size = scene.rgb.shape[1::-1]
        masks = rot_masks(data, scene.photo.name)
        fruit, rot = (
            np.asarray(cv2.resize(mask.astype(np.uint8), size), np.uint8) for mask in masks
        )
        ends = kinds == Kind.END if kinds is not None else np.zeros(rot.shape, bool)
        kinds = np.select([rot > 0, ends], [Kind.DECAY, Kind.END], Kind.SOUND).astype(np.uint8)
    if scene.photo.species is None:
        fruit = np.zeros(scene.rgb.shape[:2], np.uint8)
    if kinds is not None and fruit is not None:
        kinds[fruit == 0] = Kind.OTHER
    return Known(fruit, kinds)


def _drawn(scene: Scene, shapes: Shapes) -> tuple[Bytes | None, Bytes]:
    def mask_of(wanted: str) -> Bytes:
        mask = np.zeros(scene.rgb.shape[:2], np.uint8)
        for name, polygon in shapes:
            if name == wanted:
                mask |= scene.mask_of(polygon * scene.photo_px)
        return mask

    kinds = np.full(scene.rgb.shape[:2], Kind.SOUND, np.uint8)
    for name, kind in _KIND_OF_SHAPE.items():
        kinds[mask_of(name) > 0] = kind
    outlined = mask_of("fruit")
    return (
        scene.thresholded if scene.thresholded is not None or not outlined.any() else outlined,
        kinds,
    )


def _add_wounds(scene: Scene, boxes: list[Array], kinds: Bytes) -> None:
    """The middle of a box is a wound and its corners may be. Marks outside any box are unsure."""
    unboxed = kinds >= FIRST_DEFECT
    for box in boxes:
        left, top, right, bottom = (
            scene.place(box.reshape(2, 2)).ravel().round().astype(int).clip(0)
        )
        inside = kinds[top : bottom + 1, left : right + 1]
        marked = (inside >= FIRST_DEFECT) & (inside != UNKNOWN)
        if marked.mean() < 0.15:
            ys, xs = np.ogrid[-1 : 1 : len(inside) * 1j, -1 : 1 : inside.shape[1] * 1j]
            marked = np.hypot(xs, ys) < 0.7
        inside[:] = np.where(marked, Kind.DAMAGE, UNKNOWN)
        unboxed[top : bottom + 1, left : right + 1] = False
    kinds[unboxed] = UNKNOWN
