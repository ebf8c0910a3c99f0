"""A calibration: what turns one camera's pixels into millimetres."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from station.config import document
from station.config.document import Section, SettingError
from station.errors import InputError

MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 10.0

Gain = Annotated[float, Field(ge=0.1, le=10)]


class Lens(Section):
    """OpenCV's camera model, from a chessboard."""

    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float] = Field(description="k1, k2, p1, p2, k3")
    error_px: float = Field(ge=0, description="the RMS reprojection error")


class Light(Section):
    """Gains that make a grey card read grey and even."""

    white_balance: tuple[Gain, Gain, Gain] = Field(description="for red, green and blue")
    flat_field: tuple[tuple[Gain, ...], ...] = Field(
        min_length=1, max_length=64, description="rows of gains, spread evenly over the frame"
    )

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        if len({len(row) for row in self.flat_field}) > 1 or not self.flat_field[0]:
            raise SettingError(("flat_field",), "has rows of unequal length. Calibrate again.")
        return self


class WeightFit(Section):
    """From the volume that an outline suggests to the one that the scales suggest."""

    factor: float = Field(ge=0.2, le=5, description="weighed over estimated weight")
    at_cm3: PositiveFloat = Field(200, description="the volume at which the factor holds")
    exponent: float = Field(1, ge=0.5, le=1.5, description="under 1 if large fruit read heavy")


class Calibration(Section):
    format: int = Field(1, ge=1, le=1)
    mm_per_px: float | None = Field(
        None, ge=MIN_MM_PER_PX, le=MAX_MM_PER_PX, description="the scale where the square lay"
    )
    camera_height_mm: float | None = Field(
        None, ge=10, le=10_000, description="from the lens to the belt, where the square then lay"
    )
    view: Literal["above", "below"] = "above"
    camera_serial: str | None = Field(None, description="the camera that it was made for")
    frame_px: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="the [width, height] of the frames that it was made for"
    )
    lens: Lens | None = None
    light: Light | None = None
    weight: WeightFit | None = None

    def scale(self) -> float:
        if self.mm_per_px is None:
            raise InputError(
                "The calibration has no scale yet. Run `station calibrate --square-mm`."
            )
        return self.mm_per_px

    def check_camera(self, serial: str | None) -> None:
        if serial and self.camera_serial not in (None, serial):
            raise InputError(
                f"The calibration was made for camera {self.camera_serial}, not {serial}. "
                "Check that the stations' files are not swapped, or run `station calibrate`."
            )

    def check_frame(self, width_px: int, height_px: int) -> None:
        if self.frame_px and self.frame_px != (width_px, height_px):
            raise InputError(
                f"The calibration was made for frames of {self.frame_px[0]}x{self.frame_px[1]}, "
                f"not {width_px}x{height_px}. Run `station calibrate` at this resolution."
            )


def choose_calibration(mm_per_px: float | None, file: str | Path | None) -> Calibration | None:
    """The calibration that a caller means by giving a plain scale, a file or neither."""
    if file is not None:
        if mm_per_px is not None:
            raise InputError("Give either a scale in mm per pixel or a calibration, not both.")
        return document.read(Path(file), Calibration)
    if mm_per_px is None:
        return None
    if math.isnan(mm_per_px) or not MIN_MM_PER_PX <= mm_per_px <= MAX_MM_PER_PX:
        raise InputError(
            f"A scale of {mm_per_px} mm per pixel is outside {MIN_MM_PER_PX} to {MAX_MM_PER_PX:g}. "
            "Divide a known length in mm by its length in pixels."
        )
    return Calibration(mm_per_px=mm_per_px)
