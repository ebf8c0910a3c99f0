"""What the control socket can ask for."""

from typing import Literal

from pydantic import Field

from station.config.document import Section
from station.config.recipe import Name, Recipe
from station.line.routing import Assignment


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
        "close",
        "emptied",
    ]
    who: str = ""
    code: str = Field("", description="the alarm to acknowledge")
    outlet: str = Field("", description="whose carton to close, or has been changed")
    recipe: str | None = Field(None, description="a shipped name or a path")
    edited: Recipe | None = None
    outlets: dict[str, Assignment] | None = None
    note: str = ""
    version: int = Field(0, description="the one to restore, or the one that was edited")
    grower: Name | None = None
    variety: Name | None = None
