"""Find a square of known size in a picture, to a fraction of a pixel."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from station.config.calibration import Lens
from station.errors import StationError
from station.vision.compiled import Array
from station.vision.optics import from_axis_px

_LEAST_SIDE_PX = 30
_MOST_SKEW = 0.01  # between sides or between diagonals: a tilt of about 8 degrees
_LEAST_STEP = 15  # grey levels across an edge
_PROFILES = 48
_MOST_BEND = 0.01  # of a side. A wide lens bows an edge by a tenth of this.
_LEAST_RIVAL = 0.02  # of the largest square's area: less is a bolt head or a hole in the belt
_COVERED = "something covers part of the square, such as a thumb. Keep its whole outline clear."


class TargetError(StationError):
    """A picture of a calibration target that cannot be used."""


@dataclass(frozen=True, slots=True)
class Square:
    corners: Array
    """(4, 2) pixel indices, for drawing."""
    side_px: float
    """As an ideal lens would show it."""


def find_square(bgr: Array, lens: Lens | None) -> Square:
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    height, width = grey.shape
    corners = _rough_corners(grey)
    edges = [_edge(grey, corners[i - 1], corners[i]) for i in range(4)]
    if any(_is_bent(points) for points, _ in edges):
        raise TargetError(_COVERED)
    blur_px, allowed_px = max(blur for _, blur in edges), max(6, 0.004 * width)
    if blur_px > allowed_px:
        raise TargetError(
            f"the square is blurred: an edge is {blur_px:.0f} px wide, and {allowed_px:.0f} is "
            "allowed. Focus on it, and stop the belt."
        )
    ideal = _meet([from_axis_px(points + 0.5, lens, (width, height)) for points, _ in edges])
    sides = np.linalg.norm(ideal - np.roll(ideal, 1, axis=0), axis=1)
    diagonals = np.linalg.norm(ideal[:2] - ideal[2:], axis=1)
    skew = max(np.ptp(sides) / sides.mean(), np.ptp(diagonals) / diagonals.mean())
    if skew > _MOST_SKEW:
        remedy = "Lay it flat, and aim the camera square to the belt"
        raise TargetError(
            f"the square is tilted: its sides or diagonals differ by {skew:.1%}. "
            f"{remedy}{'' if lens else '; for a wide lens, give --chessboard too'}."
        )
    return Square(_meet([points for points, _ in edges]), float(sides.mean()))


@dataclass(frozen=True, slots=True)
class _Shape:
    """A patch that is darker or lighter than all around it."""

    contour: Array
    area: float
    plain: bool
    """Convex and with no hole. The sheet that a square is printed on has one where that is."""
    cut: bool

    def corners(self, tolerance: float = 0.02) -> Array:
        slack_px = tolerance * cv2.arcLength(self.contour, True)
        return cv2.approxPolyDP(self.contour, slack_px, True)[:, 0].astype(float)

    @property
    def squarish(self) -> bool:
        _, sides, _ = cv2.minAreaRect(self.contour)
        return max(sides) < 1.2 * min(sides)


def _rough_corners(grey: Array) -> Array:
    """Of the one plain shape with four corners, be it the darker or the lighter."""
    shapes = list(_shapes(grey))
    plain = [shape for shape in shapes if shape.plain]
    whole = [shape for shape in plain if not shape.cut and len(shape.corners()) == 4]
    if squares := _distinct([shape for shape in whole if shape.squarish]):
        if len(squares) > 1:
            sides = " and ".join(f"{square.area**0.5:.0f}" for square in squares[:2])
            raise TargetError(
                f"there are {len(squares)} squares, such as those {sides} px wide. Leave in view "
                "only the one that you measured."
            )
        return squares[0].corners()
    cut = [shape for shape in plain if shape.cut and len(shape.corners()) <= 6]
    spoilt = (shape for shape in shapes if all(shape is not other for other in (*whole, *cut)))
    if any(_has_a_squares_corner(shape, grey.shape[::-1]) for shape in spoilt):
        raise TargetError(_COVERED)
    if cut:
        raise TargetError("the square is cut by the frame's edge. Move it wholly into view.")
    if not whole:
        raise TargetError("there is no square. Use a plain dark one on light, or light on dark.")
    return max(whole, key=lambda shape: shape.area).corners()


def _shapes(grey: Array) -> Iterator[_Shape]:
    """At five thresholds, from the middle one outwards, so that most come several times."""
    height, width = grey.shape
    smooth = cv2.GaussianBlur(grey, (5, 5), 0)
    slope: Array = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((15, 15), np.uint8))
    darkest, lightest = np.percentile(smooth[::4, ::4], [0.05, 99.95])
    if lightest - darkest <= 30:
        return
    for level in np.linspace(darkest, lightest, 7)[[3, 2, 4, 1, 5]]:
        lighter = smooth > int(level)
        for mask in (lighter, ~lighter):
            contours, tree = cv2.findContours(
                mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE
            )
            for i, contour in enumerate(contours):
                area = cv2.contourArea(contour)
                if tree[0, i, 3] >= 0 or not _LEAST_SIDE_PX**2 < area < 0.9 * grey.size:
                    continue
                # Uneven light splits a bare belt into shapes too, but with no step between them.
                columns, rows = np.asarray(contour[:, 0], np.intp).T
                if np.percentile(slope[rows, columns], 75) < _LEAST_STEP:
                    continue
                x, y, w, h = cv2.boundingRect(contour)
                inside: Array = cv2.drawContours(
                    np.zeros((h, w), np.uint8), [contour], 0, (1,), -1, offset=(-x, -y)
                )
                solid = (inside & mask[y : y + h, x : x + w]).sum() > 0.97 * inside.sum()
                convex = area >= 0.95 * cv2.contourArea(cv2.convexHull(contour))
                cut = min(x, y, width - x - w, height - y - h) < 2
                yield _Shape(contour, area, solid and convex, cut)


def _distinct(squares: list[_Shape]) -> list[_Shape]:
    """Each square as it was first found, from the largest down to the least that could rival it."""

    def same(one: _Shape, other: _Shape) -> bool:
        apart_px = np.linalg.norm(one.corners().mean(axis=0) - other.corners().mean(axis=0))
        return bool(apart_px < one.area**0.5 / 4) and 0.5 < one.area / other.area < 2

    least_area = _LEAST_RIVAL * max((square.area for square in squares), default=0)
    kept: list[_Shape] = []
    for square in squares:
        if square.area >= least_area and not any(same(square, other) for other in kept):
            kept.append(square)
    return sorted(kept, key=lambda square: -square.area)


def _has_a_squares_corner(shape: _Shape, frame_px: tuple[int, ...]) -> bool:
    """Two equal sides at a right angle, which is what a thumb leaves of a square."""
    corners = shape.corners(0.01)
    back, on = np.roll(corners, 1, axis=0) - corners, np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm([back, on], axis=2)
    equal = lengths.min(axis=0) > np.maximum(0.85 * lengths.max(axis=0), _LEAST_SIDE_PX)
    # The sine is 1 at an outer right angle, and -1 at a notch, whichever way the contour runs.
    turn = np.sign(cv2.contourArea(shape.contour, oriented=True))
    cross = turn * (on[:, 0] * back[:, 1] - on[:, 1] * back[:, 0])
    within = (corners.min(axis=1) >= 2) & ((frame_px - corners).min(axis=1) > 2)
    within &= np.roll(within, 1) & np.roll(within, -1)
    return bool((equal & within & (cross > 0.995 * lengths.prod(axis=0))).any())


def _is_bent(edge: Array) -> bool:
    """Whether a tenth of an edge's points stray from its line. Fewer are dust, and do no harm."""
    line = _line(edge)
    stray_px = np.percentile(np.abs(edge @ line[:2] + line[2]), 90)
    return bool(stray_px > max(2, _MOST_BEND * float(np.linalg.norm(edge[-1] - edge[0]))))


