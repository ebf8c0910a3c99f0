"""Defects, glare and stickers painted on sound fruit, so that their true extent is known.

The skin network learns from these beside real ones, and so does a taught skin. Sizes are in the
fruit's radii, and colours are red, green and blue under a white light of the usual strength.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.skin.kinds import Kind

_USUAL_LEVEL = 190
_BY_AN_END = 0.25  # of the marks on a fruit that shows one, since those are the easiest to excuse


class Canvas:
    def __init__(self, rgb: Array, fruit: Bytes, kinds: Bytes, rng: np.random.Generator) -> None:
        """`rgb` is (height, width, 3). It and `kinds`, each pixel's `Kind`, are copied."""
        self.rgb, self.kinds, self.rng = rgb.astype(np.float32), kinds.copy(), rng
        self.fruit = fruit
        self._inside = np.argwhere(fruit[::2, ::2]) * 2
        self._ends = np.argwhere(kinds[::2, ::2] == Kind.END) * 2
        self.radius = math.sqrt(max(cv2.countNonZero(fruit), 1) / math.pi)
        self._ys = np.arange(len(fruit), dtype=np.float32)[:, None]
        self._xs = np.arange(fruit.shape[1], dtype=np.float32)
        # A painted patch must lie in the fruit's own light and shade.
        weights, side = fruit.astype(np.float32), 2 * round(self.radius / 5) + 1
        level = np.maximum(self.rgb[..., 0], self.rgb[..., 1]) * weights
        around = cv2.blur(level, (side, side)) / (cv2.blur(weights, (side, side)) + 1e-3)
        self.light = np.asarray((0.75 * around + 0.25 * level) / _USUAL_LEVEL)[..., None]

    @property
    def picture(self) -> Bytes:
        return np.asarray(self.rgb.clip(0, 255), np.uint8)

    def between(self, low: float, high: float) -> float:
        """As likely to be in one octave as in another."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def colour(
        self, red: tuple[float, float], green: tuple[float, float], blue: tuple[float, float]
    ) -> Array:
        """Green is given as a share of red, and blue as a share of green."""
        return np.cumprod(
            [self.rng.uniform(*span) for span in (red, green, blue)], dtype=np.float32
        )

    def noise(self, grain: float) -> Array:
        """Smooth noise of unit spread, in blotches this many radii across."""
        height, width = self.fruit.shape
        size = [max(round(side / max(grain * self.radius, 1)), 2) for side in (height, width)]
        coarse = self.rng.standard_normal(size, np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    def offsets(self) -> tuple[Array, Array]:
        """Each pixel's place along and across a random line through the fruit, in radii."""
        y, x = self._inside[self.rng.integers(len(self._inside))].tolist()
        if len(self._ends) and self.rng.random() < _BY_AN_END:
            beside = self.rng.normal(0, 0.25 * self.radius, 2)
            y, x = (self._ends[self.rng.integers(len(self._ends))] + beside).tolist()
        turn = self.rng.uniform(0, math.pi)
        cos, sin = math.cos(turn) / self.radius, math.sin(turn) / self.radius
        right, down = self._xs - x, self._ys - y
        return right * cos + down * sin, down * cos - right * sin

    def blob(self, size: float, ragged: float) -> Array:
        """0 in a blob's middle, 1 on its edge and more beyond."""
        along, across = self.offsets()
        squash = math.sqrt(self.rng.uniform(0.55, 1))
        distance: Array = cv2.magnitude(along * (squash / size), across / (squash * size))
        if ragged:
            distance += ragged * (self.noise(size * 0.7) + 0.45 * self.noise(size * 0.2))
        return np.asarray(distance)

    def cover(self, blob: Array, size: float, softness: float = 0) -> Array:
        """How much of each pixel a blob covers, if its edge fades over `softness` of its size."""
        fade = max(softness, self.rng.uniform(0.7, 2) / (size * self.radius))
        return np.asarray(np.clip((1 - blob) / fade + 0.5, 0, 1) * self.fruit, np.float32)

    def lay(self, paint: Array, cover: Array, kind: Kind | None, opacity: float = 1) -> None:
        self.rgb += (paint - self.rgb) * _thrice(cover * opacity)
        if kind is not None:
            self.kinds[cover > 0.5] = kind

    def mottled(self, colour: Array, grain: float, most: float) -> Array:
        texture = 1 + self.rng.uniform(0, most) * self.noise(grain)
        lit = self.light[..., 0] * texture
        return np.asarray(cv2.merge([lit * each for each in colour]))


