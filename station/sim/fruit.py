"""Imaginary fruit whose size and defects are known exactly."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

type Colour = tuple[float, float, float]

DEFECT_OF = {
    "rot": "decay",
    "mould": "decay",
    "bruise": "damage",
    "cut": "damage",
    "scab": "blemish",
    "russet": "blemish",
}
"""Each kind of spot, and the kind of defect that a recipe counts it as."""

NOT_DECAY = tuple(kind for kind, defect in DEFECT_OF.items() if defect != "decay")

END_RADII = 0.2
"""How far a cavity, button or crown reaches from the pole, at most."""

# How far each kind's edge may stray from its middle, in radii of a disc of the same area.
_SPREADS = {"rot": 1.15, "mould": 1.25, "bruise": 1.2, "cut": 3.0, "scab": 1.25, "russet": 1.5}
_ROUND_SCAB_MM = 6.0  # a larger scab is several that have run together
_WIDEST_SPREAD_RADII = 0.6  # a larger spot is rounder, or it would not fit on the fruit
_LEAST_CUT_SPREAD = 1.15  # a cut has points, so it is never as compact as a disc
_SPOTTED_RADII = 0.9  # further out, skin is seen edge on
_MOST_WITHOUT_DECAY_PCT = 10
_LARGEST_CUT_PCT = 5
_ONE_SPOT_BELOW_PCT, _ONE_SPOT_ABOVE_PCT = 1, 15
_PLACES_TRIED = 64
_POLE_CHANCE, _STEM_CHANCE = 0.55, 0.5
_FURTHEST_POLE_RADII = 0.8


@dataclass(frozen=True, slots=True)
class Spot:
    """A defect, placed in mm from the middle of the picture of the fruit."""

    x_mm: float
    y_mm: float
    diameter_mm: float
    """That of a disc of the same area."""
    kind: str = "scab"


@dataclass(frozen=True, slots=True)
class Fruit:
    """One side of a fruit, as a camera sees it."""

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
    """Whether a stalk shows: at the pole, or with no pole, standing out from the outline."""
    pole: tuple[float, float] | None = None
    """Where an end shows, in radii from the middle: the stalk's with `stem`, else the calyx."""
    spots: tuple[Spot, ...] = ()
    seed: int = 0
    species: str = "apple"
    gloss: float = 0.1
    """The brightness of the lamp's reflection, as a share of white."""

    @property
    def defect_pct(self) -> float:
        return self._covered_pct(self.spots)

    def pct_of(self, defect: str) -> float:
        """How much of its picture is `decay`, `damage` or `blemish`."""
        return self._covered_pct([spot for spot in self.spots if DEFECT_OF[spot.kind] == defect])

    def spread(self, spot: Spot) -> float:
        """How far the spot's edge strays from its middle at most, in the spot's own radii."""
        if spot.kind == "scab" and spot.diameter_mm <= _ROUND_SCAB_MM:
            return 1
        room = _WIDEST_SPREAD_RADII * self.diameter_mm / spot.diameter_mm
        return max(min(_SPREADS[spot.kind], room), _LEAST_CUT_SPREAD if spot.kind == "cut" else 1)

    def _covered_pct(self, spots: Sequence[Spot]) -> float:
        spots_mm2 = sum(spot.diameter_mm**2 for spot in spots)
        return 100 * spots_mm2 / (self.aspect * self.diameter_mm**2)


@dataclass(frozen=True, slots=True)
class Species:
    diameter_mm: tuple[float, float]
    aspect: tuple[float, float]
    skins: tuple[Colour, Colour]
    """Sound skin is any mix of the two."""
    blushes: tuple[Colour, Colour]
    blush_chance: float
    most_blush: float
    gloss: tuple[float, float]


SPECIES = {
    "apple": Species(
        diameter_mm=(66, 84),
        aspect=(0.88, 1),
        skins=((150, 180, 55), (215, 190, 75)),
        blushes=((140, 28, 30), (190, 52, 40)),
        blush_chance=0.65,
        most_blush=1.2,
        gloss=(0.04, 0.24),
    ),
    "orange": Species(
        diameter_mm=(64, 86),
        aspect=(0.92, 1),
        skins=((235, 115, 18), (230, 160, 30)),
        blushes=((90, 125, 25), (150, 150, 30)),
        blush_chance=0.2,
        most_blush=0.25,
        gloss=(0.08, 0.26),
    ),
    "pomegranate": Species(
        diameter_mm=(62, 92),
        aspect=(0.9, 1),
        skins=((200, 70, 55), (205, 140, 75)),
        blushes=((140, 24, 35), (185, 36, 50)),
        blush_chance=0.8,
        most_blush=1.2,
        gloss=(0.08, 0.26),
    ),
    "loquat": Species(
        diameter_mm=(34, 52),
        aspect=(0.72, 0.95),
        skins=((235, 150, 35), (225, 185, 60)),
        blushes=((130, 150, 45), (170, 165, 50)),
        blush_chance=0.15,
        most_blush=0.25,
        gloss=(0.02, 0.1),
    ),
}


