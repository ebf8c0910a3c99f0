"""Crops of the user's own fruit with each pixel's kind known, and endless variants of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from station.learn import painting
from station.learn.painting import Brush, Canvas
from station.vision.compiled import Array, Bytes, Floats
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.skin.kinds import Kind
from station.vision.skin.network import Gains, Reading, read_skin

_SURE = 0.5  # the network's chance of an end, or of something that is not fruit
_MOST_EXCUSED = 0.2  # of a sound fruit: any more is skin that the network does not know
_EXPOSURES = 0.8, 1.2
_GLARE_CHANCE = 0.15


@dataclass(frozen=True, slots=True)
class Example:
    rgb: Bytes
    """(height, width, 3)."""
    fruit: Bytes
    kinds: Bytes
    outline: Floats
    """In this picture's own frame coordinates."""

    @classmethod
    def sound(cls, inspection: Inspection) -> Example:
        """All of it is sound skin, except what the network takes for its ends or a sticker."""
        skin, outline = inspection.skin, inspection.outline
        assert skin and outline is not None
        crop = skin.crop
        kinds = np.full_like(crop.fruit, Kind.SOUND)
        for kind in (Kind.END, Kind.OTHER):
            excused = (cv2.resize(skin.chances[kind], kinds.shape[::-1]) > _SURE) & (crop.fruit > 0)
            if excused.sum() < _MOST_EXCUSED * crop.area:
                kinds[excused] = kind
        rgb = np.ascontiguousarray(crop.unfiltered.transpose(1, 2, 0))
        return cls(rgb, crop.fruit, kinds, crop.grid.from_frame(outline) + np.float32(0.5))

    @property
    def frame(self) -> Frame:
        return Frame.of(self.rgb, "RGB8")

    def read(self, network: Path, white_balance: Gains) -> Reading:
        planes = np.ascontiguousarray(self.rgb.transpose(2, 0, 1))
        return read_skin(planes, self.fruit, network, white_balance)

    def variant(
        self, rng: np.random.Generator, white_balance: Gains, brushes: tuple[Brush, ...] = ()
    ) -> Example:
        """Lying another way in other light, and painted with one of `brushes` if there are any."""
        turned = self._turned(rng)
        # NumPy is several times faster along a whole row than along a pixel's three colours.
        gains = np.tile(np.array(white_balance, np.float32), (turned.rgb.shape[1], 1))
        # The brushes' colours are for white light.
        canvas = Canvas(turned.rgb * gains, turned.fruit, turned.kinds, rng)
        if brushes:
            painting.paint_one(canvas, brushes)
        if rng.random() < _GLARE_CHANCE:
            painting.glare(canvas)
        canvas.rgb *= rng.uniform(*_EXPOSURES) / gains
        return replace(turned, rgb=canvas.picture, kinds=canvas.kinds)

    def _turned(self, rng: np.random.Generator) -> Example:
        pictures: list[Array] = [self.rgb, self.fruit, self.kinds]
        outline = self.outline.copy()
        for axis in _some_axes(rng):
            outline[:, 1 - axis] = self.fruit.shape[axis] - outline[:, 1 - axis]
            pictures = [cv2.flip(picture, axis) for picture in pictures]
        if rng.integers(2):
            pictures, outline = [cv2.transpose(picture) for picture in pictures], outline[:, ::-1]
        return Example(*map(np.ascontiguousarray, (*pictures, outline)))


def values_in(labels: Array) -> list[int]:
    """As `np.unique`, which takes ten times as long over bytes."""
    if labels.dtype != np.uint8:
        return list(np.unique(labels).tolist())
    return np.flatnonzero(cv2.calcHist([labels], [0], None, [256], [0, 256])).tolist()


def _some_axes(rng: np.random.Generator) -> Iterator[int]:
    return (axis for axis in (0, 1) if rng.integers(2))
