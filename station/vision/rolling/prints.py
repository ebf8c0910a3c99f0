"""A view's print: the fine pattern of its skin, by which the same skin is known in another view.

A turn is a rotation vector in radians, on the ball of `look.py`.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, inlined, kernel
from station.vision.pixels.sampling import CENTRE
from station.vision.skin.shading import Shading

SIDE = 48  # a print's pixel spans 2.4 degrees in the middle
_DETAIL = 7  # pixels: anything broader may be the light's doing
_STRONG = 0.06  # in natural logs: a mark counts for little more than a pattern of this contrast
_BLOCK = 3  # the strongest pixel of each block stands for it
_LEAST_FACING = 0.4
# These were set on the fruit of `turning`, and on rendered balls.
_ABOVE_NOISE = 0.08  # on the print's scale, from -1 to 1
_FEWEST_FOR_LIGHT = 5  # views, whose median is then the light's own pattern
_SPIN_COST = 0.5  # in correlation, for a squared radian of spin about the line of sight
# What is left of the light matches best with no turn at all, so a slight turn needs more evidence.
_SLIGHT, _SLIGHT_COST = math.radians(12), 0.25
_FINE_STEPS = math.radians(2), math.radians(1)
# Every turn is tried on the strongest landmarks, and only the best few turns on them all.
_FIRST_LANDMARKS, _SHORTLIST, _SHORTLISTED_ONE_IN = 48, 4, 32

Print = Floats
"""(SIDE, SIDE, 2): the fine pattern of the skin's darkness and redness, or 0 if hidden."""


def print_of(shading: Shading, legible: Bytes, to_crop: Array) -> Print:
    sums = _binned(shading, legible, to_crop)
    return _detail(sums, np.asarray(cv2.blur(sums, (_DETAIL, _DETAIL))))


def without_light(prints: Sequence[Print], distinct: Sequence[Print]) -> list[Print]:
    """Glare and shade stay put while skin turns."""
    if len(distinct) < _FEWEST_FOR_LIGHT:
        return list(prints)
    light, stack = _median(np.array(distinct).reshape(len(distinct), -1)), np.array(prints)
    return list((stack - light.reshape(prints[0].shape)) * (stack != 0))


@kernel
def unmoved_share(before: Print, after: Print) -> float:
    """Of the blocks, those that show a pattern and show it again in the same place."""
    blocks = unmoved = 0
    for top in range(0, SIDE, _BLOCK):
        for left in range(0, SIDE, _BLOCK):
            y, x, energy = _strongest(before, top, left)
            darker, redder = after[y, x, 0] - before[y, x, 0], after[y, x, 1] - before[y, x, 1]
            blocks += energy > 0
            unmoved += energy > max(_ABOVE_NOISE**2, 9.0 * (darker * darker + redder * redder))
    return unmoved / max(blocks, 1)


