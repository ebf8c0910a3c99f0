"""Move a rough outline onto the fruit's edge in the full-resolution frame."""

import numpy as np

from station.vision.compiled import Array, Floats, kernel
from station.vision.frame import Cell, Frame
from station.vision.locate import Located

POINTS = 96
_PROBES = 32  # along each normal
# An enclosing circle rests on the outermost points, so noise would enlarge it. This filter, by
# Savitzky and Golay, takes noise out without shrinking a curve.
_SMOOTHING = np.array([-21, 14, 39, 54, 59, 54, 39, 14, -21]) / 231
_INWARD, _OUTWARD = 1.4, 2.2  # the search, in overview pixels from the rough outline


def refine(frame: Frame, located: Located) -> tuple[Floats, float]:
    """(POINTS, 2) sub-pixel frame coordinates, and the share that the frame's edge cuts off."""
    points = _spaced_evenly(located.outline)
    beyond = _snap(frame.samples, frame.cell, points, located.step_px, frame.full_scale)
    return points, beyond / POINTS if beyond > 1 else 0.0


@kernel
def _spaced_evenly(polygon: Floats) -> Floats:
    corners = len(polygon)
    lengths = np.empty(corners)
    for i in range(corners):
        following = polygon[(i + 1) % corners]
        lengths[i] = np.hypot(following[0] - polygon[i, 0], following[1] - polygon[i, 1])
    points = np.empty((POINTS, 2), np.float32)
    spacing, side, along = lengths.sum() / POINTS, 0, 0.0
    for i in range(POINTS):
        while along >= lengths[side] and side < corners - 1:
            along -= lengths[side]
            side += 1
        for axis in range(2):
            start, end = polygon[side, axis], polygon[(side + 1) % corners, axis]
            points[i, axis] = start + (end - start) * along / lengths[side]
        along += spacing
    return points


@kernel
def _colour_at(samples: Array, cell: Cell, x_px: float, y_px: float) -> tuple[float, float, float]:
    """The colour of the cell-sized block nearest a point.

    Any 2x2 block of a mosaic holds all three colours, so the block need not start on a cell.
    """
    mosaic = cell.rows - 1
    columns = samples.shape[1] if mosaic else samples.shape[1] // cell.columns
    x = min(max(int(x_px - 0.5 * mosaic), 0), columns - cell.rows)
    y = min(max(int(y_px - 0.5 * mosaic), 0), samples.shape[0] - cell.rows)
    if not mosaic:
        pixel = samples[y, x * cell.columns :]
        return float(pixel[cell.red]), float(pixel[cell.green_by_red]), float(pixel[cell.blue])
    down, right = (y ^ cell.red_row) & 1, (x ^ cell.red) & 1
    red_y, red_x, blue_y, blue_x = y + down, x + right, y + 1 - down, x + 1 - right
    green = (float(samples[red_y, blue_x]) + float(samples[blue_y, red_x])) / 2
    return float(samples[red_y, red_x]), green, float(samples[blue_y, blue_x])


@kernel
def _steepest(profile: Array, floor: float) -> float:
    """Where a (probes, 3) colour profile changes fastest, between probes."""
    slope = np.zeros(_PROBES)
    peak, most = 2, 0.0
    for i in range(2, _PROBES - 1):
        level = 0.0
        for c in range(3):
            change = profile[i + 1, c] + 2 * (profile[i, c] - profile[i - 1, c]) - profile[i - 2, c]
            slope[i] += change * change
            level += profile[i, c] + profile[i - 1, c]
        # In step with brightness, so that a dim rim's edge outweighs the stripes inside it.
        if slope[i] / (level + floor) > most:
            peak, most = i, slope[i] / (level + floor)
    total = moment = 0.0
    for i in range(max(peak - 3, 0), min(peak + 4, _PROBES)):
        weight = max(slope[i] - slope[peak] / 4, 0.0)
        total += weight
        moment += weight * i
    return moment / total - 0.5 if total else _PROBES / 2


@kernel
def _snap(samples: Array, cell: Cell, points: Floats, step_px: float, full_scale: int) -> int:
    """Move `points` along their normals to the edge; count those that leave the frame."""
    height, width = samples.shape[0], samples.shape[1] // cell.columns * cell.rows
    twice_area = 0.0
    for i in range(POINTS):
        twice_area += points[i - 1, 0] * points[i, 1] - points[i, 0] * points[i - 1, 1]
    # Smoothing takes out the overview's staircase, so that true offsets vary slowly.
    rough = np.empty((POINTS, 2))
    for i in range(POINTS):
        for axis in range(2):
            ends = points[i - 1, axis] + points[(i + 1) % POINTS, axis]
            rough[i, axis] = (ends + points[i, axis]) / 3

    normals, offsets, profile = np.empty((POINTS, 2)), np.empty(POINTS), np.empty((_PROBES, 3))
    start, spacing = -_INWARD * step_px, (_INWARD + _OUTWARD) * step_px / _PROBES
    beyond = 0
    for i in range(POINTS):
        dx = rough[(i + 2) % POINTS, 0] - rough[i - 2, 0]
        dy = rough[(i + 2) % POINTS, 1] - rough[i - 2, 1]
        length = max(np.hypot(dx, dy), 1e-9) * (1 if twice_area > 0 else -1)
        nx, ny = dy / length, -dx / length
        normals[i] = nx, ny
        x, y = rough[i, 0], rough[i, 1]
        for k in range(_PROBES):
            reach = start + k * spacing
            profile[k] = _colour_at(samples, cell, x + reach * nx, y + reach * ny)
        offsets[i] = start + _steepest(profile, full_scale / 8) * spacing
        # At the overview's border, fruit with no step down to the belt runs off the frame.
        if min(x, y, width - x, height - y) < 1.05 * step_px and _is_level(profile):
            offsets[i] = _OUTWARD * step_px
            beyond += 1

    for i in range(POINTS):
        offset = _without_spike(offsets, i, 0.5 * step_px)
        for axis in range(2):
            rough[i, axis] += offset * normals[i, axis]
    for i in range(POINTS):
        for axis, limit in enumerate((width, height)):
            smoothed = 0.0
            for k, weight in enumerate(_SMOOTHING):
                smoothed += weight * rough[(i + k - len(_SMOOTHING) // 2) % POINTS, axis]
            points[i, axis] = min(max(smoothed, 0), limit)
    return beyond


@kernel
def _is_level(profile: Array) -> bool:
    change = level = 0.0
    for c in range(3):
        inner, outer = profile[0, c] + profile[1, c], profile[-1, c] + profile[-2, c]
        change += abs(inner - outer)
        level += max(inner, outer)
    return change < 0.3 * level


@kernel
def _without_spike(offsets: Array, i: int, tolerance: float) -> float:
    """An offset, or the median of five where a stem or a speck has caught it."""
    for j in range(i - 2, i + 3):
        median = offsets[j % POINTS]
        below = above = 0
        for k in range(i - 2, i + 3):
            below += offsets[k % POINTS] < median
            above += offsets[k % POINTS] > median
        if below <= 2 and above <= 2:
            break
    return float(offsets[i] if abs(offsets[i] - median) < tolerance else median)
