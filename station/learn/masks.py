"""Label images that the user drew, and the kinds of defect that they name."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from station.errors import InputError
from station.images.folder import Shot
from station.images.groups import read_table
from station.images.labels import grades_of
from station.learn.examples import Example, values_in
from station.vision.drawing import BACKGROUND, DEFECT, SOUND
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.skin.kinds import DEFECT_NAMES, FIRST_DEFECT, Kind

KINDS_FILE = "kinds.csv"
MAX_OWN_KINDS = 12
_MAX_NAME = 60


@dataclass(frozen=True)
class Masks:
    folder: Path
    named: dict[int, str]
    """The kind that each value above DEFECT stands for."""

    @classmethod
    def read(cls, folder: Path) -> Masks:
        path, named = folder / KINDS_FILE, dict[int, str]()
        for line, (value, kind) in read_table(path, ("value", "kind")) if path.exists() else ():
            if (
                not (value.isdecimal() and len(value) <= 3 and DEFECT < int(value) < 256)
                or int(value) in named
            ):
                raise InputError(
                    f"{path}:{line}: give each kind a value of its own, from 3 to 255."
                )
            if len(kind) > _MAX_NAME:
                raise InputError(f"{path}:{line}: the kind's name is over {_MAX_NAME} letters.")
            named[int(value)] = kind
        spelt = grades_of(named.values(), DEFECT_NAMES)
        masks = cls(folder, {value: spelt[kind] for value, kind in named.items()})
        if len(masks.own_kinds) > MAX_OWN_KINDS:
            raise InputError(f"{path} names more than {MAX_OWN_KINDS} new kinds. Merge some.")
        return masks

    @property
    def own_kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(k for k in self.named.values() if k not in DEFECT_NAMES))

    def path(self, shot: Shot) -> Path:
        return self.folder / PurePosixPath(shot.name).with_suffix(".png")

    def example(self, shot: Shot, inspection: Inspection, frame: Frame) -> Example:
        assert inspection.skin
        crop, sound = inspection.skin.crop, Example.sound(inspection)
        size, flags = crop.fruit.shape[::-1], cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        labels = cv2.warpAffine(self._labels(shot, frame), crop.grid.affine(), size, flags=flags)
        kinds = np.where(labels == BACKGROUND, Kind.OTHER, sound.kinds)
        # A defect that is given no kind is of the one that the network finds likeliest.
        if (unnamed := (labels == DEFECT) & (crop.fruit > 0)).any():
            chances = inspection.skin.chances[FIRST_DEFECT : len(Kind)]
            votes = [cv2.resize(plane, size)[unnamed].sum() for plane in chances]
            kinds[unnamed] = FIRST_DEFECT + np.argmax(votes)
        for value, name in self.named.items():
            kinds[labels == value] = FIRST_DEFECT + (*DEFECT_NAMES, *self.own_kinds).index(name)
        return replace(sound, kinds=kinds.astype(np.uint8))

    def _labels(self, shot: Shot, frame: Frame) -> np.ndarray:
        try:
            with Image.open(path := self.path(shot)) as image:
                labels = np.asarray(image)  # Pillow leaves a palette's indices as they are
        except OSError:
            raise InputError(f"{path} is damaged, or is not an image. Save it again.") from None
        if labels.shape != (frame.height_px, frame.width_px):
            raise InputError(
                f"{path} is not a mask of its image. It must be the same size, with one channel."
            )
        if unknown := set(values_in(labels)) - {BACKGROUND, SOUND, DEFECT, *self.named}:
            raise InputError(
                f"{path} has the value {min(unknown)}. Use 0 for the background, 1 for sound skin "
                f"and 2 for a defect, or name its kind in {self.folder / KINDS_FILE}."
            )
        return labels.astype(np.uint8)
