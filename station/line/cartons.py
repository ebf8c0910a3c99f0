"""A carton, from its first fruit until it is taken away."""

from dataclasses import dataclass
from enum import StrEnum


class Ending(StrEnum):
    FULL = "full"
    CHANGEOVER = "changeover"
    """Its lot ended, or its outlet was given another product."""
    BY_HAND = "by_hand"


@dataclass(frozen=True, slots=True)
class Carton:
    id: int
    outlet: str
    lot_id: int | None
    product: str
    fill_count: int | None
    fill_kg: float | None
    """What it is filled to, which is settled when it is begun."""
    count: int = 0
    weight_g: float = 0
    weighed: int = 0
    """How many of its fruit were weighed. The others' weights are estimates."""
    unsure: bool = False
    """Whether it may hold more: fruit were on their way when the board or the service was lost."""
    ending: Ending | None = None
    taken: bool = False

    def is_filled_by(self, count: int, weight_g: float) -> bool:
        """Whether it would be full with so much more."""
        if self.fill_count:
            return self.count + count >= self.fill_count
        return self.weight_g + weight_g >= 1000 * (self.fill_kg or 0)


@dataclass(frozen=True, slots=True)
class Leftovers:
    """What the last run left at the outlets."""

    cartons: tuple[Carton, ...] = ()
    next_id: int = 1
    unsure: bool = False
    """Whether it ended without warning, with fruit on the belt."""
