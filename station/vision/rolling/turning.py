"""How far a fruit turned between its views, from the pattern of its skin.

A turn is a rotation vector in radians, on the ball of `look.py`.
"""

import math
from collections.abc import Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.pixels.sampling import CENTRE
from station.vision.skin.shading import Shading

SIDE = 48  # a print's pixel spans 2.4 degrees in the middle
_DETAIL = 7  # pixels: anything broader may be the light's doing
_STRONG = 0.06  # in natural logs: a mark counts for little more than a pattern of this contrast
_BLOCK = 3  # the strongest pixel of each block stands for it
_LEAST_FACING = 0.4
# These were set on the fruit of `turning`, and on rendered balls.
_ABOVE_NOISE = 0.08  # on the print's scale, from -1 to 1
# Shares of the blocks, which show a pattern and show it again in the same place. On skin that has
# no pattern, the light alone may reach the first.
_UNMOVED, _SURELY_UNMOVED = 0.5, 0.88
_SURE, _PLAUSIBLE = 0.5, 0.25  # correlations: for any turn, and for one like the fruit's others
_AS_GUESSED = 0.35  # the correlation at which no other turn is looked for
_AGAIN = 0.45  # the correlation at which skin is known again after a whole turn
_NEARLY_AS_GOOD = 0.7  # of the best correlation
_FEWEST_FOR_LIGHT = 5  # views, whose median is then the light's own pattern
_SPIN_COST = 0.5  # in correlation, for a squared radian of spin about the line of sight
_SEARCH_STEP, _MOST_TURN, _MOST_WOBBLE = np.radians([3.5, 60, 11])
# What is left of the light matches best with no turn at all, so a slight turn needs more evidence.
_SLIGHT, _SLIGHT_COST = math.radians(12), 0.25
_FINE_STEPS = np.radians([2.0, 1.0])


