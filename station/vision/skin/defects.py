"""Each defect with its kind, edge and area. The network says what, and the crop says how large."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from station.config.recipe import SkinColour
from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.skin import spots
from station.vision.skin.colours import foreign_skin
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from station.vision.skin.patches import Patch, find_patches
from station.vision.skin.poles import Pole
from station.vision.skin.shading import Shading

# These were set on the photographs that the network learned from.
_LIKELY = 0.5  # the chance of a defect, at a patch's edge
_HINTED = 0.2  # the same, over a crisp spot that is too small to fill a cell
_EXCUSED = 0.4  # the chance that a crisp spot is the stem, the calyx or no part of the fruit
_BESIDE_AN_END, _ROUND = 0.18, 0.65  # in the fruit's radii; and a stalk's fill is less
_EDGE_PX = 2.0  # how far out the network's edge may be, and a crisp spot's still replace it
# Any decay rejects a fruit, so a smaller or a less certain patch goes by its next likeliest kind.
_LEAST_DECAY_SHARE, _LEAST_DECAY_CHANCE = 0.004, 0.45


class Defect(NamedTuple):
    kind: int
    patch: Patch


class Defects(NamedTuple):
    mask: Bytes
    """Each defect's kind, and 0 elsewhere, in the crop's pixels."""
    found: list[Defect]
    hidden_share: float
    """How much of the outline holds something other than fruit."""


def find_defects(
    crop: Crop,
    shading: Shading,
    chances: Floats,
    pole: Pole | None,
    sound_skin: tuple[SkinColour, ...],
) -> Defects:
    """`chances` is (kinds, cells, cells), spread evenly over the crop."""
    defective, most, hidden_share = _summed(chances, crop.fruit)
    unclaimed, found = spots.crisp_spots(crop, shading, chances), []

    def add_spot(kind: int, spot: Patch) -> None:
        found.append(Defect(kind, spots.finely_sized(spot, crop, shading)))

    if most > _LIKELY or sound_skin:
        marked = _likely(np.asarray(cv2.resize(defective, crop.fruit.shape[::-1])), crop.fruit)
        if sound_skin:
            marked |= foreign_skin(crop, shading, sound_skin)
        for patch in find_patches(marked, crop, shading, chances):
            said = patch.chances.tolist()
            if said[Kind.OTHER] + said[Kind.END] > _LIKELY:
                continue  # only the colour test marked it
            within, unclaimed = _parted(unclaimed, patch, marked)
            kind = _kind(said, patch.area / crop.area)
            if _trace(within, patch):
                for spot in within:
                    add_spot(kind, spot)
            else:
                found.append(Defect(kind, patch))
    for spot in unclaimed:
        said = spot.chances.tolist()
        counts = spots.is_plainly_a_spot(spot, crop) or sum(said[FIRST_DEFECT:]) > _HINTED
        if counts and not _is_excused(spot, said, pole, crop):
            add_spot(_kind(said, 0), spot)
        elif spots.is_plainly_a_split(spot, crop):
            add_spot(Kind.DAMAGE, spot)
    mask = np.zeros(crop.fruit.shape, np.uint8)
    for kind, patch in found:
        mask.put(patch.pixels, kind)
    return Defects(mask, found, hidden_share)


def _parted(crisp: list[Patch], patch: Patch, marked: Bytes) -> tuple[list[Patch], list[Patch]]:
    """The spots whose middle lies in a patch of `marked`, and the rest."""
    within, rest = list[Patch](), list[Patch]()
    for spot in crisp:
        middle = round(spot.y) * marked.shape[1] + round(spot.x)
        (within if marked.item(middle) and middle in patch.pixels else rest).append(spot)
    return within, rest


def _is_excused(spot: Patch, chances: list[float], pole: Pole | None, crop: Crop) -> bool:
    """Whether it is on a sticker, or is part of an end. A round spot beside an end is neither."""
    beside = pole and math.hypot(spot.x - pole.x, spot.y - pole.y) > _BESIDE_AN_END * crop.radius
    is_apart = beside and spot.fill > _ROUND
    return chances[Kind.OTHER] + (0 if is_apart else chances[Kind.END]) > _EXCUSED


def _trace(crisp: list[Patch], patch: Patch) -> bool:
    """Whether these spots are the network's patch, with a truer edge."""
    band = _EDGE_PX * 2 * math.sqrt(math.pi * patch.area)
    return bool(crisp) and abs(sum(spot.area for spot in crisp) - patch.area) < band


def _kind(chances: list[float], share: float) -> int:
    if sum(chances[FIRST_DEFECT:]) < _HINTED:
        return Kind.BLEMISH  # found by its edge or its colour alone
    credible = share >= _LEAST_DECAY_SHARE and chances[Kind.DECAY] >= _LEAST_DECAY_CHANCE
    return max(range(Kind.DECAY + (not credible), len(chances)), key=chances.__getitem__)


@kernel
def _summed(chances: Floats, fruit: Bytes) -> tuple[Floats, float, float]:
    """Each cell's chance of any defect; the highest on the fruit; and the share that is hidden."""
    kinds, rows, columns = chances.shape
    defective = np.zeros((rows, columns), np.float32)
    for kind in range(FIRST_DEFECT, kinds):
        each, total = chances[kind].ravel(), defective.ravel()
        for i in range(len(total)):
            total[i] += each[i]
    most, hidden, cells = 0.0, 0.0, 0
    for y in range(rows):
        line = fruit[(2 * y + 1) * len(fruit) // (2 * rows)]
        for x in range(columns):
            if line[(2 * x + 1) * len(line) // (2 * columns)]:
                most, cells = max(most, float(defective[y, x])), cells + 1
                hidden += chances[Kind.OTHER.value, y, x]
    return defective, most, hidden / max(cells, 1)


@kernel
def _likely(chances: Array, fruit: Bytes) -> Bytes:
    likely = np.empty(fruit.shape, np.uint8)
    each, inside, out = chances.ravel(), fruit.ravel(), likely.ravel()
    for i in range(len(out)):
        out[i] = inside[i] & (each[i] > np.float32(_LIKELY))
    return likely
