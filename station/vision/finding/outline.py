"""Move a rough outline onto the fruit's edge in the full-resolution frame."""

import numpy as np

from station.vision.compiled import Array, Floats, inlined, kernel, prefetch
from station.vision.finding.locate import Located
from station.vision.pixels.frame import Cell, Frame
from station.vision.pixels.sampling import Box, mapped

POINTS = 96
_PROBES = 32  # along each normal
# An enclosing circle rests on the outermost points, so noise would enlarge it. This filter, by
# Savitzky and Golay, takes noise out without shrinking a curve.
_SMOOTHING = np.array([-21, 14, 39, 54, 59, 54, 39, 14, -21]) / 231
_INWARD, _OUTWARD = 1.4, 2.2  # the search, in overview pixels from the rough outline
_AT_BORDER = 1.05  # overview pixels
_LEAST_STEP = 0.3  # of the brighter side: a smaller change across the outline is no edge
_SPIKE = 0.5  # overview pixels by which a point may differ from its neighbours
_FOCUS_REACH = 0.06  # of the fruit's width, each side of its edge
_FOCUS_POINTS = 16
_FOCUS_SPAN = 3  # probes, over which a slope is taken so that noise does not pass for sharpness


def refine(frame: Frame, located: Located, within: Box) -> tuple[Floats, float]:
    """(POINTS, 2) sub-pixel frame coordinates, and the share that the view's edge cuts off."""
    points, beyond = _snap(frame, located.outline, located.step_px / frame.shrunk, within)
    return points, beyond / POINTS


