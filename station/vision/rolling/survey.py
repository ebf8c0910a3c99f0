"""Every fruit in a frame."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats
from station.vision.features.shape import irregularity, middle_of, width_of
from station.vision.finding.blobs import at_edge, blobs_of, filled, without_stem, without_stems
from station.vision.finding.crowding import Disc, discs_in
from station.vision.finding.finder import STRIDE, fruit_odds
from station.vision.finding.locate import Located, evenly_lit, rough_outline
from station.vision.finding.outline import refine
from station.vision.measure import Measurer
from station.vision.networks import FINDER_FILE
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Box, Grid

_FRUIT_PX = 28  # on the overview. The finder learned from fruit of 12 to 90.
_LEAST_WIDTH = 0.35  # of the usual fruit's: anything smaller is debris
_UNLIT = 22  # grey levels. Any fruit that is graded is twice as bright.
_ONE_FRUIT = 0.004  # the irregularity under which a blob is not searched for lobes
_FILLS_A_CIRCLE = 0.8  # the hull of two discs that have a waist fills under 0.75 of its circle
_OVERLAPPING = 0.9  # of the sum of two fruit's radii
_FRUIT_ACROSS = 2, 5, 12  # the frame's shorter side: the scales that a search for their size tries
_ROUND = 0.01  # the irregularity of a blob that may stand for that size


class Found(NamedTuple):
    """In frame coordinates."""

    outline: Floats
    x_px: float
    y_px: float
    width_px: float
    """Of a disc with its area."""
    cut: bool
    """Whether the view's edge cuts it, so that its middle and width are those of a part."""
    touching: bool
    """Whether it and another hide part of each other."""


def survey(
    measurer: Measurer, frame: Frame, fruit_px: float, box: Box | None = None
) -> list[Found]:
    """Fruit are found from a third of `fruit_px` wide to nearly three times that.

    They are looked for in `box`, or else in the measurer's region.
    """
    box = box or frame.box_of(measurer.region)
    if measurer.optics:
        measurer.optics.calibration.check_frame(frame.width_px, frame.height_px)
    grid, blobs = _blobs(measurer, frame, box, fruit_px)
    found = []
    for body, touching in (pair for blob in blobs for pair in _parted(blob, grid)):
        rough = grid.to_frame(rough_outline(body, cv2.convexHull(body))[:, 0])
        outline, cut_share = refine(frame, Located(rough, grid.step_px, touching, False), box)
        if (width_px := width_of(outline)) > _LEAST_WIDTH * fruit_px:
            found.append(Found(outline, *middle_of(outline), width_px, cut_share > 0, touching))
    return found


def usual_width_px(measurer: Measurer, frames: Iterable[Frame]) -> float | None:
    """How wide the fruit in these frames are, if any is whole, with nothing known beforehand."""
    widths = []
    for frame in frames:
        left, top, right, bottom = box = frame.box_of(measurer.region)
        for across in _FRUIT_ACROSS:
            grid, blobs = _blobs(measurer, frame, box, min(right - left, bottom - top) / across)
            parts = (part for blob in blobs for part, _ in _parted(blob, grid))
            whole = (p for p in parts if not at_edge(p, grid) and irregularity(p) < _ROUND)
            widths += [width_of(grid.to_frame(part[:, 0])) for part in whole]
    # Bolts and specks are many, but they add up to little of the picture.
    return (
        float(np.quantile(widths, 0.5, weights=np.square(widths), method="inverted_cdf"))
        if widths
        else None
    )


def _blobs(measurer: Measurer, frame: Frame, box: Box, fruit_px: float) -> tuple[Grid, list[Array]]:
    left, top, right, bottom = box
    grid = Grid.over(box, round((right - left) * (bottom - top) * (_FRUIT_PX / fruit_px) ** 2))
    # A strip of one lane would be badly stretched to fit the finder, so it is padded instead.
    # In its mirror image, a fruit that the edge cuts still looks like a fruit.
    padding = (0, 0), (0, -grid.height % STRIDE), (0, -grid.width % STRIDE)
    planes = np.pad(evenly_lit(frame, grid, measurer.optics), padding, "symmetric")
    odds = fruit_odds(planes, measurer.networks / FINDER_FILE)[: grid.height, : grid.width]
    least_area = math.pi / 4 * (_LEAST_WIDTH * fruit_px / grid.step_px) ** 2
    fruit = without_stems((odds > 0).view(np.uint8), fruit_px / grid.step_px)
    lit = fruit & (planes.max(axis=0)[: grid.height, : grid.width] > _UNLIT)
    return grid, [blob for blob in blobs_of(fruit, least_area) if not _is_a_gap(blob, lit)]


def _is_a_gap(blob: Array, lit: Bytes) -> bool:
    """The finder may take the dark of an empty cup for a black fruit."""
    left, top, width, height = cv2.boundingRect(blob)
    return 2 * cv2.countNonZero(lit[top : top + height, left : left + width]) < cv2.contourArea(
        blob
    )


def _parted(blob: Array, grid: Grid) -> Iterator[tuple[Array, bool]]:
    """Each fruit of a blob, and whether it overlaps another."""
    discs = discs_in(blob) if irregularity(blob) > _ONE_FRUIT else []
    if len(discs) < 2 or (len(discs) == 2 and _is_bitten(blob)):
        yield blob, False
        return
    left, top, width, height = cv2.boundingRect(blob)
    inside = filled(blob, (left, top, left + width, top + height))
    ys, xs = np.ogrid[top : top + height, left : left + width]
    # Two circles meet where a point's tangents to both are equally long.
    nearest = np.argmin([(xs - d.x) ** 2 + (ys - d.y) ** 2 - d.radius**2 for d in discs], axis=0)
    for i, disc in enumerate(discs):
        parts = blobs_of(inside * (nearest == i), 1, (left, top))
        if parts and (body := without_stem(max(parts, key=cv2.contourArea), grid)) is not None:
            yield body, any(_overlap(disc, other) for other in discs)


def _is_bitten(blob: Array) -> bool:
    """Black rot at a fruit's edge may be taken for the carrier, which leaves it two lobes."""
    radius = cv2.minEnclosingCircle(blob)[1]
    return cv2.contourArea(cv2.convexHull(blob)) > _FILLS_A_CIRCLE * math.pi * radius**2


def _overlap(a: Disc, b: Disc) -> bool:
    return a is not b and math.hypot(a.x - b.x, a.y - b.y) < _OVERLAPPING * (a.radius + b.radius)
