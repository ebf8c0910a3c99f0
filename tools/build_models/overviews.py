"""Endless overviews for the finder: real scenes, and real fruit laid on other carriers."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from station.learn import painting
from station.vision.compiled import Array, Bytes
from tools.build_models.close_ups import CloseUps
from tools.build_models.lessons import NO_FRUIT, Deck, Lesson
from tools.build_models.lighting import retaken

SIDE_PX = 96
_SIZE = SIDE_PX, SIDE_PX
_LANES_CHANCE = 0.45


class Overviews:
    def __init__(self, lessons: Sequence[Lesson], close_ups: CloseUps) -> None:
        self._scenes, self._close_ups, self._rng = Deck(lessons), close_ups, close_ups.rng
        self._bare = [lesson for lesson in lessons if not lesson.fruit.any()]

    def deal(self) -> tuple[Bytes, Array]:
        """A picture, and the share of each pixel that is fruit."""
        rng, chance = self._rng, self._rng.random()
        if chance < 0.45:
            rgb, fruit = self._zoomed(self._scenes.deal(rng))
            added = int(rng.random() < 0.1)
        else:
            real = chance < 0.6 and self._bare
            bare = self._bare[rng.integers(len(self._bare))] if real else None
            rgb = self._zoomed(bare)[0] if bare else self._carrier()
            fruit, added = np.zeros(_SIZE, np.float32), int(rng.choice([0, 1, 1, 1, 1, 1, 2, 3]))
            if rng.random() < _LANES_CHANCE:
                self._lay_lanes(rgb, fruit)
                added = 0
        for _ in range(added):
            middle = SIDE_PX / 2 + rng.normal(0, 0.18 * SIDE_PX, 2)
            self._lay_fruit(rgb, fruit, middle, SIDE_PX * rng.uniform(0.12, 0.95), self._shadow())
        return retaken(rgb.clip(0, 255), rng), fruit

    def _zoomed(self, lesson: Lesson) -> tuple[Array, Array]:
        rng, (height, width) = self._rng, lesson.fruit.shape
        scale = SIDE_PX / np.sqrt(height * width) * np.exp(rng.uniform(-0.4, 0.3))
        size = np.round(scale * rng.uniform(0.88, 1.12, 2) * (width, height)).astype(int).tolist()
        angle = 90 * rng.integers(4) + rng.uniform(-45, 45) * (rng.random() < 0.3)
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, 1)
        matrix[:, 2] += (SIDE_PX - np.array(size)) / 2 + rng.normal(0, 0.08 * SIDE_PX, 2)
        edge = np.concatenate([lesson.rgb[0], lesson.rgb[-1]])[::8]
        beyond = np.median(edge, axis=0).tolist() if rng.random() < 0.7 else (0, 0, 0)
        rgb, fruit = (
            cv2.warpAffine(
                cv2.resize(each, size, interpolation=cv2.INTER_AREA),
                matrix,
                _SIZE,
                borderValue=border,
            )
            for each, border in ((lesson.rgb, beyond), (lesson.fruit * np.uint8(255), (0,)))
        )
        return rgb.astype(np.float32), fruit / np.float32(255)

    def _colour(self) -> Array:
        rng = self._rng
        if rng.random() < 0.35:
            return np.asarray(rng.uniform(0, 230, 3) * (0.8, 0.9, 1.1), np.float32)
        level = rng.choice([rng.uniform(3, 30), rng.uniform(30, 255), rng.uniform(210, 270)])
        return np.asarray(level * rng.uniform(0.92, 1.08, 3), np.float32)

    def _carrier(self) -> Array:
        """A belt of any colour, perhaps with rollers, slats, cups or plates."""
        rng = self._rng
        rgb = np.full((*_SIZE, 3), self._colour(), np.float32)
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            colour, (x, y), chance = (
                self._colour(),
                rng.integers(0, SIDE_PX, 2).tolist(),
                rng.random(),
            )
            if chance < 0.3:
                across = np.indices(_SIZE)[rng.integers(2)] / rng.uniform(2, 9) + x
                rollers = np.abs(np.sin(across))[..., None] ** rng.uniform(0.3, 6)
                rgb += (colour - rgb) * rollers
            elif chance < 0.7:
                cv2.rectangle(rgb, (x, y), rng.integers(-40, 140, 2).tolist(), colour.tolist(), -1)
            else:
                pale = (0.7 * colour.mean() + 0.3 * colour).tolist()
                cv2.circle(
                    rgb, (x, y), int(rng.integers(8, 55)), pale, int(rng.choice([-1, -1, 3]))
                )
        for cells, most in ((2, 0.15), (int(rng.integers(5, 96)), 0.12 * rng.random())):
            grain = cv2.resize(rng.standard_normal((cells, cells), np.float32), _SIZE)
            rgb *= (1 + rng.uniform(0, most) * grain)[..., None]
        return rgb

    def _shadow(self) -> float:
        return max(self._rng.uniform(-0.25, 0.75), 0)

    def _lay_lanes(self, rgb: Array, fruit: Array) -> None:
        """Rows of fruit of the size at which a roller line looks for them."""
        rng, shadow = self._rng, self._shadow()
        width_px, filled = rng.uniform(22, 46), rng.uniform(0.4, 1)
        pitches = width_px * rng.uniform(1.02, 1.7, 2)
        xs, ys = (np.arange(-rng.random() * pitch, SIDE_PX + pitch / 2, pitch) for pitch in pitches)
        for middle in itertools.product(xs, ys):
            if rng.random() < filled:
                place = middle + rng.normal(0, 0.03 * width_px, 2)
                self._lay_fruit(rgb, fruit, place, width_px * rng.uniform(0.7, 1.02), shadow)

    def _lay_fruit(
        self, rgb: Array, fruit: Array, middle: Array, width_px: float, shade: float
    ) -> None:
        rng = self._rng
        lesson = self._close_ups.deal()
        while lesson.species == NO_FRUIT:
            lesson = self._close_ups.deal()
        left, top, width, height = cv2.boundingRect(lesson.fruit)
        box = np.s_[top : top + height, left : left + width]
        scale = width_px / max(width, height)
        size = max(round(width * scale), 4), max(round(height * scale), 4)
        skin, cover = (
            cv2.resize(each[box], size, interpolation=cv2.INTER_AREA)
            for each in (lesson.rgb, lesson.fruit * np.uint8(255))
        )
        inside = (cover > 0).view(np.uint8)
        if rng.random() < 0.3 and min(size) > 20:
            canvas = painting.Canvas(skin, inside, inside, rng)
            painting.paint_one(canvas, (painting.mould, painting.rot, painting.browning))
            skin = canvas.picture
        matrix: Array = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(0, 360), 1)
        matrix[:, 2] += middle - np.array(size) / 2
        moved: Array = cv2.warpAffine(skin, matrix, _SIZE, borderMode=cv2.BORDER_REPLICATE)
        laid: Array = cv2.warpAffine(cover, matrix, _SIZE) / np.float32(255)
        matrix[:, 2] += rng.normal(0, 0.1 * max(size), 2)
        blur = (int(rng.integers(1, 3 + max(size) // 4)),) * 2
        shadow: Array = cv2.blur(cv2.warpAffine(cover, matrix, _SIZE), blur) / 255
        rgb *= (1 - shade * shadow)[..., None]
        rgb += (moved * rng.uniform(0.45, 1.15) - rgb) * laid[..., None]
        np.maximum(fruit, laid, out=fruit)
