"""Imaginary fruit whose size and defects are known exactly."""

import math
from dataclasses import dataclass, replace

import numpy as np

Colour = tuple[float, float, float]

DEFECT_COLOURS: dict[str, Colour] = {
    "rot": (88, 54, 32),
    "scab": (32, 26, 22),
    "mould": (150, 156, 148),
}


@dataclass(frozen=True, slots=True)
class Spot:
    """A round defect, placed in mm from the middle of the picture of the fruit."""

    x_mm: float
    y_mm: float
    diameter_mm: float
    kind: str = "scab"


@dataclass(frozen=True, slots=True)
class Fruit:
    diameter_mm: float = 75
    """Its longest."""
    skin: Colour = (190, 185, 60)
    blush: Colour | None = None
    blush_share: float = 0.5
    aspect: float = 1
    lumpiness: float = 0
    """The height of three lobes, as a share of the radius."""
    angle: float = 0
    stem: bool = False
    pole: tuple[float, float] | None = None
    """Where the calyx shows, in radii from the middle."""
    spots: tuple[Spot, ...] = ()
    seed: int = 0

    @property
    def defect_pct(self) -> float:
        spots_mm2 = sum(spot.diameter_mm**2 for spot in self.spots)
        return 100 * spots_mm2 / (self.aspect * self.diameter_mm**2)


@dataclass(frozen=True, slots=True)
class Species:
    diameter_mm: tuple[float, float]
    aspect: tuple[float, float]
    skins: tuple[Colour, Colour]
    """Sound skin is any mix of the two."""
    blush: Colour | None = None
    blush_chance: float = 0


SPECIES = {
    "apple": Species((66, 84), (0.88, 1), ((150, 180, 55), (215, 190, 75)), (150, 34, 30), 0.65),
    "orange": Species((64, 86), (0.92, 1), ((235, 115, 18), (230, 160, 30)), (90, 125, 25), 0.2),
    "pomegranate": Species((62, 92), (0.9, 1), ((200, 70, 55), (205, 140, 75)), (145, 25, 35), 0.8),
    "loquat": Species(
        (34, 52), (0.72, 0.95), ((235, 150, 35), (225, 185, 60)), (130, 150, 45), 0.15
    ),
}


def grow(species: str, defect_pct: float, rng: np.random.Generator) -> Fruit:
    """A random fruit with this much of its picture covered by defects."""
    kind = SPECIES[species]
    mix, turn, tilt = rng.random(), rng.uniform(0, 2 * math.pi), rng.uniform(0, 0.7)
    red, green, blue = (a + mix * (b - a) for a, b in zip(*kind.skins, strict=True))
    shows_calyx = species == "apple" and defect_pct < 0.5 and rng.random() < 0.5
    fruit = Fruit(
        diameter_mm=rng.uniform(*kind.diameter_mm),
        skin=(red, green, blue),
        blush=kind.blush if rng.random() < kind.blush_chance else None,
        blush_share=rng.uniform(0.1, 1.2 if species in ("apple", "pomegranate") else 0.25),
        aspect=rng.uniform(*kind.aspect),
        lumpiness=rng.uniform(0, 0.012),
        angle=rng.uniform(0, 2 * math.pi),
        stem=rng.random() < 0.5,
        pole=(tilt * math.cos(turn), tilt * math.sin(turn)) if shows_calyx else None,
        seed=int(rng.integers(2**31)),
    )
    return replace(fruit, spots=_spots(fruit, defect_pct, rng))


def _spots(fruit: Fruit, defect_pct: float, rng: np.random.Generator) -> tuple[Spot, ...]:
    """Up to three spots that share the area, each in its own sector so that none overlap."""
    if defect_pct <= 0:
        return ()
    count = int(rng.integers(1, 4)) if 1 < defect_pct < 15 else 1
    diameter_mm = fruit.diameter_mm * math.sqrt(fruit.aspect * defect_pct / 100 / count)
    room_mm = max(0.38 * fruit.diameter_mm * fruit.aspect - diameter_mm / 2, 0)
    kinds = ("scab",) if defect_pct < 1 else ("rot", "scab", "mould")
    first = rng.uniform(0, 2 * math.pi)
    spots = []
    for i in range(count):
        turn = first + 2 * math.pi * i / count
        reach_mm = room_mm * rng.uniform(0.8 if count > 1 else 0, 1)
        x_mm, y_mm = reach_mm * math.cos(turn), reach_mm * math.sin(turn)
        spots.append(Spot(x_mm, y_mm, diameter_mm, str(rng.choice(kinds))))
    return tuple(spots)
