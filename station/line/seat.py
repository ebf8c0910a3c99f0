"""One cup of one lane, as the camera has seen it so far."""

from dataclasses import dataclass

from station.line.fruit import Fruit


@dataclass(slots=True)
class Seat:
    fruit: Fruit | None = None
    held: int | None = None
    """How many fruit the last frame showed in it, or None before the first."""
    empty_frames: int = 0
    """In a row, up to the last."""
    width_mm: float | None = None
    band: bytes = b""
    """Both of its fruit, when that was last seen whole."""
    looks: int = 0