def _thrice(plane: Array) -> Array:
    """For each colour. NumPy would take three times as long to broadcast it."""
    return cv2.merge([plane] * 3)


def rot(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.08, 0.8)
    blob = canvas.blob(size, rng.uniform(0, 0.12) * (rng.random() < 0.75))
    paint = canvas.mottled(canvas.colour((65, 140), (0.45, 0.68), (0.35, 0.65)), size / 3, 0.13)
    if rng.random() < 0.6:  # it is oldest in the middle, and grew in rings
        rings = 1 + rng.uniform(0, 0.1) * np.sin(blob * rng.uniform(9, 22))
        paint *= (rings * (1 - rng.uniform(0, 0.7) * np.clip(1 - blob, 0, 1)))[..., None]
    canvas.lay(
        paint, canvas.cover(blob, size, rng.uniform(0, 0.2)), Kind.DECAY, rng.uniform(0.9, 1)
    )


def mould(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.12, 0.9)
    blob = canvas.blob(size, rng.uniform(0, 0.16))
    spores = canvas.mottled(canvas.colour((90, 160), (1, 1.14), (0.85, 1.02)), 0.04, 0.1)
    if rng.random() < 0.6:  # a white fringe has not yet made spores
        fringe = canvas.mottled(canvas.colour((185, 235), (0.96, 1), (0.88, 1)), 0.03, 0.07)
        canvas.lay(fringe, canvas.cover(blob, size, rng.uniform(0, 0.25)), Kind.DECAY)
        blob = blob / rng.uniform(0.45, 0.8)
    canvas.lay(spores, canvas.cover(blob, size, rng.uniform(0, 0.15)), Kind.DECAY)


def browning(canvas: Canvas) -> None:
    """Brown or black all over."""
    colour = canvas.colour((30, 140), (0.5, 0.8), (0.18, 0.7))
    skin = canvas.rgb[canvas.fruit > 0][::5]
    level = canvas.rgb[..., :2].max(axis=2, keepdims=True)
    shade = level / max(float(np.median(skin[:, :2].max(axis=1))), 1)
    # Dots and streaks may keep their tint, as far as the skin was of one colour.
    tinted = (canvas.rgb + 4) / (np.median(skin, axis=0) + 4)
    kept = tinted.clip(0.7 * shade, 1.3 * shade) if canvas.rng.random() < 0.65 else shade
    uneven = 1 + max(canvas.rng.uniform(-0.1, 0.1), 0) * canvas.noise(0.4)
    canvas.lay(kept * uneven[..., None] * colour, canvas.fruit.astype(np.float32), Kind.DECAY)


def bruise(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.1, 0.45)
    cover = canvas.cover(canvas.blob(size, rng.uniform(0, 0.08)), size, rng.uniform(0.2, 0.7))
    chance = rng.random()
    if chance < 0.4:
        paint = canvas.rgb * canvas.colour((0.62, 0.88), (0.74, 0.92), (0.8, 1.2))
        canvas.lay(paint, cover, Kind.DAMAGE)
    elif chance < 0.7:
        paint = canvas.mottled(canvas.colour((125, 160), (0.6, 0.78), (0.35, 0.55)), 0.2, 0.04)
        canvas.lay(paint, cover, Kind.DAMAGE, rng.uniform(0.45, 0.8))
    else:  # the skin's streaks and dots fade where the flesh under them is wet
        faded = cv2.blur(canvas.rgb, (7, 7)) * canvas.colour((0.7, 0.9), (0.75, 1), (0.6, 0.9))
        canvas.lay(faded, cover, Kind.DAMAGE, rng.uniform(0.75, 1))


