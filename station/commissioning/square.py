"""Find a square of known size in a picture, to a fraction of a pixel."""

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


def _rough_corners(grey: Array) -> Array:
    """The largest plain shape with four corners, be it the darker or the lighter."""
    height, width = grey.shape
    smooth = cv2.GaussianBlur(grey, (5, 5), 0)
    slope = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((15, 15), np.uint8))
    darkest, lightest = np.percentile(smooth[::4, ::4], [0.05, 99.95])
    found: list[tuple[bool, float, Array]] = []
    cut = False
    for level in (
        np.linspace(darkest, lightest, 7)[[3, 2, 4, 1, 5]] if lightest - darkest > 30 else ()
    ):
        for mask in (smooth > level, smooth <= level):
            contours, tree = cv2.findContours(
                mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE
            )
            for i, contour in enumerate(contours):
                area = cv2.contourArea(contour)
                if tree[0, i, 3] >= 0 or not _LEAST_SIDE_PX**2 < area < 0.9 * grey.size:
                    continue
                x, y, w, h = cv2.boundingRect(contour)
                inside = cv2.drawContours(
                    np.zeros((h, w), np.uint8), [contour], 0, (1,), -1, offset=(-x, -y)
                )
                # The sheet that the square is printed on has a hole where the square is.
                solid = (inside & mask[y : y + h, x : x + w]).sum() > 0.97 * inside.sum()
                if not solid or area < 0.95 * cv2.contourArea(cv2.convexHull(contour)):
                    continue
                # Uneven light splits a bare belt into shapes too, but with no step between them.
                if np.percentile(slope[contour[:, 0, 1], contour[:, 0, 0]], 75) < _LEAST_STEP:
                    continue
                polygon = cv2.approxPolyDP(contour, 0.02 * cv2.arcLength(contour, True), True)
                if min(x, y, width - x - w, height - y - h) < 2:
                    cut |= len(polygon) <= 6
                elif len(polygon) == 4:
                    _, sides, _ = cv2.minAreaRect(contour)
                    found.append((max(sides) < 1.2 * min(sides), area, polygon[:, 0].astype(float)))
        if any(squarish for squarish, _, _ in found):
            break
    best = max(found, key=lambda candidate: candidate[:2], default=None)
    if cut and not (best and best[0]):
        raise TargetError("the square is cut by the frame's edge. Move it wholly into view.")
    if best is None:
        raise TargetError("there is no square. Use a plain dark one on light, or light on dark.")
    return best[2]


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


def _meet(edges: list[Array]) -> Array:
    """The corners at which lines fitted to four edges cross."""
    lines = []
    for points in edges:
        dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0, 1e-3, 1e-4).ravel()
        lines.append(np.array([dy, -dx, dx * y - dy * x], float))
    crossings = np.array([np.cross(lines[i - 1], lines[i]) for i in range(4)])
    return np.asarray(crossings[:, :2] / crossings[:, 2:])