def _edge(grey: Array, start: Array, end: Array) -> tuple[Array, float]:
    """Points on the edge between two rough corners, and the edge's width from 10% to 90%."""
    length = float(np.linalg.norm(end - start))
    normal = (end - start)[::-1] * (1, -1) / length
    bases = start + np.linspace(0.15, 0.85, _PROFILES)[:, None] * (end - start)

    def profiles(reach: float) -> tuple[Array, Array]:
        """Across the edge, each scaled to run from 0 to 1."""
        offsets = np.arange(-reach, reach + 0.01, 0.5)
        places = (bases[:, None] + offsets[:, None] * normal).astype(np.float32)
        levels = cv2.remap(
            grey.astype(np.float32),
            places[..., 0],
            places[..., 1],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        ends = max(len(offsets) // 6, 2)
        first, last = (
            levels[:, :ends].mean(axis=1, keepdims=True),
            levels[:, -ends:].mean(axis=1, keepdims=True),
        )
        return offsets, (levels - first) / np.where(np.abs(last - first) < 1, 1, last - first)

    def centre(reach: float) -> Array:
        # The area under a step gives its place, whatever the blur.
        offsets, rising = profiles(reach)
        return np.asarray(bases + (offsets[-1] - np.trapezoid(rising, offsets))[:, None] * normal)

    wide = max(0.08 * length, 5) // 1
    bases = centre(wide)
    rising = np.median(profiles(wide)[1], axis=0)
    blur_px = 0.5 * int(((rising > 0.1) & (rising < 0.9)).sum())
    bases = centre(min(wide, 2 * blur_px + 3) // 1)
    return centre(min(wide, 2 * blur_px + 3) // 1), blur_px


def _line(points: Array) -> Array:
    """The (a, b, c) for which ax + by + c is the distance from a line fitted to `points`."""
    dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0, 1e-3, 1e-4).ravel()
    return np.array([dy, -dx, dx * y - dy * x], float)


def _meet(edges: list[Array]) -> Array:
    """The corners at which lines fitted to four edges cross."""
    lines = [_line(points) for points in edges]
    crossings = np.array([np.cross(lines[i - 1], lines[i]) for i in range(4)])
    return np.asarray(crossings[:, :2] / crossings[:, 2:])
