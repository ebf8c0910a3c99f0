"""The separate things in a mask, as contours on the overview's grid."""

import math

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.features.shape import width_of
from station.vision.pixels.masks import erode_dilate
from station.vision.pixels.sampling import Grid

# These were set by eye on COFILAB's fruit and on `fresh-rotten`.
_STEM_RADIUS = 0.2  # of the fruit's radius: anything thinner is a stem, crown or leaf stalk
_LEAST_OF_LARGEST = 0.15  # of the largest blob's area: anything smaller is debris
_SLIVER = 0.1  # of the frame: a cut fruit that shows more than this is always graded
_SLIVER_ROUNDNESS = 0.6


def blobs_of(mask: Bytes, least_area: float, corner: tuple[int, int] = (0, 0)) -> list[Array]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    return [contour for contour in contours if cv2.contourArea(contour) >= least_area]


def central(blobs: list[Array], grid: Grid) -> Array:
    """Of the blobs big enough to be the fruit, the one that the camera was aimed at."""
    if len(blobs) == 1:
        return blobs[0]
    largest = max(map(cv2.contourArea, blobs))
    middle = grid.width / 2, grid.height / 2
    return max(
        (blob for blob in blobs if cv2.contourArea(blob) > _LEAST_OF_LARGEST * largest),
        key=lambda blob: cv2.pointPolygonTest(blob, middle, measureDist=True),
    )


def at_edge(contour: Array, grid: Grid) -> bool:
    x, y, width, height = cv2.boundingRect(contour)
    return x == 0 or y == 0 or x + width == grid.width or y + height == grid.height


def is_sliver(body: Array, grid: Grid) -> bool:
    """Whether this is only the tip of a neighbour, coming into view at the frame's edge."""
    area, most = cv2.contourArea(body), _SLIVER * grid.width * grid.height
    if area > most or not at_edge(body, grid):
        return False
    _, radius = cv2.minEnclosingCircle(body)
    return area < _SLIVER_ROUNDNESS * math.pi * radius**2 or area < most / 8


def without_stem(blob: Array, grid: Grid) -> Array | None:
    x, y, width, height = cv2.boundingRect(blob)
    left, top = max(x - 1, 0), max(y - 1, 0)
    right, bottom = min(x + width + 1, grid.width), min(y + height + 1, grid.height)
    box = without_stems(filled(blob, (left, top, right, bottom)), width_of(blob))
    return max(blobs_of(box, 1, (left, top)), key=cv2.contourArea, default=None)


def without_stems(mask: Bytes, fruit_px: float) -> Bytes:
    radius = max(round(_STEM_RADIUS * fruit_px / 2), 1)
    return erode_dilate(mask, radius, radius)


def filled(blob: Array, box: tuple[int, int, int, int]) -> Bytes:
    """1 inside the blob, over a box's left, top, right and bottom."""
    left, top, right, bottom = box
    mask = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(mask, [blob], (1,), offset=(-left, -top))
    return mask
