"""What one camera saw of one fruit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from station.vision.compiled import Floats
from station.vision.features.catalogue import INDEX


class Seen(StrEnum):
    FRUIT = "fruit"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    GREYSCALE = "greyscale"


class Flaw(StrEnum):
    """What keeps a fruit that was measured from being trusted."""

    TOO_DARK = "too_dark"
    BURNT_OUT = "burnt_out"
    OUT_OF_FOCUS = "out_of_focus"
    FLAT = "flat"
    HIDDEN = "hidden"
    SEVERAL = "several"


@dataclass(frozen=True, slots=True)
class View:
    """Small enough to cross between processes for every frame."""

    seen: Seen
    measured_as: str
    """The version of the recipe's measuring settings. A change of limits alone keeps it."""
    features: Floats | None = field(default=None, compare=False)
    """In the order of `catalogue.FEATURES`, with NaN for what could not be measured."""
    cut: bool = False
    touching: bool = False
    volume_cm3: float | None = None
    """Corrected by the calibration's fit to weighed fruit."""
    height_mm: float | None = None
    """From stem to calyx, if the view shows one of them from the side."""
    equator_mm: float | None = None
    """The width across that axis, in such a view."""
    end_on: bool = False
    """Whether the view looks down the fruit's axis, so that its outline is the equator."""
    flaw: Flaw | None = None
    own_kinds: tuple[tuple[str, float], ...] = ()
    """The name of each kind of defect that the user taught, and the percentage that it covers."""
    problem: str = ""

    def value(self, feature: str) -> float | None:
        if self.features is None:
            return None
        value: float = self.features.item(INDEX[feature])
        return value if value == value else None


@dataclass(frozen=True, slots=True)
class Surface:
    """What the views of a rolling fruit say together."""

    views: int
    seen_pct: float
    """How much of the skin faced the camera in one of them."""
    turned_deg: float
    figures: Mapping[str, float | None] = field(default_factory=dict)
    """Those of a Verdict's that the map gives. It gives none if the turn could not be measured."""
    own_kinds: tuple[tuple[str, float], ...] = ()