def edge_width_px(frame: Frame, outline: Floats, width_px: float) -> float:
    """Over how many pixels the fruit gives way to the belt, where that is sharpest.

    It is the lower quartile around the outline, so a shaded side or a soft shadow does not count.
    """
    widths = _edge_widths(frame, outline, _FOCUS_REACH * width_px / frame.shrunk)
    return float(sorted(widths.tolist())[_FOCUS_POINTS // 4] * frame.shrunk)


@kernel
def _edge_widths(frame: Frame, outline: Floats, reach: float) -> Array:
    rough, normals = _smoothed_with_normals(mapped(outline, 1 / frame.shrunk, 0.0, 0.0))
    spacing = 2 * reach / _PROBES
    places = _probes(frame, rough, normals, -reach, spacing, POINTS // _FOCUS_POINTS)
    profile, widths = np.empty((3, _PROBES), np.float32), np.empty(_FOCUS_POINTS)
    for i in range(_FOCUS_POINTS):
        _fetch(frame.samples, frame.cell, places[(i + 1) % _FOCUS_POINTS])
        _read(frame.samples, frame.cell, places[i], profile)
        whole = steepest = 0.0
        for k in range(_FOCUS_SPAN, _PROBES):
            whole = max(whole, _change(profile, 0, k))
            steepest = max(steepest, _change(profile, k - _FOCUS_SPAN, k))
        widths[i] = _FOCUS_SPAN * spacing * whole / steepest if steepest else 2 * reach
    return widths


@inlined
def _change(profile: Floats, start: int, end: int) -> float:
    total = 0.0
    for c in range(3):
        total += abs(profile[c, end] - profile[c, start])
    return total


@inlined
def _spaced_evenly(polygon: Floats) -> Floats:
    corners = len(polygon)
    lengths, around = np.empty(corners), 0.0
    for i in range(corners):
        following = polygon[(i + 1) % corners]
        lengths[i] = np.hypot(following[0] - polygon[i, 0], following[1] - polygon[i, 1])
        around += lengths[i]
    points = np.empty((POINTS, 2), np.float32)
    spacing, side, along = around / POINTS, 0, 0.0
    for i in range(POINTS):
        while along >= lengths[side] and side < corners - 1:
            along -= lengths[side]
            side += 1
        for axis in range(2):
            start, end = polygon[side, axis], polygon[(side + 1) % corners, axis]
            points[i, axis] = start + (end - start) * along / lengths[side]
        along += spacing
    return points


@inlined
def _probes(
    frame: Frame, points: Array, normals: Array, start: float, spacing: float, every: int
) -> Array:
    """(points, 2, _PROBES): the column and row of the cell-sized block nearest each probe."""
    samples, cell = frame.samples, frame.cell
    mosaic = cell.rows - 1
    limits = samples.shape[1] // cell.columns * cell.rows - cell.rows, len(samples) - cell.rows
    places = np.empty((POINTS // every, 2, _PROBES), np.uint32)
    for i in range(len(places)):
        for axis in range(2):
            normal = normals[i * every, axis]
            origin, step = points[i * every, axis] + start * normal - mosaic / 2, spacing * normal
            out, limit = places[i, axis], float(limits[axis])
            for k in range(_PROBES):
                out[k] = np.int32(min(max(origin + k * step, 0.0), limit))
    return places


@inlined
def _fetch(samples: Array, cell: Cell, places: Array) -> None:
    pitch, per_pixel = samples.shape[1], cell.columns // cell.rows
    for k in range(_PROBES):
        for row in range(cell.rows):
            prefetch(samples, (places[1, k] + row) * pitch + places[0, k] * per_pixel)


@inlined
def _read(samples: Array, cell: Cell, places: Array, profile: Floats) -> None:
    """Any 2x2 block of a mosaic holds all three colours, so a block need not start on a cell."""
    one, red_row, red = np.uint64(1), np.uint64(cell.red_row), np.uint64(cell.red)
    for k in range(_PROBES if cell.rows == 2 else 0):
        x, y = np.uint64(places[0, k]), np.uint64(places[1, k])
        down, right = (y ^ red_row) & one, (x ^ red) & one
        red_y, red_x, blue_y, blue_x = y + down, x + right, y + one - down, x + one - right
        profile[0, k], profile[2, k] = samples[red_y, red_x], samples[blue_y, blue_x]
        profile[1, k] = (samples[red_y, blue_x] + samples[blue_y, red_x]) / 2
    for k in range(0 if cell.rows == 2 else _PROBES):
        for plane, channel in enumerate((cell.red, cell.green_by_red, cell.blue)):
            profile[plane, k] = samples[places[1, k], places[0, k] * cell.columns + channel]


@inlined
def _steepest(profile: Floats, floor: float, work: Floats) -> float:
    """Where a (3, probes) colour profile changes fastest, between probes."""
    slope, weighed = work[0], work[1]
    for i in range(2, _PROBES - 1):
        squares, level = np.float32(0), np.float32(floor)
        for c in range(3):
            inner = profile[c, i] - profile[c, i - 1]
            change = profile[c, i + 1] + inner + inner - profile[c, i - 2]
            squares += change * change
            level += profile[c, i] + profile[c, i - 1]
        # In step with brightness, so that a dim rim's edge outweighs the stripes inside it.
        slope[i], weighed[i] = squares, squares / level
    peak, most = 2, weighed[2]
    for i in range(3, _PROBES - 1):
        peak, most = (i if weighed[i] > most else peak), max(most, weighed[i])
    total = moment = 0.0
    for i in range(max(peak - 3, 2), min(peak + 4, _PROBES - 1)):
        weight = max(slope[i] - slope[peak] / 4, 0.0)
        total += weight
        moment += weight * i
    return moment / total - 0.5 if total else _PROBES / 2


@inlined
def _smoothed_with_normals(points: Floats) -> tuple[Array, Array]:
    """Smoothing takes out the overview's staircase, so that true offsets vary slowly."""
    rough, normals, twice_area = np.empty((POINTS, 2)), np.empty((POINTS, 2)), 0.0
    for i in range(POINTS):
        twice_area += points[i - 1, 0] * points[i, 1] - points[i, 0] * points[i - 1, 1]
        for axis in range(2):
            ends = points[i - 1, axis] + points[(i + 1) % POINTS, axis]
            rough[i, axis] = (ends + points[i, axis]) / 3
    for i in range(POINTS):
        dx = rough[(i + 2) % POINTS, 0] - rough[i - 2, 0]
        dy = rough[(i + 2) % POINTS, 1] - rough[i - 2, 1]
        length = max(np.sqrt(dx * dx + dy * dy), 1e-9) * (1 if twice_area > 0 else -1)
        normals[i, 0], normals[i, 1] = dy / length, -dx / length
    return rough, normals


@kernel
def _snap(frame: Frame, outline: Floats, step_px: float, box_px: Box) -> tuple[Floats, int]:
    """Points moved along their normals to the edge, and the count of those that leave the box.

    The work is done in the samples' own pixels, which `step_px` is in.
    """
    samples, cell, full_scale = frame.samples, frame.cell, frame.full_scale
    left, top = box_px[0] / frame.shrunk, box_px[1] / frame.shrunk
    right, bottom = box_px[2] / frame.shrunk, box_px[3] / frame.shrunk
    points = _spaced_evenly(mapped(outline, 1 / frame.shrunk, 0.0, 0.0))
    rough, normals = _smoothed_with_normals(points)
    start, spacing = -_INWARD * step_px, (_INWARD + _OUTWARD) * step_px / _PROBES
    places = _probes(frame, rough, normals, start, spacing, 1)
    offsets, beyond = np.empty(POINTS), 0
    profile, work = np.empty((3, _PROBES), np.float32), np.empty((2, _PROBES), np.float32)
    for i in range(POINTS):
        _fetch(samples, cell, places[(i + 2) % POINTS])
        _read(samples, cell, places[i], profile)
        offsets[i] = start + _steepest(profile, full_scale / 8, work) * spacing
        # At the overview's border, fruit with no step down to the belt runs off the frame.
        x, y = rough[i, 0], rough[i, 1]
        if min(x - left, y - top, right - x, bottom - y) < _AT_BORDER * step_px and _is_level(
            profile
        ):
            offsets[i] = _OUTWARD * step_px
            beyond += 1

    for i in range(POINTS):
        offset = _without_spike(offsets, i, _SPIKE * step_px)
        for axis in range(2):
            rough[i, axis] += offset * normals[i, axis]
    for i in range(POINTS):
        for axis, (low, high) in enumerate(((left, right), (top, bottom))):
            smoothed = 0.0
            for k in range(len(_SMOOTHING)):
                at = i + k - len(_SMOOTHING) // 2
                smoothed += _SMOOTHING[k] * rough[at - POINTS * (at >= POINTS), axis]
            points[i, axis] = min(max(smoothed, low), high) * frame.shrunk
    return points, beyond


@inlined
def _is_level(profile: Array) -> bool:
    change = level = 0.0
    for c in range(3):
        inner, outer = profile[c, 0] + profile[c, 1], profile[c, -1] + profile[c, -2]
        change += abs(inner - outer)
        level += max(inner, outer)
    return change < _LEAST_STEP * level


@inlined
def _without_spike(offsets: Array, i: int, tolerance: float) -> float:
    """An offset, or the median of five where a stem or a speck has caught it."""
    a, b, own = offsets[i - 2], offsets[i - 1], offsets[i]
    c, d = offsets[(i + 1) % POINTS], offsets[(i + 2) % POINTS]
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))  # the middle two of the four
    median = max(min(low, high), min(max(low, high), own))
    return float(own if abs(own - median) < tolerance else median)
