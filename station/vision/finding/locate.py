"""Find the fruit on a small overview of the frame, without its stem or its shadow.

On a plain belt, Otsu's threshold does it. Wherever that leaves any doubt, the finder is asked.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats
from station.vision.features.shape import irregularity
from station.vision.finding.belt import Contrast, contrast_with_belt
from station.vision.finding.blobs import blobs_of, central, is_sliver, without_stem
from station.vision.finding.crowding import has_rival, is_touching
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Box, Grid, sample

OVERVIEW_PIXELS = 12_000
# On a dark belt, most of COFILAB's apples are within these. A bite of black rot at the rim is not.
_NEARLY_ELLIPTICAL, _NEARLY_CONVEX = 0.003, 0.965
# A lighter belt takes the fruit's colour in its shadow or its reflection, so it is held to less.
_DARK_BELT, _ELLIPTICAL = 40, 0.0006
_NO_SHADOW = 0.7  # of the belt's level: with nothing darker, no black fruit is in view
_DARK_NOISE = 6  # grey levels
_LONG = 1.5  # times its width: a bite out of a rounder fruit is a slip, but a banana's curve is not
_SMALL = 0.08  # of the overview: the finder takes a second, closer look at a fruit this small
_CLOSER_REACH = 1.9  # of the fruit's radius

type Finder = Callable[[Bytes], Floats]
"""From an overview to the log-odds that each of its pixels is fruit."""


class Located(NamedTuple):
    outline: Floats
    """(n, 2) frame coordinates, right to about one `step_px`."""
    step_px: float
    touching: bool
    rivalled: bool
    """Whether another whole fruit may be the one that the camera was aimed at."""


class Overview(NamedTuple):
    fruit: Located | None
    """The one nearest the middle of the view, or None on an empty carrier."""
    blobs: list[Array]
    """Everything that is not carrier, that fruit included, as contours on `grid`."""
    grid: Grid
    planes: Bytes
    contrast: Contrast
    odds: Floats | None = None
    """The finder's, if it drew the blobs."""


def by_contrast(
    frame: Frame, box: Box, min_frame_pct: float, optics: Optics | None
) -> tuple[Overview, bool]:
    """What differs from the belt within `box`, and whether that is beyond doubt."""
    grid = Grid.over(box, OVERVIEW_PIXELS)
    planes = evenly_lit(frame, grid, optics)
    contrast, least_area = contrast_with_belt(planes), _least_area(grid, min_frame_pct)
    blobs = blobs_of(contrast.differing, least_area)
    plain = contrast.plain
    if (body := _body(blobs, grid, least_area)) is None:
        bare = (
            plain
            and not blobs
            and contrast.darkest > _NO_SHADOW * contrast.belt_level - _DARK_NOISE
        )
        return Overview(None, blobs, grid, planes, contrast), bare
    hull = cv2.convexHull(body)
    convex = cv2.contourArea(body) > _NEARLY_CONVEX * cv2.contourArea(hull)
    fruit = _located(body, hull, blobs, grid)
    most = _NEARLY_ELLIPTICAL if contrast.belt_level < _DARK_BELT else _ELLIPTICAL
    sure = plain and convex and irregularity(hull) < most
    return Overview(fruit, blobs, grid, planes, contrast), sure


def by_finder(
    frame: Frame, overview: Overview, min_frame_pct: float, optics: Optics | None, finder: Finder
) -> Overview:
    grid, odds = overview.grid, finder(overview.planes)
    least_area = _least_area(grid, min_frame_pct)
    blobs = blobs_of((odds > 0).view(np.uint8), least_area)
    if (body := _body(blobs, grid, least_area)) is None:
        return overview._replace(fruit=None, blobs=blobs, odds=odds)
    fruit = _located(body, cv2.convexHull(body), blobs, grid)
    if cv2.contourArea(body) < _SMALL * grid.width * grid.height and not fruit.touching:
        fruit = _looked_at_closer(frame, fruit, grid, optics, finder)
    return overview._replace(fruit=fruit, blobs=blobs, odds=odds)


def _looked_at_closer(
    frame: Frame, fruit: Located, wide: Grid, optics: Optics | None, finder: Finder
) -> Located:
    (x, y), radius = cv2.minEnclosingCircle(fruit.outline)
    reach, (left, top, right, bottom) = _CLOSER_REACH * radius, wide.box_px
    box = max(x - reach, left), max(y - reach, top), min(x + reach, right), min(y + reach, bottom)
    grid = Grid.over(box, OVERVIEW_PIXELS * 3 // 4)
    mask = (finder(evenly_lit(frame, grid, optics)) > 0).view(np.uint8)
    least_area = cv2.contourArea(fruit.outline) / grid.step_px**2 / 2
    blobs = blobs_of(mask, least_area)
    if (body := _body(blobs, grid, least_area)) is None:
        return fruit
    return _located(body, cv2.convexHull(body), blobs, grid)._replace(rivalled=fruit.rivalled)


def evenly_lit(frame: Frame, grid: Grid, optics: Optics | None) -> Bytes:
    planes = sample(frame, grid, max_rows=1)
    if optics:
        optics.even_out(planes, grid, frame)
    return planes


def _least_area(grid: Grid, min_frame_pct: float) -> float:
    return min_frame_pct / 100 * grid.width * grid.height


def _body(blobs: list[Array], grid: Grid, least_area: float) -> Array | None:
    body = without_stem(central(blobs, grid), grid) if blobs else None
    if body is None or cv2.contourArea(body) < least_area or is_sliver(body, grid):
        return None
    return body


def rough_outline(body: Array, hull: Array) -> Array:
    _, sides, _ = cv2.minAreaRect(hull)
    return hull if max(sides) < _LONG * min(sides) else body


def _located(body: Array, hull: Array, blobs: list[Array], grid: Grid) -> Located:
    outline = rough_outline(body, hull)
    company = is_touching(body, outline, blobs, grid), has_rival(outline, blobs, grid)
    return Located(grid.to_frame(outline[:, 0]), grid.step_px, *company)
