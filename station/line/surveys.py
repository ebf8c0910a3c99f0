"""What the controller and a roller line's camera say to each other.

The camera says where fruit lie in a frame, and holds the frame. Only the controller knows which
cup that is, so it says which fruit to look at, and when one has been seen for the last time.
"""

from dataclasses import dataclass
from typing import NamedTuple

from station.line.clocks import Window

BAND_CELLS, BAND_CELL_DEG = 8, 15
BAND_ROWS = 3
BAND_COLOURS = 2 * BAND_ROWS


class Place(NamedTuple):
    """Where a fruit lies in a frame."""

    along_mm: float
    """Past the middle of the picture, in the direction of travel."""
    across_mm: float
    """Below that middle, or to the right of it."""
    width_mm: float
    """Of a disc with its area."""
    length_mm: float
    """Its greatest, whichever way it lies."""
    cut: bool = False
    touching: bool = False
    band: bytes = b""
    """The skin of a whole fruit, in cells along the way that it rolls. Each row of a cell has the
    thousandths of its light that are red and green, as float32."""


@dataclass(frozen=True, slots=True)
class Survey:
    """Every fruit in one frame."""

    frame_id: int
    exposed_s: Window
    places: tuple[Place, ...]


class Subject(NamedTuple):
    place: int
    """Among the survey's places."""
    fruit_id: int
    measured_as: str
    """The version of the measurer that the fruit's own program needs."""


@dataclass(frozen=True, slots=True)
class LookAt:
    """Measure these fruit in a frame, and let go of it."""

    frame_id: int
    subjects: tuple[Subject, ...]


@dataclass(frozen=True, slots=True)
class LayOut:
    """Lay a fruit's views on one map, and answer with a Sighting."""

    fruit_id: int


Order = LookAt | LayOut
