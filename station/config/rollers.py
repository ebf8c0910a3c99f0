"""The part of a line config that makes it a roller line."""

import itertools
from typing import Self

from pydantic import Field, model_validator

from station.config.document import Section, SettingError

MAX_LANES = 4
LEAST_VIEWS = 4
LEAST_SEEN_PCT = 60  # as much as two opposite views show, and a turn of 100 degrees
SEAT_SHARE = 0.25  # of the pitch: a fruit further than this from its cup's middle is not seated
_SETTLED_CUPS, _SETTLED_SHARE = 2, 0.25  # the end of the view in which a cup's frame may be lost


class Rollers(Section):
    """Cups of turning rollers, in rows across the lanes, under one camera."""

    pitch_mm: float = Field(ge=20, le=500, description="from one cup's middle to the next")
    view_mm: float = Field(
        gt=0, le=10_000, description="the length of chain over which the camera sees fruit whole"
    )
    lanes_mm: tuple[float, ...] = Field(
        (0,),
        min_length=1,
        max_length=MAX_LANES,
        description="each lane's middle, from the picture's middle, the top or left lane first",
    )
    least_seen_pct: float = Field(
        LEAST_SEEN_PCT, ge=0, le=100, description="how much skin a good grade must rest on"
    )

    @model_validator(mode="after")
    def _cups_can_be_told_apart(self) -> Self:
        if self.view_mm < (least_mm := LEAST_VIEWS * self.pitch_mm):
            raise SettingError(
                ("view_mm",),
                f"is {self.view_mm:g}, but following a fruit as it turns takes {LEAST_VIEWS} cups, "
                f"or {least_mm:g} mm. Raise the camera, or fit a wider lens.",
            )
        for first, second in itertools.pairwise(self.lanes_mm):
            if second - first < 2 * self.seat_mm:
                raise SettingError(
                    ("lanes_mm",),
                    f"has {second:g} after {first:g}. List the lanes from the top or left of the "
                    f"picture, at least {2 * self.seat_mm:g} mm apart.",
                )
        return self

    @property
    def seat_mm(self) -> float:
        """How far a seated fruit may lie from its cup's middle."""
        return SEAT_SHARE * self.pitch_mm

    @property
    def settled_mm(self) -> float:
        """How far past the view's middle a fruit may still change cups, and must be watched."""
        return self.view_mm / 2 - min(_SETTLED_CUPS * self.pitch_mm, _SETTLED_SHARE * self.view_mm)
