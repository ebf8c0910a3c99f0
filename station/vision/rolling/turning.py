"""How far a fruit turned between its views, from the pattern of its skin."""

import math
from collections.abc import Sequence
from enum import Enum
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from station.vision.compiled import Array
from station.vision.rolling.prints import Print, best_turn, cost_of, unmoved_share, without_light

# These were set on the fruit of `turning`, and on rendered balls.
# Shares of the blocks, which show a pattern and show it again in the same place. On skin that has
# no pattern, the light alone may reach the first.
_UNMOVED, _SURELY_UNMOVED = 0.5, 0.88
_SURE, _PLAUSIBLE = 0.5, 0.25  # correlations: for any turn, and for one like the fruit's others
_AS_GUESSED = 0.35  # the correlation at which no other turn is looked for
_AGAIN = 0.45  # the correlation at which skin is known again after a whole turn
_NEARLY_AS_GOOD = 0.7  # of the best correlation
_SEARCH_STEP, _MOST_TURN, _MOST_WOBBLE = np.radians([3.5, 60, 11])


def _turns_within(reach: float) -> Array:
    steps = np.arange(-(reach // _SEARCH_STEP), reach // _SEARCH_STEP + 1) * _SEARCH_STEP
    return np.array([(x, y, 0) for x in steps for y in steps if math.hypot(x, y) <= reach])


_ANY, _WOBBLES, _NONE = _turns_within(_MOST_TURN), _turns_within(_MOST_WOBBLE), np.zeros(3)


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


def steps_between(prints: Sequence[Print]) -> tuple[list[Step], list[Print]]:
    """The step to each view from the one before; and the prints less the light's own pattern."""
    unmoved = [unmoved_share(*pair) for pair in pairwise(prints)]
    moved = [i for i, share in enumerate(unmoved) if share < _SURELY_UNMOVED]
    skins = without_light(prints, [prints[0], *(prints[i + 1] for i in moved)])
    # Rollers turn a fruit much the same from view to view, so each turn is the next one's guess.
    matches, guess = {}, None
    for i in moved:
        match = None if guess is None else _best(skins[i], skins[i + 1], guess + _WOBBLES)
        if match is None or match.correlation < _AS_GUESSED:
            match = _best(skins[i], skins[i + 1], _ANY)
        matches[i], guess = match, match.turn if match.correlation > _AS_GUESSED else guess
    steps = [Step(_NONE, Basis.STILL)] * len(unmoved)
    # Where the pattern stays put, what is left may be a video's own blocks, which seem to turn.
    stays_put = bool(moved) and median(unmoved) >= _UNMOVED
    credible = [m for m in matches.values() if m.correlation > (_SURE if stays_put else _PLAUSIBLE)]
    if (usual := _usual(credible)) is not None:
        for i in moved:
            steps[i] = _settled(skins[i], skins[i + 1], matches[i], usual)
        guessed = [i for i in moved if steps[i].basis == Basis.GUESSED]
        for i in guessed:
            if unmoved[i] > _UNMOVED or 2 * len(guessed) > len(moved):
                steps[i] = Step(usual, Basis.DOUBTED)
    elif moved and not stays_put:
        steps = [Step(_NONE, Basis.UNKNOWN)] * len(unmoved)
    return steps, skins


def turn_near(before: Print, after: Print, guess: Array, reach: float) -> Array | None:
    """The turn between any two views, if it is found within `reach` of `guess`."""
    candidates = _ANY + np.array([0, 0, guess[2]])
    candidates = candidates[np.linalg.norm(candidates - guess, axis=1) < reach]
    match = _best(before, after, candidates) if len(candidates) else None
    return match.turn if match and match.correlation + cost_of(match.turn) > _AGAIN else None


def _usual(matches: list[_Match]) -> Array | None:
    """The turn that the most matches agree on, if they add up to a sure one."""
    if not matches:
        return None
    turns, weights = (np.array(column) for column in zip(*matches, strict=True))
    alike = np.linalg.norm(turns[:, None] - turns, axis=2) < _MOST_WOBBLE
    support = alike * (weights - _PLAUSIBLE)
    agreed = support[support.sum(axis=1).argmax()]
    return np.asarray(agreed @ turns / agreed.sum()) if agreed.sum() > _SURE - _PLAUSIBLE else None


def _settled(before: Print, after: Print, best: _Match, usual: Array) -> Step:
    is_usual = math.dist(best.turn, usual) < _MOST_WOBBLE
    near = best if is_usual else _best(before, after, usual + _WOBBLES)
    if near.correlation > max(_PLAUSIBLE, _NEARLY_AS_GOOD * best.correlation):
        return Step(near.turn, Basis.MEASURED)
    return (
        Step(best.turn, Basis.MEASURED) if best.correlation > _SURE else Step(usual, Basis.GUESSED)
    )


def _best(before: Print, after: Print, candidates: Array) -> _Match:
    return _Match(*best_turn(before, after, candidates))
