"""A weigh cell's word on a fruit, held against what the pictures make it."""

from typing import NamedTuple

from station.grading.verdict import Doubt

# As shares of the estimate. Density and shape explain less than this, and a small second fruit
# under a large one explains more.
LIGHTEST, HEAVIEST = 0.7, 1.4


class Weight(NamedTuple):
    grams: float | None
    doubt: Doubt | None
    """None if it is the weigh cell's, and else why it is the estimate."""
    crowded: bool = False
    """Whether the cup holds more than the pictures show."""


class Weighing(NamedTuple):
    net_g: float | None
    """None if the cup gave no reading, or has no tare to trust."""
    correction: float = 1
    """What weighed fruit have lately come to, as a share of their estimates."""

    def against(self, estimate_g: float | None) -> Weight:
        expected_g = estimate_g and estimate_g * self.correction
        if self.net_g is None:
            return Weight(expected_g, Doubt.NO_WEIGHT)
        if expected_g and not LIGHTEST <= self.net_g / expected_g <= HEAVIEST:
            return Weight(expected_g, Doubt.WEIGHT_AT_ODDS, crowded=self.net_g > expected_g)
        return Weight(self.net_g, None)
