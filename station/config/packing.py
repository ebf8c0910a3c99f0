"""The parts of a line config that say what an outlet packs, and how fruit are weighed."""

from typing import Annotated

from pydantic import Field

from station.config.document import Section

Share = Annotated[float, Field(gt=0, le=1000, description="its part, against its partners' shares")]
FillCount = Annotated[int, Field(ge=1, le=100_000, description="the fruit in a full carton")]
FillKg = Annotated[float, Field(gt=0, le=2000, description="the least weight of a full carton")]


class Weigher(Section):
    """A weigh cell under each lane of cups, which the PLC reads."""

    offset_mm: float = Field(
        gt=0, description="from the cup sensor to a cup's middle as the PLC takes its weight"
    )
    cups: int = Field(ge=1, le=10_000, description="how many there are round one lane's chain")
    drift_g: float = Field(5, gt=0, le=500, description="how far a tare may move with no alarm")
