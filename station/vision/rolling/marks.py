"""A fruit's defects, each counted once: confirmed or cleared by the views that should show it."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.pixels.masks import count_set
from station.vision.rolling import globe
from station.vision.rolling.look import Look
from station.vision.skin.kinds import Kind

# A view's say is the cube of its facing. With 25 degrees between views, a mark
# that one view shows gets 33% of the votes, and one that two show gets 58%.
_CONFIRMED = 0.45
_MOSTLY_CLEARED = 0.25  # of a patch is all that is confirmed
_NEARLY_BEST = 0.5  # of the say of a cell's best view
_SLACK = 1  # in cells: how far apart two views may lay one point
_AT_THE_RIM = 0.3  # the facing below which no more is made of foreshortening
# Views may differ on a defect's kind. A lesser kind stands if it is this much of either.
_OF_THE_DEFECT, _OF_THE_SKIN = 1 / 3, 0.002
_FRINGE = 0.005  # of the skin: less, with no patch's middle in it, is the edge of another mark
_END_SHARE, _BY_THE_AXIS, _FROM_THE_SIDE = 0.008, math.cos(math.radians(12)), 0.7
_SPAN_SAMPLES = 200
_NO_WEIGHT = 1e-6


class Mark(NamedTuple):
    """Marked skin that hangs together. Areas are shares of the skin, and lengths are in radii."""

    by_kind: Array
    length: float
    defects: int
    """How many the views tell apart in it, though they lie too close for the map to."""

    @property
    def area(self) -> float:
        return float(self.by_kind.sum())


class Marks(NamedTuple):
    each: list[Mark]
    kinds: Bytes
    """Each cell's kind of defect, or 0."""


class _Sight(NamedTuple):
    """One view's defect."""

    view: int
    mark: int
    """The label of the mark in which its middle lies."""
    weight: float
    length: float


def marks_of(
    looks: Sequence[Look], poses: Array, facing: Floats, runs: Sequence[slice], axis: Array | None
) -> Marks:
    """Within each of `runs`, the views' poses are known well enough for one to clear another."""
    kinds, shown = np.zeros(globe.CELLS, np.uint8), np.zeros(facing.shape, bool)
    laid = {
        i: _laid(look, poses[i], shown[i]) for i, look in enumerate(looks) if look.defects.found
    }
    if not laid:
        return Marks([], kinds)
    # Most of the skin is clear. From here on, arrays hold only the cells that are near a defect.
    near, count = np.flatnonzero(shown.any(axis=0)), looks[0].kinds
    place_of = np.full(globe.CELLS, -1)
    place_of[near] = np.arange(len(near))
    squareness, shown = facing.take(near, axis=1), shown.take(near, axis=1)
    say = squareness * squareness * squareness
    _drop_the_mostly_cleared(shown, say, runs, near)
    confirmed, weights = _confirmed(shown, say, runs), say * say * shown

    # A cell's area is the mean of what the views that show it found, and mostly the squarest.
    # Views that disagree a little on its place then blur a defect, but leave its total as it is.
    shares = weights * (confirmed / np.maximum(weights.sum(axis=0), _NO_WEIGHT))
    areas = np.zeros((len(near), count))
    for i, (cells, kind, area) in laid.items():
        at = place_of[cells]
        areas += np.bincount(at * count + kind, area * shares[i, at], areas.size).reshape(-1, count)
    area, kind = areas.sum(axis=1), areas.argmax(axis=1)
    labels, marked, each = _joined(confirmed, near), area > 0, []
    sights = [
        _Sight(i, labels[at], weights[i, at], length)
        for i in laid
        for cell, length in _middles_and_lengths(looks[i], poses[i])
        if (at := place_of[cell]) >= 0 and weights[i, at]
    ]
    for label in sorted(set(labels[marked].tolist())):
        own = np.flatnonzero(labels == label)
        by_kind, cells = _agreed(np.bincount(kind[own], area[own], count)), near[own]
        if not _is_an_end(by_kind, cells, facing, axis):
            kinds[cells] = marked[own] * by_kind.argmax()
            each.append(_mark(by_kind, cells, [sight for sight in sights if sight.mark == label]))
    return Marks(each, kinds)


def _drop_the_mostly_cleared(shown: Array, say: Floats, runs: Sequence[slice], near: Array) -> None:
    """Such a patch is not left standing where no other view reaches."""
    confirmed = _confirmed(shown, say, runs)
    for i in np.flatnonzero((shown & ~confirmed).any(axis=1)):
        parts = _joined(shown[i], near)
        standing, judged = np.bincount(parts, say[i] * confirmed), np.bincount(parts, say[i])
        shown[i] &= (standing >= _MOSTLY_CLEARED * judged)[parts]


