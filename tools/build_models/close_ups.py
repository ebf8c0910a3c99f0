"""Endless close-ups of single fruit, turned, relit and painted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from station.learn import painting
from station.learn.painting import Canvas, paint_one
from station.parallel import in_parallel
from station.vision.compiled import Array, Bytes
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models import stand_ins
from tools.build_models.labels import UNKNOWN
from tools.build_models.lessons import NO_FRUIT, Deck, Lesson
from tools.build_models.lighting import retaken
from tools.build_models.photographs import Health

_LEAST_FRUIT_PX = 400  # in area
_PLAINLY_DECAYED = 0.03  # of the skin
_BROWN_BY_NATURE = "kiwi", "banana"


@dataclass(frozen=True, slots=True)
class CloseUp:
    lesson: Lesson
    rgb: Bytes
    outlined: Bytes
    """1 inside the outline, which is as rough as the station's can be."""
    kinds: Bytes
    spoilt: bool | None
    painted: bool


class CloseUps:
    def __init__(
        self, lessons: Sequence[Lesson], stand_in_count: int, seed: int, white_light: bool = False
    ) -> None:
        self.white_light, self._seed = white_light, seed
        self.rng = np.random.default_rng(seed)
        self._grounds = Deck(lessons)
        single = [one for lesson in lessons if (one := _largest_fruit(lesson))]
        self.photographed = Deck(single)
        self.rendered = list(in_parallel(stand_ins.rendered, self.rng.spawn(stand_in_count)))
        self._decayed = [one for one in single if _share(one, Kind.DECAY) > 5 * _PLAINLY_DECAYED]
        self._wounded = [one for one in single if one.checked and _share(one, Kind.DAMAGE)]

    def restart(self, stream: int) -> None:
        """From here on, deal what depends only on the seed and on `stream`."""
        self.rng.bit_generator.state = np.random.PCG64([self._seed, stream]).state

    def deal(self) -> Lesson:
        rng, chance = self.rng, self.rng.random()
        if chance < 0.025:
            return self.no_fruit()
        if chance < 0.07:
            return stand_ins.ball(rng)
        if chance < 0.23:
            return self.rendered[rng.integers(len(self.rendered))]
        return self.photographed.deal(rng)

    def no_fruit(self) -> Lesson:
        return stand_ins.no_fruit(self._grounds.deal(self.rng), self.rng)

    def of(self, lesson: Lesson, side_px: int, fill: float, paint_chance: float = 0.5) -> CloseUp:
        """The fruit's box, stretched to about `fill` of a square picture."""
        rng = self.rng
        rgb, outlined, kinds = _framed(lesson, side_px, fill, rng)
        canvas, spoilt = Canvas(rgb, outlined, kinds, rng), is_spoilt(lesson)
        painted = spoilt is False and rng.random() < paint_chance
        if painted:
            spoilt = self._paint(canvas, lesson)
        for brush, chance in (
            (painting.mottle, 0.12 if lesson.species else 0.6),
            (painting.glare, 0.2),
            (painting.shade, 0.25),
            (painting.sticker, 0.02),
            (painting.leaf, 0.05 * (spoilt is False and not painted)),
        ):
            if lesson.species != NO_FRUIT and rng.random() < chance:
                brush(canvas)
        return self._taken(lesson, canvas, spoilt, painted)

    def browned(self, lesson: Lesson, side_px: int, fill: float) -> CloseUp:
        rgb, outlined, kinds = _framed(lesson, side_px, fill, self.rng)
        painting.browning(canvas := Canvas(rgb, outlined, kinds, self.rng))
        return self._taken(lesson, canvas, spoilt=True, painted=True)

    def _taken(self, lesson: Lesson, canvas: Canvas, spoilt: bool | None, painted: bool) -> CloseUp:
        picture = retaken(canvas.picture, self.rng, self.white_light)
        return CloseUp(lesson, picture, canvas.fruit, canvas.kinds, spoilt, painted)

    def _paint(self, canvas: Canvas, lesson: Lesson) -> bool | None:
        """Whether the fruit is now spoilt. None if too little decay shows to say."""
        chance = self.rng.random()
        if chance < 0.11 and lesson.species == "apple" and self._wounded:
            self._graft_wound(canvas)
            return False
        if chance < 0.57 or lesson.species in _BROWN_BY_NATURE:
            for _ in range(self.rng.choice([1, 1, 2, 3])):
                paint_one(canvas, painting.MARKS)
            return False
        if chance < (0.68 if lesson.species == "apple" else 0.6):
            painting.browning(canvas)
        elif chance < 0.76 and self._decayed:
            self._graft(canvas)
        else:
            paint_one(canvas, painting.DECAY)
        return bool((canvas.kinds == Kind.DECAY).sum() > 0.005 * canvas.fruit.sum()) or None

    def _graft(self, canvas: Canvas) -> None:
        """Real decay on a sound fruit, so that a set's light cannot give its health away."""
        donor = self._decayed[self.rng.integers(len(self._decayed))]
        rgb, outlined, kinds = _framed(donor, len(canvas.fruit), 1, self.rng)
        decayed = cv2.blur(((kinds == Kind.DECAY) * outlined).astype(np.float32), (5, 5))
        size = canvas.between(0.25, 0.9)
        cover = canvas.cover(canvas.blob(size, 0.1), size, 0.15) * decayed
        canvas.lay(rgb * canvas.light.clip(0, 1) ** 0.7, cover, Kind.DECAY)

    def _graft_wound(self, canvas: Canvas) -> None:
        """A real wound, as the change that it makes to the skin around it."""
        donor = self._wounded[self.rng.integers(len(self._wounded))]
        rgb, outlined, kinds = _framed(donor, len(canvas.fruit), self.rng.uniform(0.7, 1), self.rng)
        wound = ((kinds == Kind.DAMAGE) * outlined * canvas.fruit).astype(np.float32)
        cover = cv2.blur(wound, (5, 5))
        around = (cv2.blur(wound, (13, 13)) > 0) * (cover == 0) * outlined * canvas.fruit
        if around.any() and wound.any():
            own, theirs = (np.array(cv2.mean(each, around)[:3]) for each in (canvas.rgb, rgb))
            paint = rgb * ((own + 15) / (theirs + 15)).astype(np.float32)
            canvas.lay(paint, np.minimum(1.3 * cover, 1), Kind.DAMAGE)


