"""Where the fruit physically went, against where they should have."""

from dataclasses import dataclass

from station.config.recipe import RECHECK
from station.grading.verdict import Doubt
from station.sim.belt import Body

UNSCORED = ""
"""What a fruit earns if the cameras show something else, such as a video."""

Earned = str | tuple[str, ...]
"""An outlet, or several partners of which any will do."""


def earned_by(outlets: tuple[str, ...] | Doubt) -> Earned:
    if isinstance(outlets, Doubt):
        return RECHECK
    return outlets if len(outlets) > 1 else outlets[0]


def is_among(landed: str | None, earned: Earned | None) -> bool:
    return landed in earned if isinstance(earned, tuple) else landed == earned


@dataclass(slots=True)
class Tally:
    fed: int = 0
    as_commanded: int = 0
    rechecked: int = 0
    misrouted: int = 0
    unscored: int = 0
    rechecked_untouched: int = 0
    """Of `rechecked`: those that earned an outlet, and that no fault came near."""

    @property
    def on_belt(self) -> int:
        return self.fed - self.as_commanded - self.rechecked - self.misrouted - self.unscored

    def add(self, body: Body, earned: Earned) -> None:
        if earned == UNSCORED:
            self.unscored += 1
        elif body.landed == RECHECK:
            self.rechecked += 1
            self.rechecked_untouched += earned != RECHECK and not body.touched
        elif is_among(body.landed, earned):
            self.as_commanded += 1
        else:
            self.misrouted += 1
