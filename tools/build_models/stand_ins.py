"""Lessons that need no photograph: rendered fruit, plain balls, and things that are no fruit."""

import cv2
import numpy as np

from station.sim.fruit import NOT_DECAY, SPECIES, another_side, grow
from station.sim.orchard import Sides
from station.sim.peel import COLUMNS, ROWS, peel_of
from station.sim.render import BELTS, Scene, render, truth
from station.sim.skin import LIGHT_AT_RIM
from station.vision.compiled import Bytes
from station.vision.skin.kinds import Kind
from tools.build_models.lessons import NO_FRUIT, Lesson
from tools.build_models.photographs import Health

RENDERED = "rendered"
_SIDE_PX, _FRUIT_PX = 200, 160
_DECAY = "rot", "rot", "mould"
_SPOTS = NOT_DECAY, NOT_DECAY, NOT_DECAY, _DECAY, _DECAY
_BALL_COLOURS = (
    *((190, 185, 60), (150, 180, 55), (215, 180, 60)),
    *((160, 35, 30), (200, 70, 45), (235, 125, 20)),
)


def rendered(rng: np.random.Generator) -> Lesson:
    """On a belt, or as often on rollers."""
    species = str(rng.choice([*SPECIES, "apple", "apple"]))
    kinds_of_spot = _SPOTS[rng.integers(len(_SPOTS))]
    least_pct = 0.8 if kinds_of_spot is _DECAY else 0.2
    defect_pct = float(np.exp(rng.uniform(np.log(least_pct), np.log(35)))) * (rng.random() < 0.75)
    fruit = grow(species, defect_pct, rng, kinds_of_spot)
    if rng.random() < 0.5:
        rgb, kinds = _rolled((fruit, another_side(fruit, defect_pct, rng, kinds_of_spot)), rng)
    else:
        scale, belt = fruit.diameter_mm / _FRUIT_PX, str(rng.choice(list(BELTS)))
        scene = Scene(_SIDE_PX, _SIDE_PX, scale, belt)
        rgb, kinds = render(scene, fruit), truth(scene, fruit)
    health = Health.BAD if (kinds == Kind.DECAY).any() else Health.SOUND
    inside = (kinds != Kind.OTHER).view(np.uint8)
    return Lesson(RENDERED, rgb, inside, kinds, species, health, None, True)


def _rolled(sides: Sides, rng: np.random.Generator) -> tuple[Bytes, Bytes]:
    """Its marks and ends may lie edge on, and a camera over several lanes sees it coarsely."""
    peel, (y, x) = peel_of(sides), _from_middle(sides[0].aspect)
    facing, inside = np.sqrt(np.maximum(1 - x * x - y * y, 0)), (x * x + y * y < 1).view(np.uint8)
    column = (np.arctan2(x, facing) / (2 * np.pi) + rng.random()) % 1 * COLUMNS - 0.5
    where = (
        column.astype(np.float32),
        ((y.clip(-0.99, 0.99) + 1) / 2 * ROWS - 0.5).astype(np.float32),
    )
    skin = cv2.remap(peel.rgb, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    kinds = cv2.remap(peel.labels, *where, cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)
    glint = (
        255 * sides[0].gloss * np.exp(-((x + 0.15) ** 2 + (y + 0.2) ** 2) / rng.uniform(0.03, 0.1))
    )
    lit = skin * (LIGHT_AT_RIM + (1 - LIGHT_AT_RIM) * facing)[..., None] + glint[..., None]
    coarse = (round(_SIDE_PX * rng.uniform(0.35, 0.7)),) * 2
    rgb = cv2.resize(_on_a_belt(lit, inside, rng), coarse, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(rgb, inside.shape), np.uint8), np.asarray(kinds * inside, np.uint8)


def ball(rng: np.random.Generator) -> Lesson:
    """Smooth skin of a fruit's colour is sound, though nothing tells what fruit it is."""
    distance = _distance(rng.uniform(0.85, 1))
    rim = rng.uniform(0.2, 0.8)
    light = rim + (1 - rim) * np.sqrt(np.clip(1 - distance**2, 0, 1))
    colour = np.array(_BALL_COLOURS[rng.integers(len(_BALL_COLOURS))]) * rng.uniform(0.9, 1.1, 3)
    inside = (distance < 1).view(np.uint8)
    rgb = _on_a_belt(light[..., None] * colour, inside, rng)
    return Lesson(
        RENDERED, rgb, inside, inside * np.uint8(Kind.SOUND), None, Health.SOUND, None, True
    )


def no_fruit(lesson: Lesson, rng: np.random.Generator) -> Lesson:
    """A flat disc, or a round piece of whatever lay around the fruit of `lesson`."""
    inside = (_distance(rng.uniform(0.5, 1)) < 1).view(np.uint8)
    clear = cv2.distanceTransform(np.pad(lesson.fruit ^ 1, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    roomy = np.argwhere(clear > max(0.7 * clear.max(), 12))
    if len(roomy) and rng.random() < 0.75:
        y, x = roomy[rng.integers(len(roomy))]
        reach = int(clear[y, x]) - 1
        rgb = cv2.resize(lesson.rgb[y - reach : y + reach, x - reach : x + reach], inside.shape)
    else:
        colours = [*_BALL_COLOURS, rng.uniform(0, 255, 3)]
        colour = np.array(colours[rng.integers(len(colours))]) * rng.uniform(0.8, 1.1, 3)
        rgb = _on_a_belt(np.full((*inside.shape, 3), colour), inside, rng)
    kinds = np.full_like(inside, Kind.OTHER)
    return Lesson(
        RENDERED, np.asarray(rgb, np.uint8), inside, kinds, NO_FRUIT, Health.UNKNOWN, None, True
    )


def _distance(aspect: float) -> np.ndarray:
    """From the middle, where 1 is the edge of an ellipse."""
    return np.asarray(np.hypot(*_from_middle(aspect)))


def _from_middle(aspect: float) -> tuple[np.ndarray, np.ndarray]:
    ys, xs = (np.indices((_SIDE_PX, _SIDE_PX)) - _SIDE_PX / 2) / (_FRUIT_PX / 2)
    return ys / aspect, xs


def _on_a_belt(rgb: np.ndarray, inside: Bytes, rng: np.random.Generator) -> Bytes:
    belt = list(BELTS.values())[rng.integers(len(BELTS))]
    return np.asarray(np.where(inside[..., None], rgb, belt).clip(0, 255), np.uint8)