def is_spoilt(lesson: Lesson) -> bool | None:
    if lesson.species == NO_FRUIT:
        return None
    if lesson.health != Health.UNKNOWN:
        return lesson.health == Health.BAD
    decayed = _share(lesson, Kind.DECAY)
    return decayed > _PLAINLY_DECAYED or (None if decayed else False)


def _share(lesson: Lesson, kind: Kind) -> float:
    return float(np.mean(lesson.kinds[::3, ::3][lesson.fruit[::3, ::3] > 0] == kind))


def _largest_fruit(lesson: Lesson) -> Lesson | None:
    contours, _ = cv2.findContours(lesson.fruit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < _LEAST_FRUIT_PX:
        return None
    fruit = cv2.fillPoly(np.zeros_like(lesson.fruit), [largest], (1,))
    kinds = lesson.kinds.copy()
    marked = (kinds >= FIRST_DEFECT) & (kinds != UNKNOWN)
    if lesson.health == Health.BAD and not lesson.checked and marked[fruit > 0].mean() < 0.02:
        kinds[kinds == Kind.SOUND] = UNKNOWN  # the teacher has missed what is wrong with it
    return replace(lesson, fruit=np.asarray(fruit, np.uint8), kinds=kinds)


def _framed(
    lesson: Lesson, side_px: int, fill: float, rng: np.random.Generator
) -> tuple[Bytes, Bytes, Bytes]:
    contours, _ = cv2.findContours(lesson.fruit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(contours, key=len)
    outline = (cv2.convexHull(outline) if rng.random() < 0.5 else outline)[:, 0]
    middle = outline.mean(axis=0)
    outline = middle + (outline - middle) * rng.uniform(0.97, 1.035, 2)
    outline = outline.clip(0, np.array(lesson.fruit.shape[::-1]) - 1)
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[0] *= rng.choice([-1, 1])
    turned = outline @ turn.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    scale = side_px * fill * rng.uniform(0.96, 1.02, 2) / (high - low)
    shift = (side_px - 1) / 2 - scale * (low + high) / 2
    matrix = np.column_stack([turn * scale[:, None], shift])

    def warped(picture: Array, method: int) -> Bytes:
        size, border = (side_px, side_px), cv2.BORDER_REPLICATE
        return np.asarray(cv2.warpAffine(picture, matrix, size, None, method, border), np.uint8)

    corners = np.round(turned * scale + shift).astype(np.int32)
    outlined = np.asarray(
        cv2.fillPoly(np.zeros((side_px, side_px), np.uint8), [corners], (1,)), np.uint8
    )
    rgb = cv2.blur(lesson.rgb, (2, 2), anchor=(0, 0)) if scale.max() < 0.5 else lesson.rgb
    kinds = warped(lesson.kinds, cv2.INTER_NEAREST)
    kinds[outlined == 0] = UNKNOWN
    return warped(rgb, cv2.INTER_LINEAR), outlined, kinds
