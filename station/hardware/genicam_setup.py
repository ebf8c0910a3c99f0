"""A camera's config, applied to its features in the order that the makers require."""

import re

from station.config.camera import CameraConfig
from station.hardware.camera import CameraError
from station.hardware.genicam_link import set_link
from station.hardware.genicam_nodes import Nodes

# Each of these would change the picture after the grey card was taken.
_AUTOMATIC = (
    "ExposureAuto",
    "GainAuto",
    "BalanceWhiteAuto",
    "BlackLevelAuto",
    "ContrastAuto",
    "HueAuto",
    "SaturationAuto",
    "SharpnessAuto",
    "pgrExposureCompensationAuto",
)
_EXPOSURE = "ExposureTime", "ExposureTimeAbs"
_GAIN = "Gain", "GainAbs"
_RATIO = "BalanceRatio", "BalanceRatioAbs"
_RATE = "AcquisitionFrameRate", "AcquisitionFrameRateAbs"
_RATE_SWITCHES = "AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled"
_COLOURS = "Red", "Green", "Blue"
# Hikrobot's cameras have only the burst, and the oldest GigE ones call a frame an acquisition.
_FRAME_TRIGGERS = "FrameStart", "FrameBurstStart", "AcquisitionStart"
_EDGES = {"rising": "RisingEdge", "falling": "FallingEdge"}
_INTEGER_UNITY = 1024  # of a ratio that is an integer, as in Hikrobot's SDK samples
_MOST_RATIO = 16  # no camera goes higher, so a greater one is already in the camera's units
# Sony's global-shutter sensors count their gain from 0 to at least 24 dB, in tenths.
_RAW_PER_DB, _LEAST_RAW_SPAN = 10, 240


def set_up(nodes: Nodes, config: CameraConfig) -> None:
    _stop_triggers(nodes)  # a trigger that is on locks its source, and on some the exposure mode
    nodes.prefer("AcquisitionMode", "Continuous")
    _set_frame(nodes, config)  # which decides what else is available, and within what limits
    set_link(nodes, config)
    for name in _AUTOMATIC:
        nodes.prefer(name, "Off")
    _limit_rate(nodes, False, config)  # or an old rate would bound the exposure
    nodes.prefer("ExposureMode", "Timed")
    if config.exposure_us:
        nodes.set("exposure_us", config.exposure_us, *_EXPOSURE)
    if config.gain_db is not None:
        _set_gain(nodes, config.gain_db)
    if config.white_balance:
        _set_white_balance(nodes, config.white_balance)
    if config.trigger != "free":
        _set_trigger(nodes, config)
    elif config.frame_rate:
        _limit_rate(nodes, True, config)
        nodes.set("frame_rate", config.frame_rate, *_RATE)
    for name, text in config.features.items():
        nodes.set_from_text("features", text, name)


def still_automatic(nodes: Nodes) -> tuple[str, ...]:
    return tuple(name for name in _AUTOMATIC if nodes.value(name) not in ("Off", None))


def left_to_the_camera(nodes: Nodes, config: CameraConfig) -> list[str]:
    """Each setting of the picture that the config leaves out, as a line that would fix it."""
    lines = []
    if config.exposure_us is None and (exposure_us := nodes.value(*_EXPOSURE)):
        lines.append(f"exposure_us: {exposure_us:.0f}")
    if config.gain_db is None and "GainRaw" not in config.features:
        if (gain_db := nodes.value(*_GAIN)) is not None:
            lines.append(f"gain_db: {gain_db:.1f}")
        elif (raw := nodes.value("GainRaw")) is not None:
            lines.append(f"features: {{GainRaw: {raw}}}")
    if config.white_balance is None and nodes.name(*_RATIO):
        unity = _INTEGER_UNITY if nodes.is_integer(*_RATIO) else 1
        ratios = [
            (nodes.value(*_RATIO) or unity) / unity
            if nodes.prefer("BalanceRatioSelector", c)
            else 1
            for c in _COLOURS
        ]
        lines.append(f"white_balance: [{', '.join(f'{ratio:.2f}' for ratio in ratios)}]")
    return lines