def cut(canvas: Canvas) -> None:
    rng, length, width = canvas.rng, canvas.between(0.12, 1), canvas.between(0.022, 0.07)
    along, across = canvas.offsets()
    across = across + rng.uniform(-0.4, 0.4) * along**2 + 0.012 * canvas.noise(0.2)
    slit = np.abs(across) / width + (along / length) ** 2
    flesh = canvas.mottled(canvas.colour((170, 235), (0.7, 0.9), (0.5, 0.7)), 0.05, 0.1)
    shadow = canvas.rgb * canvas.colour((0.15, 0.5), (0.55, 0.9), (0.8, 1.1))
    outer, inner = (flesh, shadow) if rng.random() < 0.4 else (shadow, flesh)
    canvas.lay(outer, canvas.cover(slit, width), Kind.DAMAGE, rng.uniform(0.65, 1))
    if rng.random() < 0.5:
        canvas.lay(inner, canvas.cover(slit * 2, width), Kind.DAMAGE)


def puncture(canvas: Canvas) -> None:
    size = canvas.between(0.05, 0.13)
    blob = canvas.blob(size, 0.15)
    flesh = canvas.mottled(canvas.colour((130, 220), (0.6, 0.85), (0.4, 0.65)), 0.04, 0.15)
    canvas.lay(flesh, canvas.cover(blob, size, 0.3), Kind.DAMAGE)
    hole = canvas.cover(blob * canvas.rng.uniform(1.3, 2.5), size)
    canvas.lay(canvas.light * canvas.colour((25, 70), (0.6, 0.8), (0.6, 0.8)), hole, Kind.DAMAGE)


def scab(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.035, 0.34)
    # A small spot may be any shade of dark. A wide brown one would be rot.
    red = (12, 100) if size < 0.09 else (12, 48)
    paint = canvas.mottled(canvas.colour(red, (0.7, 1), (0.6, 1)), 0.04, 0.25)
    ragged, softness = rng.uniform(0, 0.16) * (rng.random() < 0.6), rng.uniform(0, 0.8) ** 3
    for _ in range(rng.integers(1, 7) if size < 0.12 else 1):
        each = size * rng.uniform(0.8, 1.2)
        canvas.lay(paint, canvas.cover(canvas.blob(each, ragged), each, softness), Kind.BLEMISH)


def dot(canvas: Canvas) -> None:
    """Round, crisp and even, as no calyx is."""
    size = canvas.between(0.04, 0.2)
    paint = canvas.light * canvas.colour((15, 85), (0.55, 0.95), (0.5, 0.95))
    for _ in range(canvas.rng.integers(1, 4)):
        canvas.lay(paint, canvas.cover(canvas.blob(size, 0), size), Kind.BLEMISH)


def soot(canvas: Canvas) -> None:
    """A black spot that fades out, and is easily taken for a calyx."""
    rng, size = canvas.rng, canvas.between(0.07, 0.24)
    cover = canvas.cover(canvas.blob(size, rng.uniform(0, 0.05)), size, rng.uniform(0.3, 1.1))
    black = canvas.light * canvas.colour((12, 45), (0.7, 1), (0.6, 1))
    dimmed = canvas.rgb * rng.uniform(0.05, 0.3)
    canvas.lay(black if rng.random() < 0.5 else dimmed, cover, Kind.BLEMISH)


def russet(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.1, 0.85)
    blob = canvas.blob(size, rng.uniform(0.03, 0.3)) + rng.uniform(0, 0.15) * canvas.noise(0.03)
    paint = canvas.mottled(canvas.colour((125, 185), (0.68, 0.82), (0.48, 0.7)), 0.02, 0.13)
    canvas.lay(paint, canvas.cover(blob, size), Kind.BLEMISH, rng.uniform(0.85, 1))