def grow(
    species: str, defect_pct: float, rng: np.random.Generator, kinds: Sequence[str] | None = None
) -> Fruit:
    """A random fruit with this much of its picture covered by spots of these kinds.

    With no `kinds`, only a fruit that is marked enough to be a reject anyway may have decay.
    """
    kind = SPECIES[species]
    fruit = Fruit(
        diameter_mm=rng.uniform(*kind.diameter_mm),
        skin=_between(*kind.skins, rng.random()),
        blush=_between(*kind.blushes, rng.random()) if rng.random() < kind.blush_chance else None,
        blush_share=rng.uniform(0.1, kind.most_blush),
        aspect=rng.uniform(*kind.aspect),
        lumpiness=rng.uniform(0, 0.012),
        species=species,
        gloss=rng.uniform(*kind.gloss),
    )
    return another_side(fruit, defect_pct, rng, kinds)


def another_side(
    fruit: Fruit, defect_pct: float, rng: np.random.Generator, kinds: Sequence[str] | None = None
) -> Fruit:
    """The same fruit lying another way, with other spots. `kinds` is as for `grow`."""
    turn = rng.uniform(0, 2 * math.pi)
    tilt = _FURTHEST_POLE_RADII * fruit.aspect * math.sqrt(rng.random())
    pole = tilt * math.cos(turn), tilt * math.sin(turn)
    side = replace(
        fruit,
        angle=rng.uniform(0, 2 * math.pi),
        stem=rng.random() < _STEM_CHANCE,
        pole=pole if rng.random() < _POLE_CHANCE else None,
        spots=(),
        seed=int(rng.integers(2**31)),
    )
    if defect_pct <= 0:
        return side
    kinds = kinds or (list(DEFECT_OF) if defect_pct > _MOST_WITHOUT_DECAY_PCT else NOT_DECAY)
    most = int(rng.integers(1, 4)) if _ONE_SPOT_BELOW_PCT < defect_pct < _ONE_SPOT_ABOVE_PCT else 1
    for count in range(most, 0, -1):
        unplaced = _unplaced(side, defect_pct, count, kinds, rng)
        if spots := _placed(side, unplaced, rng):
            return replace(side, spots=spots)
    side = replace(side, pole=None)  # the one spot leaves no room for it
    return replace(side, spots=_placed(side, unplaced, rng))


def _between(first: Colour, second: Colour, mix: float) -> Colour:
    red, green, blue = (a + mix * (b - a) for a, b in zip(first, second, strict=True))
    return red, green, blue


def _unplaced(
    fruit: Fruit, defect_pct: float, count: int, kinds: Sequence[str], rng: np.random.Generator
) -> list[Spot]:
    """Spots that share the area unevenly, the largest first."""
    shares = np.sort(rng.uniform(1, 3, count))[::-1]
    spots = []
    for pct in (defect_pct * shares / shares.sum()).tolist():
        choices = [kind for kind in kinds if kind != "cut" or pct <= _LARGEST_CUT_PCT] or kinds
        diameter_mm = fruit.diameter_mm * math.sqrt(fruit.aspect * pct / 100)
        spots.append(Spot(0, 0, diameter_mm, str(rng.choice(choices))))
    return spots


def _placed(fruit: Fruit, spots: Sequence[Spot], rng: np.random.Generator) -> tuple[Spot, ...]:
    """The spots, clear of the outline, the pole and each other. Empty if there is no room."""
    radius_mm = fruit.diameter_mm / 2
    taken = [(middle * radius_mm, reach * radius_mm) for middle, reach in _ends(fruit)]
    placed = []
    for spot in spots:
        reach_mm = fruit.spread(spot) * spot.diameter_mm / 2
        room_mm = max(_SPOTTED_RADII * fruit.aspect * radius_mm - reach_mm, 0)
        outwards, turns = rng.random((2, _PLACES_TRIED))
        places = room_mm * np.sqrt(outwards) * np.exp(2j * np.pi * turns)
        for middle, other_mm in taken:
            places = places[np.abs(places - middle) > reach_mm + other_mm]
        if not len(places):
            return ()
        place = complex(places[0])
        taken.append((place, reach_mm))
        placed.append(replace(spot, x_mm=place.real, y_mm=place.imag))
    return tuple(placed)


def _ends(fruit: Fruit) -> list[tuple[complex, float]]:
    """Discs that cover the end in view and its stalk, which leans outwards. In radii."""
    if not fruit.pole:
        return []
    pole = complex(*fruit.pole)
    stalk = pole + cmath.rect(END_RADII, cmath.phase(pole))
    return [(middle, END_RADII) for middle in ((pole, stalk) if fruit.stem else (pole,))]
