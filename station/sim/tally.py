"""Where the fruit physically went, against where they should have."""

from dataclasses import dataclass

from station.config.recipe import RECHECK
from station.sim.belt import Body

UNSCORED = ""
"""What a fruit earns if the cameras show something else, such as a video."""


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

    def add(self, body: Body, earned: str) -> None:
        if earned == UNSCORED:
            self.unscored += 1
        elif body.landed == RECHECK:
            self.rechecked += 1
            self.rechecked_untouched += earned != RECHECK and not body.touched
        elif body.landed == earned:
            self.as_commanded += 1
        else:
            self.misrouted += 1