def stain(canvas: Canvas) -> None:
    """A colour that this fruit does not have."""
    rng, size = canvas.rng, canvas.between(0.1, 0.5)
    colour = rng.uniform(0, 230, 3).astype(np.float32)
    cover = canvas.cover(canvas.blob(size, rng.uniform(0, 0.2)), size, rng.uniform(0, 0.3))
    skin = (canvas.rgb / np.maximum(canvas.light, 0.05))[canvas.fruit > 0]
    if np.percentile(np.linalg.norm(skin[::7] - colour, axis=1), 2) > 50:
        canvas.lay(canvas.mottled(colour, 0.1, 0.1), cover, Kind.BLEMISH)


def glare(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.04, 0.35)
    sparkle = 1 + rng.uniform(0, 0.3) * canvas.noise(0.02)
    for _ in range(rng.integers(1, 4)):
        glow = np.exp(-(canvas.blob(size, rng.uniform(0, 0.1)).clip(0) ** rng.uniform(1.5, 4)))
        strength = rng.uniform(40, 230) * min(0.15 / size, 1)
        canvas.rgb += _thrice(glow * sparkle * canvas.fruit * strength)


def mottle(canvas: Canvas) -> None:
    """A pattern on sound skin, so that the grain of a painted defect is no sign of one."""
    rng, tint = canvas.rng, 1 + canvas.rng.normal(0, 0.3, 3).astype(np.float32)
    grains = (canvas.between(0.015, 0.3) for _ in range(rng.integers(1, 4)))
    pattern = sum(rng.uniform(0.01, 0.05) * canvas.noise(grain) for grain in grains)
    canvas.rgb *= 1 + (pattern * canvas.fruit)[..., None] * tint


def shade(canvas: Canvas) -> None:
    """Light from one side."""
    along, _ = canvas.offsets()
    side = np.tanh(along * (canvas.rng.uniform(0.6, 2.5) * canvas.rng.choice([-1, 1])))
    canvas.rgb *= (1 - canvas.rng.uniform(0.05, 0.3) * (side + 0.6))[..., None]


def sticker(canvas: Canvas) -> None:
    rng, size = canvas.rng, canvas.between(0.15, 0.35)
    along, across = canvas.offsets()
    power = rng.choice([2, 8])
    shape = np.abs(along / size) ** power + np.abs(across / (size * rng.uniform(0.6, 1))) ** power
    shape = shape ** (1 / power)
    paper = np.array([(245, 245, 240), (40, 90, 200), (30, 150, 220)][rng.integers(3)], np.float32)
    canvas.lay(canvas.light * paper, canvas.cover(shape, size), Kind.OTHER)
    writing = (canvas.noise(0.04) > 0.4) * (shape < 0.7) * (np.sin(across * 45) > -0.3)
    canvas.lay(rng.uniform(0, 255, 3).astype(np.float32), writing * canvas.fruit, None)


def leaf(canvas: Canvas) -> None:
    rng, length = canvas.rng, canvas.between(0.35, 0.9)
    width, (along, across) = length * rng.uniform(0.3, 0.55), canvas.offsets()
    across = across + rng.uniform(-0.25, 0.25) * along**2
    blade = np.abs(across) / width + (along / length) ** 2
    midrib = np.exp(-((across / 0.015) ** 2))
    veins = np.sin((along - np.abs(across)) * rng.uniform(25, 50)).clip(0) ** 6
    halves = rng.uniform(-0.2, 0.2) * np.sign(across)
    relief = 1 + rng.uniform(0.1, 0.6) * midrib + rng.uniform(0, 0.25) * veins + halves
    green = canvas.mottled(canvas.colour((35, 125), (1.25, 1.9), (0.15, 0.6)), 0.12, 0.18)
    canvas.lay(green * relief[..., None], canvas.cover(blade, width), Kind.OTHER)


type Brush = Callable[[Canvas], None]

DECAY: tuple[Brush, ...] = (rot, rot, rot, mould)
MARKS: tuple[Brush, ...] = (*[bruise] * 3, *[cut, puncture, scab, soot, russet] * 2, dot)
"""Damage and blemishes. A brush is listed as often as it should be used."""


def paint_one(canvas: Canvas, brushes: tuple[Brush, ...]) -> None:
    brushes[canvas.rng.integers(len(brushes))](canvas)
