"""The one place where a grade is decided, for the line, replays and previews alike."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from station.config.recipe import Recipe
from station.grading.verdict import Doubt

# A closer look could not make a reject any worse.
_MOOT_FOR_A_REJECT = Doubt.CUT, Doubt.HIDDEN, Doubt.NOT_TURNED
# When the limits alone reject a fruit, the model's doubts cannot save it.
_THE_MODELS = Doubt.UNFAMILIAR, Doubt.LOW_CONFIDENCE


class Opinion(NamedTuple):
    """What the model makes of a fruit."""

    rank: int
    """The best grade that it allows, as a place in the recipe's grades."""
    confidence: float
    spoilt: bool = False
    """Whether it finds the fruit unfit for sale in any grade."""


class Decision(NamedTuple):
    rank: int
    doubt: Doubt | None


def decide(
    recipe: Recipe, opinion: Opinion, within_limits: Sequence[bool], doubts: Collection[Doubt]
) -> Decision:
    """The best grade that both the model and that grade's limits allow, and any cause to recheck.

    `within_limits` is by grade, and `doubts` come gravest first.
    """
    last = len(within_limits) - 1
    rank = next((i for i in range(opinion.rank, last) if within_limits[i]), last)
    rejected = rank == last and recipe.reject_grade is not None
    causes = list(doubts)
    if not within_limits[rank] or (opinion.spoilt and not rejected):
        causes.append(Doubt.OUT_OF_LIMITS)
    if opinion.confidence < recipe.min_confidence:
        causes.append(Doubt.LOW_CONFIDENCE)
    moot: tuple[Doubt, ...] = ()
    if rejected:
        moot = _MOOT_FOR_A_REJECT + (() if any(within_limits[:last]) else _THE_MODELS)
    return Decision(rank, next((cause for cause in causes if cause not in moot), None))
