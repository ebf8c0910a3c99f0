"""recording.yaml, which says how to read a folder of raw frames from the line."""

from pydantic import Field

from station.config.calibration import Calibration
from station.config.camera import Region
from station.config.document import Section

RECORDING_FILE = "recording.yaml"


class RecordedStation(Section):
    pixel_format: str
    calibration: Calibration | None = None
    roi_px: Region | None = None


class Recording(Section):
    format: int = Field(1, ge=1, le=1)
    recipe: str
    recipe_version: str
    stations: tuple[RecordedStation, ...] = Field(min_length=1, description="station1 first")
    least_seen_pct: float | None = Field(
        None, ge=0, le=100, description="only from rollers, where each picture is a strip of views"
    )