@kernel
def best_turn(before: Print, after: Print, candidates: Array) -> tuple[Array, float]:
    """The best of the candidates, moved to the top of a parabola along each axis in turn; and its
    correlation, less its `cost_of`."""
    marks, rough = _landmarks(before), np.empty(len(candidates))
    count = marks.shape[1]
    for i in range(len(candidates)):
        rough[i] = _score(marks, min(count, _FIRST_LANDMARKS), after, candidates[i])
    best, most = 0, -math.inf
    for _ in range(min(_SHORTLIST + len(rough) // _SHORTLISTED_ONE_IN, len(rough))):
        likeliest = 0
        for i in range(len(rough)):
            likeliest = i if rough[i] > rough[likeliest] else likeliest
        rough[likeliest], score = -math.inf, _score(marks, count, after, candidates[likeliest])
        if score > most:
            best, most = likeliest, score
    turn = np.empty(3)
    turn[0], turn[1], turn[2] = candidates[best, 0], candidates[best, 1], candidates[best, 2]
    most += cost_of(turn)
    for step in _FINE_STEPS:
        for axis in range(3):
            turn[axis] -= step
            less = _correlation(marks, count, after, turn)
            turn[axis] += 2 * step
            more = _correlation(marks, count, after, turn)
            bend = max(max(2 * most - less - more, abs(more - less) / 3), 1e-9)
            turn[axis] += step * ((more - less) / (2 * bend) - 1)
            most = _correlation(marks, count, after, turn)
    return turn, most - cost_of(turn)


@inlined
def cost_of(turn: Array) -> float:
    return _SLIGHT_COST if turn[0] * turn[0] + turn[1] * turn[1] < _SLIGHT**2 else 0.0


@inlined
def _rotation(turn: Array) -> tuple[tuple[np.float32, ...], ...]:
    """The rows of a turn's matrix, by Rodrigues' formula."""
    x, y, z = np.float32(turn[0]), np.float32(turn[1]), np.float32(turn[2])
    angle = math.sqrt(x * x + y * y + z * z) + 1e-9
    c, s = np.float32(math.cos(angle)), np.float32(math.sin(angle) / angle)
    t = np.float32((1 - math.cos(angle)) / (angle * angle))
    return (
        (c + t * x * x, t * x * y - s * z, t * x * z + s * y),
        (t * x * y + s * z, c + t * y * y, t * y * z - s * x),
        (t * x * z - s * y, t * y * z + s * x, c + t * z * z),
    )


@inlined
def _across(index: int) -> float:
    return 2 * (index + CENTRE) / SIDE - 1


@kernel
def _binned(shading: Shading, legible: Bytes, to_crop: Array) -> Floats:
    """At each of the print's pixels, the sums of darkness and redness, and how many were summed."""
    sums, (height, width) = np.zeros((SIDE, SIDE, 3), np.float32), legible.shape
    counted, darker, redder = legible.ravel(), shading.darkness.ravel(), shading.redness.ravel()
    box = min(math.ceil((height + width) / 2 / SIDE), min(height, width))
    for row in range(SIDE):
        for column in range(SIDE):
            x, y = _across(column), _across(row)
            if x * x + y * y > 1 - _LEAST_FACING**2:
                continue
            left = int(to_crop[0, 0] * x + to_crop[0, 1] * y + to_crop[0, 2] + 1 - box / 2)
            top = int(to_crop[1, 0] * x + to_crop[1, 1] * y + to_crop[1, 2] + 1 - box / 2)
            corner = min(max(top, 0), height - box) * width + min(max(left, 0), width - box)
            darkness = redness = count = np.float32(0)
            for first in range(corner, corner + box * width, width):
                for j in range(box):
                    at = np.uint64(first + j)
                    if counted[at]:
                        darkness, redness = darkness + darker[at], redness + redder[at]
                        count += np.float32(1)
            sums[row, column, 0], sums[row, column, 1] = darkness, redness
            sums[row, column, 2] = count
    return sums


@kernel
def _detail(sums: Floats, around: Floats) -> Floats:
    detail = np.zeros((SIDE, SIDE, 2), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            for channel in range(2 if sums[y, x, 2] else 0):
                own = sums[y, x, channel] / sums[y, x, 2] - around[y, x, channel] / around[y, x, 2]
                detail[y, x, channel] = own / (abs(own) + np.float32(_STRONG))
    return detail


@kernel
def _median(rows: Floats) -> Floats:
    """Of each column. Half of a bubble sort vectorises, and is ten times as fast as NumPy's."""
    for last in range(len(rows) - 1, len(rows) // 2 - 1, -1):
        for k in range(last):
            lower, upper = rows[k], rows[k + 1]
            for i in range(len(lower)):
                a, b = lower[i], upper[i]
                lower[i], upper[i] = (a if a < b else b), (b if a < b else a)
    return np.asarray(rows[len(rows) // 2])


@inlined
def _strongest(print_: Print, top: int, left: int) -> tuple[int, int, float]:
    row, column, most = top, left, 0.0
    for y in range(top, top + _BLOCK):
        for x in range(left, left + _BLOCK):
            energy = print_[y, x, 0] * print_[y, x, 0] + print_[y, x, 1] * print_[y, x, 1]
            if energy > most:
                row, column, most = y, x, energy
    return row, column, most


@inlined
def _landmarks(print_: Print) -> Floats:
    """(5, n), the strongest first: points on the ball, and the print's two values at each."""
    most = (SIDE // _BLOCK) ** 2
    energies, places, n = np.empty(most), np.empty(most, np.uint32), 0
    for top in range(0, SIDE, _BLOCK):
        for left in range(0, SIDE, _BLOCK):
            row, column, energy = _strongest(print_, top, left)
            if energy:
                at, n = n, n + 1
                while at and energies[at - 1] < energy:
                    energies[at], places[at], at = energies[at - 1], places[at - 1], at - 1
                energies[at], places[at] = energy, row * SIDE + column
    marks = np.empty((5, n), np.float32)
    for i in range(n):
        row, column = places[i] // SIDE, places[i] % SIDE
        x, y = _across(column), _across(row)
        marks[0, i], marks[1, i], marks[2, i] = x, y, math.sqrt(1 - x * x - y * y)
        marks[3, i], marks[4, i] = print_[row, column, 0], print_[row, column, 1]
    return marks


@inlined
def _score(marks: Floats, count: int, after: Print, turn: Array) -> float:
    return _correlation(marks, count, after, turn) - cost_of(turn)


@inlined
def _correlation(marks: Floats, count: int, after: Print, turn: Array) -> float:
    """Of the first `count` landmarks. It is marked down as fewer of them stay in view, since chance
    then does better. Those out of view are weighed by 0, which is quicker than a branch."""
    to_x, to_y, to_z = _rotation(turn)
    flat, half, middle = after.ravel(), np.float32(SIDE / 2), np.float32(SIDE / 2 - CENTRE)
    both = own = theirs = shared = np.float32(0)
    for i in range(count):
        px, py, pz = marks[0, i], marks[1, i], marks[2, i]
        seen = np.float32(to_z[0] * px + to_z[1] * py + to_z[2] * pz >= np.float32(_LEAST_FACING))
        x = (to_x[0] * px + to_x[1] * py + to_x[2] * pz) * seen * half + middle
        y = (to_y[0] * px + to_y[1] * py + to_y[2] * pz) * seen * half + middle
        left, top = np.int32(x), np.int32(y)
        right, down = x - np.float32(left), y - np.float32(top)
        for c in range(2):
            at, below = np.uint32(2 * (top * SIDE + left) + c), np.uint32(2 * SIDE)
            upper = flat[at] + right * (flat[at + np.uint32(2)] - flat[at])
            lower = flat[at + below] + right * (flat[at + below + np.uint32(2)] - flat[at + below])
            value, mark = seen * (upper + down * (lower - upper)), seen * marks[3 + c, i]
            both, own, theirs = both + value * mark, own + mark * mark, theirs + value * value
        shared += seen
    if not own * theirs:
        return 0.0
    spin = _SPIN_COST * turn[2] * turn[2]
    return float(both * math.sqrt(shared / count / (own * theirs)) - spin)
