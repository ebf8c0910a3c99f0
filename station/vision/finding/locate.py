"""Find the fruit on a small overview of the frame, without its stem or its shadow."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats
from station.vision.features.shape import irregularity
from station.vision.finding.belt import Contrast, contrast_with_belt
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.masks import erode_dilate
from station.vision.pixels.sampling import Grid, sample

OVERVIEW_PIXELS = 12_000
_STEM_RADIUS = 0.2  # of the fruit's radius: anything thinner is a stem, crown or leaf stalk
_SLIVER = 0.1  # of the frame: a cut fruit that shows more than this is always graded
_NEARLY_ELLIPTICAL = 0.0012


class Located(NamedTuple):
    outline: Floats
    """(n, 2) frame coordinates, right to about one `step_px`."""
    step_px: float
    touching: bool


class Overview(NamedTuple):
    fruit: Located | None
    """The one nearest the middle of the frame, or None on an empty belt."""
    blobs: list[Array]
    """Everything that is not belt, that fruit included, as contours on `grid`."""
    grid: Grid
    belt_level: float


def locate(frame: Frame, min_frame_pct: float, optics: Optics | None = None) -> Overview:
    step = max(math.sqrt(frame.width_px * frame.height_px / OVERVIEW_PIXELS), 1.0)
    width, height = (max(int(side / step), 1) for side in (frame.width_px, frame.height_px))
    left, top = (frame.width_px - width * step) / 2, (frame.height_px - height * step) / 2
    grid = Grid(left, top, step, width, height)
    overview = sample(frame, grid, max_rows=1)
    if optics:
        optics.even_out(overview, grid, frame)
    contrast = contrast_with_belt(overview)
    least_area = min_frame_pct / 100 * width * height

    blobs = _blobs(contrast.certain, least_area)
    return Overview(
        _main_fruit(blobs, contrast, grid, least_area), blobs, grid, contrast.belt_level
    )


def _main_fruit(
    blobs: list[Array], contrast: Contrast, grid: Grid, least_area: float
) -> Located | None:
    body = _without_stem(_central(blobs, grid), grid) if blobs else None
    if body is None or cv2.contourArea(body) < least_area or _is_sliver(body, grid):
        body = _colourless_fruit(contrast, grid, least_area)
        return None if body is None else Located(grid.to_frame(body[:, 0]), grid.step_px, False)

    outline = _whole_fruit(body, blobs, contrast, grid)
    touching = _has_two_lobes(body, outline, grid) or _has_close_neighbour(outline, blobs)
    return Located(grid.to_frame(outline[:, 0]), grid.step_px, touching)


def _blobs(mask: Bytes, least_area: float, corner: tuple[int, int] = (0, 0)) -> list[Array]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    return [contour for contour in contours if cv2.contourArea(contour) >= least_area]


def _central(blobs: list[Array], grid: Grid) -> Array:
    """Of the blobs big enough to be the fruit, the one that the camera was aimed at."""
    if len(blobs) == 1:
        return blobs[0]
    largest = max(map(cv2.contourArea, blobs))
    middle = grid.width / 2, grid.height / 2
    return max(
        (blob for blob in blobs if cv2.contourArea(blob) > 0.15 * largest),
        key=lambda blob: cv2.pointPolygonTest(blob, middle, measureDist=True),
    )


def _is_sliver(body: Array, grid: Grid) -> bool:
    """Whether this is only the tip of a neighbour, coming into view at the frame's edge."""
    area = cv2.contourArea(body)
    if not _at_edge(body, grid) or area > _SLIVER * grid.width * grid.height:
        return False
    _, radius = cv2.minEnclosingCircle(body)
    return area < 0.6 * math.pi * radius**2 or area < _SLIVER / 8 * grid.width * grid.height


def _at_edge(contour: Array, grid: Grid) -> bool:
    x, y, width, height = cv2.boundingRect(contour)
    return x == 0 or y == 0 or x + width == grid.width or y + height == grid.height


def _without_stem(blob: Array, grid: Grid) -> Array | None:
    radius = max(round(_STEM_RADIUS * math.sqrt(cv2.contourArea(blob) / math.pi)), 1)
    x, y, width, height = cv2.boundingRect(blob)
    left, top = max(x - 1, 0), max(y - 1, 0)
    right, bottom = min(x + width + 1, grid.width), min(y + height + 1, grid.height)
    box = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(box, [blob], (1,), offset=(-left, -top))
    bodies = _blobs(erode_dilate(box, radius, radius), 1, (left, top))
    return max(bodies, key=cv2.contourArea, default=None)


