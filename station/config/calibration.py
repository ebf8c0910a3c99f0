"""A calibration: what turns one camera's pixels into millimetres."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from station.config import document
from station.config.document import Section, SettingError
from station.errors import InputError

MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 10.0
MOST_HEIGHT_MM = 10_000
FORMAT = 2

Gain = Annotated[float, Field(ge=0.1, le=10)]
Side = Literal["above", "below"]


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
    format: int = Field(FORMAT, ge=FORMAT, le=FORMAT)
    mm_per_px: float | None = Field(
        None, ge=MIN_MM_PER_PX, le=MAX_MM_PER_PX, description="the scale where the square lay"
    )
    camera_height_mm: float | None = Field(
        None,
        ge=10,
        le=MOST_HEIGHT_MM,
        description="from the lens to the belt, where the square lay",
    )
    mid_height: bool = Field(False, description="whether the square lay at the fruit's mid-height")
    view: Side = "above"
    camera_serial: str | None = Field(None, description="the camera that it was made for")
    frame_px: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="the [width, height] of the frames that it was made for"
    )
    lens: Lens | None = None
    light: Light | None = None
    weight: WeightFit | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, content: object) -> object:
        """Format 1 could not say `mid_height`, so one with no height stays in `doubt`."""
        if isinstance(content, dict) and str(content.get("format")).strip() == "1":
            return content | {"format": 2}
        return content

    @model_validator(mode="after")
    def _square_lay_at_one_level(self) -> Self:
        if self.mid_height and self.camera_height_mm:
            raise SettingError(
                ("mid_height",),
                "is true, but camera_height_mm puts the square on the belt. Keep one.",
            )
        return self

    @property
    def doubt(self) -> str | None:
        """Why its sizes cannot be trusted, with the remedy."""
        if self.mm_per_px is None or self.camera_height_mm or self.mid_height:
            return None
        return (
            "The calibration has no camera height. If its square lay on the belt, sizes may be out "
            "by a third: run `station calibrate` on this file with --ball, or with "
            "--camera-height-mm. If it lay at the fruit's mid-height, say so with --mid-height."
        )

    @property
    def known_view(self) -> Side | None:
        """With no height, `above` may be only the default, since nothing depends on it."""
        return self.view if self.camera_height_mm or self.view == "below" else None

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
    return Calibration(mm_per_px=mm_per_px, mid_height=True)
