"""What the control socket can ask for."""

import time
from typing import Literal

from pydantic import Field

from station.config.document import Section
from station.config.recipe import Name, Recipe
from station.errors import StaleError, StationError
from station.line.routing import Assignment, Program
from station.records.database import NO_LOT
from station.service.adjustments import Adjustment


class Request(Section):
    command: Literal[
        "status",
        "start",
        "stop",
        "reset",
        "acknowledge",
        "recipe",
        "apply",
        "restore",
        "start_lot",
        "end_lot",
        "look",
        "photograph",
        "adjust",
        "close",
        "emptied",
    ]
    who: str = ""
    seen_lot: int | None = Field(None, description="the lot that was on screen, or 0 for none")
    seen_version: int | None = Field(None, description="the version that was on screen")
    expires_s: float | None = Field(None, description="on the computer's monotonic clock")
    code: str = Field("", description="the alarm to acknowledge")
    outlet: str = Field("", description="whose carton to close, or has been changed")
    recipe: str | None = Field(None, description="a shipped name or a path")
    seen_carton: int | None = Field(None, description="the one that was on screen there")
    edited: Recipe | None = None
    outlets: dict[str, Assignment] | None = None
    note: str = ""
    version: int = Field(0, description="the one to restore, or the one that was edited")
    grower: Name | None = None
    variety: Name | None = None
    station: int = Field(0, ge=0, description="the camera, from 0")
    adjustment: Adjustment = Adjustment()

    def check(self, program: Program) -> None:
        """Refuse it if its sender has given up waiting, or saw another lot or version."""
        if self.expires_s is not None and time.monotonic() > self.expires_s:
            raise StationError(
                "That took too long to reach the line, so it was dropped. Try again."
            )
        if self.seen_lot not in (None, program.lot_id or NO_LOT):
            now = f"Lot {program.lot_id} was started" if program.lot_id else "The lot was ended"
            raise StaleError(f"{now} meanwhile, so nothing was done. Look again.")
        edited = self.version if self.command == "apply" else None
        if {self.seen_version, edited} - {None, program.number}:
            raise StaleError(
                f"Someone changed the recipe meanwhile, to {program.judge.recipe.name} version "
                f"{program.number}, so nothing was done. Look again."
            )
