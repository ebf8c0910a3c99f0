"""A fruit's defects, each counted once: confirmed or cleared by the views that should show it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats
from station.vision.rolling import globe
from station.vision.rolling.look import Look
from station.vision.skin.kinds import Kind

# A view's say is the fourth power of its facing. With 25 degrees between views, a mark
# that one view shows gets 38% of the votes, and one that two show gets 63%.
_CONFIRMED = 0.45
_MOSTLY_CLEARED = 0.25  # of a patch is all that is confirmed
_NEARLY_BEST = 0.5  # of the say of a cell's best view
_SLACK = np.ones((3, 3), np.uint8)  # in cells: how far apart two views may lay one point
_AT_THE_RIM = 0.3  # the facing below which no more is made of foreshortening
# Views may differ on a defect's kind. A lesser kind stands if it is this much of either.
_OF_THE_DEFECT, _OF_THE_SKIN = 1 / 3, 0.002


class Mark(NamedTuple):
    """One defect. Areas are shares of the whole skin, and lengths are in the fruit's radii."""

    by_kind: Array
    length: float
    count: int
    """How many defects the views tell apart in it, though they lie too close for the map to."""

    @property
    def area(self) -> float:
        return float(self.by_kind.sum())


class Marks(NamedTuple):
    each: list[Mark]
    kinds: Bytes
    """Each cell's kind of defect, or 0."""


def marks_of(looks: Sequence[Look], poses: Array, facing: Floats, runs: Sequence[slice]) -> Marks:
    """Within each of `runs`, the views' poses are known well enough for one to clear another."""
    kinds = np.zeros(globe.CELLS, np.uint8)
    marked = [i for i, look in enumerate(looks) if look.defects.found]
    if not marked:
        return Marks([], kinds)
    laid, shown = {i: _laid(looks[i], poses[i]) for i in marked}, np.zeros(facing.shape, bool)
    for i, (cells, _, _) in laid.items():
        shown[i, cells] = True
        shown[i] = _widened(shown[i])
    say = np.square(np.square(facing))
    confirmed = _confirmed(shown, say, runs)
    for i in marked:
        # A patch that is mostly cleared is not left standing where no other view reaches.
        parts = _joined(shown[i])
        standing, judged = (np.bincount(parts, say[i] * each) for each in (confirmed, 1))
        shown[i] &= (standing >= _MOSTLY_CLEARED * judged)[parts]
    confirmed, votes = _confirmed(shown, say, runs), say * shown

    # A cell's area is the mean of what the views that show it found, by their say. Views that
    # disagree a little on its place then blur a defect, but leave its total as it is.
    weights = votes / np.maximum(votes.sum(axis=0), np.finfo(np.float32).tiny)
    areas = np.zeros((globe.CELLS, looks[0].kinds))
    for i, (cells, kind, area) in laid.items():
        np.add.at(areas, (cells, kind), area * weights[i, cells] * confirmed[cells])
    labels, each = _joined(confirmed), []
    patches = [(i, *patch) for i in marked for patch in _patches(looks[i], poses[i])]
    for label in np.unique(labels[areas.any(axis=1)]):
        cells = np.flatnonzero(labels == label)
        by_kind = _agreed(areas[cells].sum(axis=0))
        kinds[cells] = np.where(areas[cells].any(axis=1), by_kind.argmax(), 0)
        parts = [(i, say[i, at], length) for i, at, length in patches if labels[at] == label]
        each.append(Mark(by_kind, *_length_and_count(parts, cells)))
    return Marks(each, kinds)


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


def _patches(look: Look, pose: Array) -> list[tuple[int, float]]:
    """The cell at the middle of each of a view's defects, and its length."""
    patches = [patch for _, patch in look.defects.found]
    cells = globe.cells_of(look.on_ball(np.array([(p.x, p.y) for p in patches])) @ pose)
    return [(at, p.length / look.crop.radius) for at, p in zip(cells, patches, strict=True)]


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


def _agreed(by_kind: Array) -> Array:
    stands = by_kind >= min(_OF_THE_DEFECT * by_kind.sum(), _OF_THE_SKIN)
    # A speck that is taken for decay would reject the fruit.
    stands[Kind.DECAY] &= by_kind[Kind.DECAY] > _OF_THE_SKIN / 4
    agreed = by_kind * stands
    agreed[agreed.argmax() if agreed.any() else Kind.BLEMISH] += by_kind[~stands].sum()
    return np.asarray(agreed)


def _length_and_count(parts: list[tuple[int, float, float]], cells: Array) -> tuple[float, int]:
    """`parts` are each view's patches in one mark: the view, its say, and the patch's length."""
    points = globe.points()[:, cells[:: 1 + len(cells) // 200]]
    # No one view shows the whole of a long defect. On the map, it has been widened by the slack.
    span = (
        math.acos(min(max((points.T @ points).min(), -1), 1))
        - (len(_SLACK) + 1) * math.pi / globe.ROWS
    )
    says: dict[int, list[tuple[float, float]]] = {}
    for view, say, length in parts:
        says.setdefault(view, []).append((say, length))
    seen = np.array([(max(p)[0], max(length for _, length in p), len(p)) for p in says.values()])
    if not len(seen) or not seen[:, 0].any():
        return max(span, 0), 1
    length, count = np.average(seen[:, 1:], axis=0, weights=seen[:, 0])
    return float(length if round(count) > 1 else max(length, span)), round(count)