def _confirmed(shown: Array, say: Floats, runs: Sequence[slice]) -> Array:
    votes, confirmed, best = say * shown, np.zeros(say.shape[1], bool), say.max(axis=0)
    for run in runs:
        fit = say[run].max(axis=0, initial=0) >= _NEARLY_BEST * best
        confirmed |= fit & (votes[run].sum(axis=0) > _CONFIRMED * say[run].sum(axis=0))
    return confirmed


def _laid(look: Look, pose: Array, shown: Array) -> tuple[Array, Array, Array]:
    """For each defective pixel: its cell, its kind, and its share of the whole skin.

    Those cells and their neighbours are set in `shown`.
    """
    crop, defects = look.crop, look.defects
    # Small spots were sized more finely than by whole pixels.
    total = sum(patch.skin_area for _, patch in defects.found) / (4 * crop.area)
    return _lay(defects.mask, crop.facing, total, look.to_crop, pose, shown)


@kernel
def _lay(
    mask: Bytes, facing: Floats, total: float, to_crop: Array, pose: Array, shown: Array
) -> tuple[Array, Array, Array]:
    count, columns = count_set(mask), 2 * globe.ROWS
    cells, kinds, areas = np.empty(count, np.uint32), np.empty(count, np.uint8), np.empty(count)
    n, whole = 0, 0.0
    for y in range(len(mask)):
        for x in range(mask.shape[1] if count_set(mask[y : y + 1]) else 0):
            if mask[y, x]:
                cells[n] = globe.cell_of(globe.on_globe(float(x), float(y), to_crop, pose))
                kinds[n], areas[n] = mask[y, x], 1 / max(float(facing[y, x]), _AT_THE_RIM)
                whole, n = whole + areas[n], n + 1
    for i in range(count):
        areas[i] *= total / whole
        row, column = cells[i] // columns, cells[i] % columns
        for near in range(max(row - _SLACK, 0), min(row + _SLACK + 1, globe.ROWS)):
            for step in range(-_SLACK, _SLACK + 1):
                shown[near * columns + (column + step) % columns] = True
    return cells, kinds, areas


def _middles_and_lengths(look: Look, pose: Array) -> Iterator[tuple[int, float]]:
    for _, patch in look.defects.found:
        middle = globe.on_globe(patch.x, patch.y, look.to_crop, pose)
        yield globe.cell_of(middle), patch.length / look.crop.radius


def _joined(chosen: Array, cells: Array) -> Array:
    """For each of `cells`, the label of its connected part, which may cross the map's seam."""
    picture = np.zeros(globe.CELLS, np.uint8)
    picture[cells] = chosen
    _, labels = cv2.connectedComponents(picture.reshape(globe.ROWS, -1))
    own: Array = labels.take(cells)
    seam = set(zip(labels[:, 0].tolist(), labels[:, -1].tolist(), strict=True))
    names = np.arange(own.max() + 1)
    for first, last in (pair for pair in seam if all(pair)):
        names[names == names[last]] = names[first]
    return np.asarray(names[own])


def _is_an_end(by_kind: Array, cells: Array, facing: Floats, axis: Array | None) -> bool:
    """Seen from the side, a stem's hollow or a calyx looks like a mark. The other end places it."""
    if axis is None or by_kind[Kind.DECAY] or by_kind.sum() > _END_SHARE:
        return False
    on_axis = np.abs(axis @ globe.points()[:, cells]).max() > _BY_THE_AXIS
    return bool(on_axis and np.median(facing[:, cells].max(axis=0)) < _FROM_THE_SIDE)


def _agreed(by_kind: Array) -> Array:
    stands = by_kind >= min(_OF_THE_DEFECT * by_kind.sum(), _OF_THE_SKIN)
    # A speck that is taken for decay would reject the fruit.
    stands[Kind.DECAY] &= by_kind[Kind.DECAY] > _OF_THE_SKIN / 2
    agreed = by_kind * stands
    agreed[agreed.argmax() if agreed.any() else Kind.BLEMISH] += by_kind[~stands].sum()
    return np.asarray(agreed)


def _mark(by_kind: Array, cells: Array, sights: list[_Sight]) -> Mark:
    # No one view shows the whole of a long defect. On the map, it has been widened by the slack.
    points = globe.points()[:, cells[:: 1 + len(cells) // _SPAN_SAMPLES]]
    widest = math.acos(max(min(float((points.T @ points).min()), 1), -1))
    span = max(widest - (2 * _SLACK + 3) * math.pi / globe.ROWS, 0)
    if not sights:
        return Mark(by_kind, span, int(by_kind.sum() > _FRINGE))
    views = [list(own) for _, own in groupby(sights, lambda sight: sight.view)]
    says = [max(sight.weight for sight in own) for own in views]
    defects = round(statistics.fmean(map(len, views), says))
    length = max(sight.length for sight in views[says.index(max(says))])
    return Mark(by_kind, length if defects > 1 else max(length, span), defects)
