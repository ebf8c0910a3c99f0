"""Outlines on a stored picture, as SVG paths and back, and the patch that a finger points at."""

import re
from collections.abc import Iterable

import cv2
import numpy as np

from station.errors import InputError
from station.vision.compiled import Array, Bytes, Floats

# Shares of the picture's width.
_FINGER = 0.04  # how far a tap may miss a mark that is outlined
_LEAST_REACH, _MOST_REACH = 0.025, 0.25
_LIKE = 14  # the difference in Lab colour, on OpenCV's scale, up to which skin is of one patch


def path_of(polygons: Iterable[Array]) -> str:
    corners = (" ".join(f"{x + 0.5:.1f},{y + 0.5:.1f}" for x, y in p.tolist()) for p in polygons)
    return "".join(f"M{points}Z" for points in corners)


def polygons_of(path: str) -> list[Floats]:
    """In the picture's frame coordinates, where a pixel's middle is at 0.5."""
    parts = (re.findall(r"-?[\d.]+", part) for part in path.split("M")[1:])
    return [np.array(numbers, np.float32).reshape(-1, 2) for numbers in parts]


def decoded(jpeg: bytes) -> Array | None:
    """BGR, or None if it is damaged."""
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def filled(polygons: Iterable[Floats], shape: tuple[int, ...]) -> Bytes:
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.floor(polygon).astype(np.int32)], (1,))
    return mask


def patch_at(jpeg: bytes, outline: str, marks: str, x: float, y: float) -> str:
    """The outlined mark under a tap, or else the skin around it that is of one colour."""
    if (bgr := decoded(jpeg)) is None:
        raise InputError("This picture is damaged. Teach with another fruit.")
    height, width = bgr.shape[:2]
    near = [(cv2.pointPolygonTest(each, (x, y), True), each) for each in polygons_of(marks)]
    depth, nearest = max(near, key=lambda pair: pair[0], default=(-width, None))
    if nearest is not None and depth > -_FINGER * width:
        return path_of([nearest - 0.5])
    fruit, column, row = filled(polygons_of(outline), bgr.shape), int(x), int(y)
    if not (0 <= column < width and 0 <= row < height and fruit[row, column]):
        raise InputError("That is beside the fruit. Tap the mark itself.")
    lab = cv2.cvtColor(cv2.medianBlur(bgr, 5), cv2.COLOR_BGR2LAB).astype(np.float32)
    reach = np.hypot(*np.ogrid[-row : height - row, -column : width - column]) / width
    like = (np.linalg.norm(lab - lab[row, column], axis=2) < _LIKE) & (reach < _MOST_REACH)
    _, labels = cv2.connectedComponents((like | (reach < _LEAST_REACH)) * fruit)
    patch = (labels == labels[row, column]).view(np.uint8)
    contours, _ = cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1)
    return path_of(contour[:, 0] for contour in contours)
