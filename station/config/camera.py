"""One camera's part of a line config."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from station.config.document import RelativePath, Section, SettingError

_Side = Annotated[int, Field(ge=16)]
Region = tuple[NonNegativeInt, NonNegativeInt, _Side, _Side]
"""Left, top, width and height, in a frame's pixels."""


class CameraConfig(Section):
    """A setting with no default stays as the camera has it, but never automatic."""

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
    focus: NonNegativeInt | None = Field(None, description="a UVC camera's, in its own units")
    trigger_source: str | None = Field(
        None, description="the camera's input for a hardware trigger; its first line by default"
    )
    trigger_edge: Literal["rising", "falling"] = "rising"
    link: str | None = Field(None, description="a name for the port that it shares with others")
    link_mb_s: PositiveFloat = Field(110, description="110 for GigE, 350 for USB 3")
    throughput_mb_s: PositiveFloat | None = Field(
        None, description="the most that it may send; its share of its link by default"
    )
    # Every network carries 1500. IPv4 requires 576, and no adapter's jumbo frames pass 16384.
    packet_bytes: int = Field(1500, ge=576, le=16_384, description="for GigE; at most the MTU")
    features: dict[str, str] = Field(
        {}, description="any other GenICam features by name, written last and in this order"
    )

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
        if self.driver == "uvc" and self.features:
            raise SettingError(("features",), "are for GenICam. Remove them, and use v4l2-ctl.")
        if self.driver == "genicam" and self.focus is not None:
            raise SettingError(("focus",), "is for UVC. Remove it, and focus the lens by hand.")
        return self


def with_shares(cameras: Sequence[CameraConfig]) -> list[CameraConfig]:
    """Those on a named link that give no throughput part what the others leave of it."""
    shared = []
    for i, camera in enumerate(cameras):
        if camera.link is not None and camera.throughput_mb_s is None:
            sharers = [c for c in cameras if c.link == camera.link]
            taken = [c.throughput_mb_s for c in sharers if c.throughput_mb_s]
            left_mb_s = min(c.link_mb_s for c in sharers) - sum(taken)
            if left_mb_s <= 0:
                problem = "has nothing left for this camera. Lower the others' throughput_mb_s."
                raise SettingError((i, "camera", "link"), problem)
            share_mb_s = left_mb_s / (len(sharers) - len(taken))
            camera = camera.model_copy(update={"throughput_mb_s": share_mb_s})
        shared.append(camera)
    return shared