def _turns_within(reach: float) -> Array:
    steps = np.arange(-(reach // _SEARCH_STEP), reach // _SEARCH_STEP + 1) * _SEARCH_STEP
    return np.array([(x, y, 0) for x in steps for y in steps if math.hypot(x, y) <= reach])


_ANY, _WOBBLES, _NONE = _turns_within(_MOST_TURN), _turns_within(_MOST_WOBBLE), np.zeros(3)

Print = Floats
"""(SIDE, SIDE, 2): the fine pattern of the skin's darkness and redness, or 0 if hidden."""


class Basis(Enum):
    STILL = "it shows the same skin in the same place"
    MEASURED = "its pattern was found again"
    GUESSED = "it is taken to have turned as it did between its other views"
    DOUBTED = "likewise, but it may as well have stood still"
    UNKNOWN = "no turn of this fruit could be measured"


class Step(NamedTuple):
    turn: Array
    basis: Basis

    @property
    def is_guess(self) -> bool:
        return self.basis in (Basis.GUESSED, Basis.DOUBTED)


class _Match(NamedTuple):
    turn: Array
    correlation: float


def print_of(shading: Shading, legible: Bytes, to_crop: Array) -> Print:
    sums = _binned(shading, legible, to_crop)
    return _detail(sums, np.asarray(cv2.blur(sums, (_DETAIL, _DETAIL))))


def steps_between(prints: Sequence[Print]) -> tuple[list[Step], list[Print]]:
    """The step to each view from the one before; and the prints less the light's own pattern."""
    unmoved = [_unmoved_share(*pair) for pair in pairwise(prints)]
    moved = [i for i, share in enumerate(unmoved) if share < _SURELY_UNMOVED]
    skins = _without_light(prints, [prints[0], *(prints[i + 1] for i in moved)])
    # Rollers turn a fruit much the same from view to view, so each turn is the next one's guess.
    matches, guess = {}, None
    for i in moved:
        match = None if guess is None else _best(skins[i], skins[i + 1], guess + _WOBBLES)
        if match is None or match.correlation < _AS_GUESSED:
            match = _best(skins[i], skins[i + 1], _ANY)
        matches[i], guess = match, match.turn if match.correlation > _AS_GUESSED else guess
    steps = [Step(_NONE, Basis.STILL)] * len(unmoved)
    if (usual := _usual(list(matches.values()))) is not None:
        for i in moved:
            steps[i] = _settled(skins[i], skins[i + 1], matches[i], usual)
        guessed = [i for i in moved if steps[i].basis == Basis.GUESSED]
        for i in guessed:
            if unmoved[i] > _UNMOVED or 2 * len(guessed) > len(moved):
                steps[i] = Step(usual, Basis.DOUBTED)
    elif moved and np.median(unmoved) < _UNMOVED:
        steps = [Step(_NONE, Basis.UNKNOWN)] * len(unmoved)
    return steps, skins


def _without_light(prints: Sequence[Print], distinct: Sequence[Print]) -> list[Print]:
    """Glare and shade stay put while skin turns."""
    if len(distinct) < _FEWEST_FOR_LIGHT:
        return list(prints)
    light = np.sort(np.array(distinct), axis=0)[len(distinct) // 2]
    return [(each - light) * (each != 0) for each in prints]


def turn_near(before: Print, after: Print, guess: Array, reach: float) -> Array | None:
    """The turn between any two views, if it is found within `reach` of `guess`."""
    candidates = _ANY + np.array([0, 0, guess[2]])
    candidates = candidates[np.linalg.norm(candidates - guess, axis=1) < reach]
    match = _best(before, after, candidates) if len(candidates) else None
    return match.turn if match and match.correlation + _cost(match.turn) > _AGAIN else None


def _usual(matches: list[_Match]) -> Array | None:
    """The turn that the most matches agree on, if they add up to a sure one."""
    if not (plausible := [match for match in matches if match.correlation > _PLAUSIBLE]):
        return None
    turns, weights = (np.array(column) for column in zip(*plausible, strict=True))
    alike = np.linalg.norm(turns[:, None] - turns, axis=2) < _MOST_WOBBLE
    support = alike * (weights - _PLAUSIBLE)
    agreed = support[support.sum(axis=1).argmax()]
    return np.asarray(agreed @ turns / agreed.sum()) if agreed.sum() > _SURE - _PLAUSIBLE else None


def _settled(before: Print, after: Print, best: _Match, usual: Array) -> Step:
    is_usual = np.linalg.norm(best.turn - usual) < _MOST_WOBBLE
    near = best if is_usual else _best(before, after, usual + _WOBBLES)
    if near.correlation > max(_PLAUSIBLE, _NEARLY_AS_GOOD * best.correlation):
        return Step(near.turn, Basis.MEASURED)
    return (
        Step(best.turn, Basis.MEASURED) if best.correlation > _SURE else Step(usual, Basis.GUESSED)
    )


def _best(before: Print, after: Print, candidates: Array) -> _Match:
    return _Match(*_search(_landmarks(before), after, candidates))


@kernel
def rotation(turn: Array) -> Array:
    """The matrix of a turn, by Rodrigues' formula."""
    x, y, z = turn[0], turn[1], turn[2]
    angle = math.sqrt(x * x + y * y + z * z) + 1e-9
    c, s, t = math.cos(angle), math.sin(angle) / angle, (1 - math.cos(angle)) / angle**2
    return np.array(
        (
            (c + t * x * x, t * x * y - s * z, t * x * z + s * y),
            (t * x * y + s * z, c + t * y * y, t * y * z - s * x),
            (t * x * z - s * y, t * y * z + s * x, c + t * z * z),
        )
    )


@kernel
def _across(index: int) -> float:
    return 2 * (index + CENTRE) / SIDE - 1


@kernel
def _binned(shading: Shading, legible: Bytes, to_crop: Array) -> Floats:
    """At each of the print's pixels, the sums of darkness and redness, and how many were summed."""
    sums, (height, width) = np.zeros((SIDE, SIDE, 3), np.float32), legible.shape
    for row in range(SIDE):
        for column in range(SIDE):
            x, y = _across(column), _across(row)
            if x * x + y * y > 1 - _LEAST_FACING**2:
                continue
            left = min(
                max(int(to_crop[0, 0] * x + to_crop[0, 1] * y + to_crop[0, 2]) - 1, 0), width - 4
            )
            top = min(
                max(int(to_crop[1, 0] * x + to_crop[1, 1] * y + to_crop[1, 2]) - 1, 0), height - 4
            )
            darkness = redness = count = np.float32(0)
            for i in range(top, top + 4):
                for j in range(left, left + 4):
                    counts = np.float32(legible[i, j])
                    darkness += counts * shading.darkness[i, j]
                    redness += counts * shading.redness[i, j]
                    count += counts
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
                detail[y, x, channel] = own / (abs(own) + _STRONG)
    return detail


@kernel
def _strongest(print_: Print, top: int, left: int) -> tuple[int, int, float]:
    row, column, most = top, left, 0.0
    for y in range(top, top + _BLOCK):
        for x in range(left, left + _BLOCK):
            energy = print_[y, x, 0] ** 2 + print_[y, x, 1] ** 2
            if energy > most:
                row, column, most = y, x, energy
    return row, column, most


@kernel
def _unmoved_share(before: Print, after: Print) -> float:
    blocks = unmoved = 0
    for top in range(0, SIDE, _BLOCK):
        for left in range(0, SIDE, _BLOCK):
            y, x, energy = _strongest(before, top, left)
            change = (after[y, x, 0] - before[y, x, 0]) ** 2 + (
                after[y, x, 1] - before[y, x, 1]
            ) ** 2
            blocks += energy > 0
            unmoved += energy > max(_ABOVE_NOISE**2, 9 * change)
    return unmoved / max(blocks, 1)


@kernel
def _landmarks(print_: Print) -> Floats:
    """(5, n): points on the ball, and the print's two values at each."""
    marks, n = np.empty((5, (SIDE // _BLOCK) ** 2), np.float32), 0
    for top in range(0, SIDE, _BLOCK):
        for left in range(0, SIDE, _BLOCK):
            row, column, energy = _strongest(print_, top, left)
            if energy:
                x, y = _across(column), _across(row)
                marks[0, n], marks[1, n], marks[2, n] = x, y, math.sqrt(1 - x * x - y * y)
                marks[3, n], marks[4, n] = print_[row, column, 0], print_[row, column, 1]
                n += 1
    return marks[:, :n].copy()


@kernel
def _correlation(marks: Floats, after: Print, turn: Array) -> float:
    """It is marked down as fewer of the landmarks stay in view, since chance then does better."""
    r, half = rotation(turn).astype(np.float32), np.float32(SIDE / 2)
    both = own = theirs = shared = np.float32(0)
    for i in range(marks.shape[1]):
        px, py, pz = marks[0, i], marks[1, i], marks[2, i]
        if r[2, 0] * px + r[2, 1] * py + r[2, 2] * pz < _LEAST_FACING:
            continue
        x = (r[0, 0] * px + r[0, 1] * py + r[0, 2] * pz) * half + np.float32(SIDE / 2 - CENTRE)
        y = (r[1, 0] * px + r[1, 1] * py + r[1, 2] * pz) * half + np.float32(SIDE / 2 - CENTRE)
        left, top = np.uint32(x), np.uint32(y)
        right, down = x - np.float32(left), y - np.float32(top)
        for c in range(2):
            upper = after[top, left, c] + right * (after[top, left + 1, c] - after[top, left, c])
            lower = after[top + 1, left, c]
            lower += right * (after[top + 1, left + 1, c] - lower)
            value, mark = upper + down * (lower - upper), marks[3 + c, i]
            both, own, theirs = both + value * mark, own + mark * mark, theirs + value * value
        shared += np.float32(1)
    if not own * theirs:
        return 0.0
    return float(
        both * math.sqrt(shared / marks.shape[1] / (own * theirs)) - _SPIN_COST * turn[2] ** 2
    )


@kernel
def _search(marks: Floats, after: Print, candidates: Array) -> tuple[Array, float]:
    """The best of the candidates, moved to the top of a parabola along each axis in turn."""
    turn, most = candidates[0].copy(), -1.0
    for candidate in candidates:
        correlation = _correlation(marks, after, candidate) - _cost(candidate)
        if correlation > most:
            turn[:], most = candidate, correlation
    most += _cost(turn)
    for step in _FINE_STEPS:
        for axis in range(3):
            turn[axis] -= step
            less = _correlation(marks, after, turn)
            turn[axis] += 2 * step
            more = _correlation(marks, after, turn)
            bend = max(2 * most - less - more, abs(more - less) / 3, 1e-9)
            turn[axis] += step * ((more - less) / (2 * bend) - 1)
            most = _correlation(marks, after, turn)
    return turn, most - _cost(turn)


@kernel
def _cost(turn: Array) -> float:
    return _SLIGHT_COST if turn[0] ** 2 + turn[1] ** 2 < _SLIGHT**2 else 0.0
