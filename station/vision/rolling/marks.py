"""A fruit's defects, each counted once: confirmed or cleared by the views that should show it."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats
from station.vision.rolling import globe
from station.vision.rolling.look import Look
from station.vision.skin.kinds import Kind

# A view's say is the cube of its facing. With 25 degrees between views, a mark
# that one view shows gets 33% of the votes, and one that two show gets 58%.
_CONFIRMED = 0.45
_MOSTLY_CLEARED = 0.25  # of a patch is all that is confirmed
_NEARLY_BEST = 0.5  # of the say of a cell's best view
_SLACK = np.ones((3, 3), np.uint8)  # in cells: how far apart two views may lay one point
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


class _Patch(NamedTuple):
    """One view's defect."""

    view: int
    cell: int
    length: float


def marks_of(
    looks: Sequence[Look], poses: Array, facing: Floats, runs: Sequence[slice], axis: Array | None
) -> Marks:
    """Within each of `runs`, the views' poses are known well enough for one to clear another."""
    kinds = np.zeros(globe.CELLS, np.uint8)
    laid = {i: _laid(look, poses[i]) for i, look in enumerate(looks) if look.defects.found}
    if not laid:
        return Marks([], kinds)
    say = facing * facing * facing
    shown = _shown({i: cells for i, (cells, _, _) in laid.items()}, say, runs)
    confirmed, weights = _confirmed(shown, say, runs), np.square(say) * shown

    # A cell's area is the mean of what the views that show it found, and mostly the squarest.
    # Views that disagree a little on its place then blur a defect, but leave its total as it is.
    per_weight = confirmed / np.maximum(weights.sum(axis=0), _NO_WEIGHT)
    areas = np.zeros((globe.CELLS, looks[0].kinds))
    for i, (cells, kind, area) in laid.items():
        np.add.at(areas, (cells, kind), area * weights[i, cells] * per_weight[cells])
    area, kind = areas.sum(axis=1), areas.argmax(axis=1)
    labels, marked, each = _joined(confirmed), area > 0, []
    patches = [patch for i in laid for patch in _patches(i, looks[i], poses[i])]
    for label in np.unique(labels[marked]):
        cells = np.flatnonzero(labels == label)
        by_kind = _agreed(np.bincount(kind[cells], area[cells], looks[0].kinds))
        if _is_an_end(by_kind, cells, facing, axis):
            continue
        kinds[cells] = marked[cells] * by_kind.argmax()
        within = [p for p in patches if labels[p.cell] == label and weights[p.view, p.cell]]
        each.append(_mark(by_kind, cells, within, weights))
    return Marks(each, kinds)


def _shown(cells: dict[int, Array], say: Floats, runs: Sequence[slice]) -> Array:
    """(views, cells): where each view shows a defect, or all but."""
    shown = np.zeros(say.shape, bool)
    for i, own in cells.items():
        shown[i, own] = True
        shown[i] = _widened(shown[i])
    confirmed = _confirmed(shown, say, runs)
    for i in cells:
        # A patch that is mostly cleared is not left standing where no other view reaches.
        if not confirmed[shown[i]].all():
            parts = _joined(shown[i])
            standing, judged = (np.bincount(parts, say[i] * each) for each in (confirmed, 1))
            shown[i] &= (standing >= _MOSTLY_CLEARED * judged)[parts]
    return shown


def _confirmed(shown: Array, say: Floats, runs: Sequence[slice]) -> Array:
    near, confirmed = np.flatnonzero(shown.any(axis=0)), np.zeros(globe.CELLS, bool)
    say = say[:, near]
    votes = say * shown[:, near]
    for run in runs:
        fit = say[run].max(axis=0, initial=0) >= _NEARLY_BEST * say.max(axis=0)
        confirmed[near] |= fit & (votes[run].sum(axis=0) > _CONFIRMED * say[run].sum(axis=0))
    return confirmed


def _laid(look: Look, pose: Array) -> tuple[Array, Array, Array]:
    """For each defective pixel: its cell, its kind, and its share of the whole skin."""
    crop, defects = look.crop, look.defects
    at = np.flatnonzero(defects.mask)
    pixels = np.column_stack(np.divmod(at, crop.grid.width)[::-1])
    areas = 1 / np.maximum(crop.facing.ravel()[at], _AT_THE_RIM)
    # Small spots were sized more finely than by whole pixels.
    areas *= sum(patch.skin_area for _, patch in defects.found) / areas.sum() / (4 * crop.area)
    return globe.cells_of(look.on_ball(pixels) @ pose), defects.mask.ravel()[at], areas


def _patches(view: int, look: Look, pose: Array) -> list[_Patch]:
    patches = [patch for _, patch in look.defects.found]
    cells = globe.cells_of(look.on_ball(np.array([(p.x, p.y) for p in patches])) @ pose)
    lengths = (patch.length / look.crop.radius for patch in patches)
    return [_Patch(view, *pair) for pair in zip(cells.tolist(), lengths, strict=True)]


def _widened(cells: Array) -> Array:
    rows = cells.view(np.uint8).reshape(globe.ROWS, -1)
    wrapped = cv2.copyMakeBorder(rows, 0, 0, 1, 1, cv2.BORDER_WRAP)
    return np.asarray(cv2.dilate(wrapped, _SLACK)[:, 1:-1], bool).ravel()


def _joined(cells: Array) -> Array:
    """A label for each connected part, which may cross the map's seam."""
    _, labels = cv2.connectedComponents(cells.view(np.uint8).reshape(globe.ROWS, -1))
    for row in np.flatnonzero(labels[:, 0] * labels[:, -1]):
        labels[labels == labels[row, -1]] = labels[row, 0]
    return labels.ravel()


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


def _mark(by_kind: Array, cells: Array, patches: list[_Patch], weights: Floats) -> Mark:
    # No one view shows the whole of a long defect. On the map, it has been widened by the slack.
    points = globe.points()[:, cells[:: 1 + len(cells) // _SPAN_SAMPLES]]
    widest = math.acos(np.clip((points.T @ points).min(), -1, 1))
    span = max(widest - (len(_SLACK) + 2) * math.pi / globe.ROWS, 0)
    if not patches:
        return Mark(by_kind, span, int(by_kind.sum() > _FRINGE))
    views = [list(own) for _, own in groupby(patches, lambda patch: patch.view)]
    says = [max(weights[patch.view, patch.cell] for patch in own) for own in views]
    defects = round(np.average([len(own) for own in views], weights=says))
    length = max(patch.length for patch in views[np.argmax(says)])
    return Mark(by_kind, length if defects > 1 else max(length, span), defects)