def _stop_triggers(nodes: Nodes) -> None:
    """Any other trigger that was left on would hold back every frame."""
    selectors = nodes.choices("TriggerSelector")
    for selector in selectors:
        if nodes.prefer("TriggerSelector", selector):
            nodes.prefer("TriggerMode", "Off")
    if not selectors:
        nodes.prefer("TriggerMode", "Off")


def _set_frame(nodes: Nodes, config: CameraConfig) -> None:
    if config.pixel_format:
        nodes.set("pixel_format", config.pixel_format, "PixelFormat")
    if config.region_px:
        left, top, width, height = config.region_px
        for centring in ("CenterX", "CenterY"):  # Basler's, which lock the offsets
            nodes.prefer(centring, False)
        # The old offsets could leave no room for the new size.
        steps = ("OffsetX", 0), ("OffsetY", 0), ("Width", width), ("Height", height)
        for name, value in (*steps, ("OffsetX", left), ("OffsetY", top)):
            if value or nodes.name(name):
                nodes.set("region_px", value, name)


def _limit_rate(nodes: Nodes, limited: bool, config: CameraConfig) -> None:
    """A camera drops the triggers that come faster than its limit."""
    if config.trigger == "free" and not config.frame_rate:
        return
    for switch in _RATE_SWITCHES:
        nodes.prefer(switch, limited)
    if limited:  # on a Grasshopper3 this also switches the limit on
        nodes.prefer("AcquisitionFrameRateAuto", "Off")


def _set_gain(nodes: Nodes, gain_db: float) -> None:
    nodes.prefer("GainSelector", "All")
    raw = nodes.node("GainRaw")
    if raw is None or nodes.name(*_GAIN):
        nodes.set("gain_db", gain_db, *_GAIN)
    elif raw.min <= 0 and raw.max >= _LEAST_RAW_SPAN:
        nodes.set("gain_db", gain_db * _RAW_PER_DB, "GainRaw")
    elif gain_db == 0:
        nodes.set("gain_db", raw.min, "GainRaw")
    else:
        raise CameraError(
            f"{nodes.whose} counts its gain from {raw.min} to {raw.max}, in units of its own. "
            "In place of gain_db, give `features: {GainRaw: N}`, with N from its manual."
        )


def _set_white_balance(nodes: Nodes, ratios: tuple[float, float, float]) -> None:
    wanted = dict(zip(_COLOURS, ratios, strict=True))
    offered = nodes.choices("BalanceRatioSelector")
    if offered and "Green" not in offered:
        green = wanted.pop("Green")
        wanted = {colour: ratio / green for colour, ratio in wanted.items()}
    for colour, ratio in wanted.items():
        nodes.set("white_balance", colour, "BalanceRatioSelector")
        unity = _INTEGER_UNITY if nodes.is_integer(*_RATIO) and ratio <= _MOST_RATIO else 1
        nodes.set("white_balance", ratio * unity, *_RATIO)


def _set_trigger(nodes: Nodes, config: CameraConfig) -> None:
    if selectors := nodes.choices("TriggerSelector"):
        selector = next((s for s in _FRAME_TRIGGERS if s in selectors), _FRAME_TRIGGERS[0])
        nodes.set("trigger", selector, "TriggerSelector")
        if selector == "FrameBurstStart":
            nodes.prefer("AcquisitionBurstFrameCount", 1)
    if config.trigger == "software":
        nodes.set("trigger", "Software", "TriggerSource")
    else:
        source = config.trigger_source or _first_input(nodes)
        if nodes.prefer("LineSelector", source):
            nodes.prefer("LineMode", "Input")
        nodes.set("trigger_source", source, "TriggerSource")
        if nodes.name("TriggerActivation"):
            nodes.set("trigger_edge", _EDGES[config.trigger_edge], "TriggerActivation")
    nodes.prefer("TriggerOverlap", "ReadOut")  # or a Blackfly S drops a trigger during a readout
    nodes.set("trigger", "On", "TriggerMode")


def _first_input(nodes: Nodes) -> str:
    """Makers count their lines from 0 or from 1, and put the isolated input first."""
    lines = [name for name in nodes.choices("TriggerSource") if re.fullmatch(r"Line\d", name)]
    if not lines:
        raise CameraError(
            f"{nodes.whose} has no input line for a trigger. Set its trigger to software or free."
        )
    return min(lines)
