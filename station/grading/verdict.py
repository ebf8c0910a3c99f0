"""What the station concluded about one fruit."""

from dataclasses import dataclass
from enum import StrEnum


class Doubt(StrEnum):
    """Why a fruit goes to recheck."""

    EMPTY = "empty"
    UNREADABLE = "unreadable"
    GREYSCALE = "greyscale"
    TOUCHING = "touching"
    WRONG_RECIPE = "wrong_recipe"
    TOO_DARK = "too_dark"
    BURNT_OUT = "burnt_out"
    OUT_OF_FOCUS = "out_of_focus"
    FLAT = "flat"
    SEVERAL = "several"
    NOT_THIS_FRUIT = "not_this_fruit"
    IMPOSSIBLE_SIZE = "impossible_size"
    HIDDEN = "hidden"
    CUT = "cut"
    NOT_TURNED = "not_turned"
    UNFAMILIAR = "unfamiliar"
    LOW_CONFIDENCE = "low_confidence"
    OUT_OF_LIMITS = "out_of_limits"
    NO_WEIGHT = "no_weight"
    WEIGHT_AT_ODDS = "weight_at_odds"
    # The line's own causes.
    MISSING_VIEW = "missing_view"
    AMBIGUOUS_FRAME = "ambiguous_frame"
    CROWDED = "crowded"
    OVERLOAD = "overload"
    LATE = "late"
    UNKNOWN_SIZE = "unknown_size"
    NO_OUTLET = "no_outlet"
    BOARD_REFUSED = "board_refused"
    SHARED_CUP = "shared_cup"
    UNSEATED = "unseated"
    OUTLETS_FULL = "outlets_full"


GRADED = "graded"


@dataclass(frozen=True, slots=True, kw_only=True)
class Measurements:
    """A fruit's figures over all its views. None is a figure that could not be measured."""

    diameter_mm: float | None = None
    height_mm: float | None = None
    weight_g: float | None = None
    roundness: float | None = None
    shape_score: float | None = None
    defect_pct: float | None = None
    defect_mm2: float | None = None
    defect_largest_mm2: float | None = None
    defect_length_mm: float | None = None
    defect_count: float | None = None
    blush_pct: float | None = None
    green_pct: float | None = None
    decay_pct: float | None = None
    damage_pct: float | None = None
    blemish_pct: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict(Measurements):
    status: str
    """GRADED, or the Doubt that left the fruit without a grade."""
    reason: str
    model_grade: str | None = None
    confidence: float | None = None
    grade: str | None = None
    size_class: str | None = None
    colour_band: str | None = None
    weighed: bool = False
    """Whether `weight_g` is the weigh cell's. If not, it is estimated from the pictures."""
    estimate_g: float | None = None
    """On a line with a weigh cell: the pictures' own estimate, with no correction."""
    weight_doubt: Doubt | None = None
    """Why the weigh cell's word is not taken. It means recheck only where weight matters."""
    own_kinds_pct: tuple[tuple[str, float], ...] = ()
    """Each kind of defect that the user taught, and how much of the skin it covers."""
    seen_pct: float | None = None
    """How much of a rolling fruit's skin was seen."""
    doubt: Doubt | None = None
    """If set, the fruit belongs in recheck whatever its grade."""

    @classmethod
    def ungraded(cls, doubt: Doubt, reason: str) -> Verdict:
        return cls(status=doubt.value, reason=reason, doubt=doubt)