def _whole_fruit(body: Array, blobs: list[Array], contrast: Contrast, grid: Grid) -> Array:
    """Add the skin that has lost its colour.

    Mould and shadow are both grey. What tells them apart is that mould makes the outline more
    like an ellipse, and a shadow makes it less so.
    """
    hull = cv2.convexHull(body)
    misfit = irregularity(hull)
    area, hull_area = cv2.contourArea(body), cv2.contourArea(hull)
    if misfit < _NEARLY_ELLIPTICAL and area > 0.95 * hull_area:
        return hull
    (x, y), radius = cv2.minEnclosingCircle(hull)
    near = [blob for blob in blobs if cv2.pointPolygonTest(blob, (x, y), True) > -radius]
    candidates, rims = [hull], [np.concatenate(near or [body])]
    inside = body[0, 0].tolist()
    widened = None
    for mask in contrast.doubtful():
        for blob in _blobs(mask, area):
            if cv2.pointPolygonTest(blob, inside, False) < 0 or _lines_the_frame(blob, grid):
                continue
            rims.append(blob)
            widened = _without_stem(blob, grid)
            if widened is not None:
                candidates.append(cv2.convexHull(np.concatenate([widened, body])))
    # A thin rim of colour around mould would go as a stem, but it encloses far more than one.
    enclosed = map(cv2.convexHull, rims)
    candidates += [rim for rim in enclosed if cv2.contourArea(rim) > 1.25 * hull_area]
    best: Array = min(candidates, key=irregularity)
    if irregularity(best) < min(0.8 * misfit, 0.015):
        # Mould and shadow may come together. Where most of a round rim is known, it parts them.
        if 0.85 * math.pi * radius**2 < hull_area < 0.9 * cv2.contourArea(best):
            offsets = best - np.array([x, y])
            beyond = np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True) / radius, 1)
            best = cv2.convexHull(np.round(offsets / beyond + (x, y)).astype(np.int32))
        return best
    if widened is not None and cv2.contourArea(widened) > 2 * area:  # too much for a shadow
        body, hull = widened, cv2.convexHull(widened)
    # A bite out of a round fruit is mould at its rim; a banana's curve is not.
    _, (side, other_side), _ = cv2.minAreaRect(hull)
    return hull if max(side, other_side) < 1.5 * min(side, other_side) else body


def _lines_the_frame(blob: Array, grid: Grid) -> bool:
    _, _, width, height = cv2.boundingRect(blob)
    return width == grid.width and height == grid.height


def _fills_frame(blob: Array, grid: Grid) -> bool:
    return cv2.contourArea(blob) > 0.6 * grid.width * grid.height


def _colourless_fruit(contrast: Contrast, grid: Grid, least_area: float) -> Array | None:
    """A fruit that is black or mouldy all over: darker than any shadow, or sharp and round."""
    middle = grid.width / 2, grid.height / 2
    for blob in _blobs(contrast.edged(0.1), 5 * least_area):
        body = None if _at_edge(blob, grid) else _without_stem(blob, grid)
        if body is not None and irregularity(body) < 0.02:
            return body
    for blob in _blobs(contrast.black(), 5 * least_area):
        if not _at_edge(blob, grid) or cv2.pointPolygonTest(blob, middle, True) > -grid.width / 8:
            return _without_stem(blob, grid)
    return None


def _has_two_lobes(body: Array, outline: Array, grid: Grid) -> bool:
    """Whether two discs fit in the blob with a waist between them."""
    if irregularity(body) < 0.01 or irregularity(outline) < 0.006 or _fills_frame(body, grid):
        return False
    padded = np.zeros((grid.height + 2, grid.width + 2), np.uint8)
    cv2.fillPoly(padded, [body], (1,), offset=(1, 1))
    depth = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)
    _, radius, _, centre = cv2.minMaxLoc(depth)
    rest = cv2.circle(depth.copy(), centre, round(1.1 * radius), (0,), cv2.FILLED)
    _, other_radius, _, other_centre = cv2.minMaxLoc(rest)
    xs, ys = np.linspace(centre, other_centre, 32).round().astype(int).T
    in_discs = math.pi * (radius**2 + other_radius**2) / cv2.contourArea(body)
    waist = float(depth[ys, xs].min())
    return other_radius > 0.4 * radius and waist < 0.85 * other_radius and in_discs > 0.45


def _has_close_neighbour(outline: Array, blobs: list[Array]) -> bool:
    """Whether another fruit lies so near that one paddle stroke would take both."""
    if len(blobs) == 1:
        return False
    area = cv2.contourArea(outline)
    reach = 0.3 * math.sqrt(area / math.pi)
    for blob in blobs:
        centre, _ = cv2.minEnclosingCircle(blob)
        if cv2.contourArea(blob) > 0.3 * area and cv2.pointPolygonTest(outline, centre, False) < 0:
            points = blob[:, 0].astype(float).tolist()
            if max(cv2.pointPolygonTest(outline, point, True) for point in points) > -reach:
                return True
    return False
