"""One camera's part of a line config."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from station.config.document import RelativePath, Section, SettingError

_Side = Annotated[int, Field(ge=16)]
Region = tuple[NonNegativeInt, NonNegativeInt, _Side, _Side]
"""Left, top, width and height, in a frame's pixels."""


class CameraConfig(Section):
    """A setting that is left out stays as the camera has it."""

    driver: Literal["genicam", "uvc", "simulated"]
    trigger: Literal["hardware", "software", "free"] = "hardware"
    delay_ms: tuple[NonNegativeFloat, NonNegativeFloat] = Field(
        (0, 60), description="the [least, most] time from an exposure to its frame's arrival"
    )
    travel: Literal["right", "left", "down", "up"] = Field(
        "right", description="which way fruit cross the picture, for free run"
    )
    serial: str | None = Field(None, description="as `station cameras` lists it")
    cti: RelativePath | None = Field(None, description="the maker's GenTL producer")
    device: RelativePath | None = Field(None, description="a /dev/v4l/by-id path or a video file")
    pixel_format: str | None = None
    region_px: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt] | None = Field(
        None, description="[left, top, width, height]"
    )
    exposure_us: PositiveFloat | None = None
    gain_db: float | None = None
    white_balance: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(
        None, description="gains for [red, green, blue]"
    )
    frame_rate: PositiveFloat | None = Field(None, description="frames a second in free run")
    trigger_source: str = Field("Line0", description="the camera's input for a hardware trigger")
    link_mb_s: PositiveFloat = Field(110, description="110 for GigE, 350 for USB 3")

    @model_validator(mode="after")
    def _suits_the_driver(self) -> Self:
        if self.delay_ms[0] > self.delay_ms[1]:
            raise SettingError(("delay_ms",), "has the greater time first. Swap them.")
        if self.driver == "genicam" and not self.serial:
            raise SettingError(("serial",), "is missing. Take it from `station cameras`.")
        if self.driver == "uvc" and not self.device:
            raise SettingError(("device",), "is missing. Take it from `station cameras`.")
        if self.driver == "uvc" and self.trigger != "free":
            raise SettingError(("trigger",), "must be free: a UVC camera has no trigger.")
        return self
