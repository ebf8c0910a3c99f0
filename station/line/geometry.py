"""Where to fire a paddle, and how much room it needs.

A fruit's coordinate is the belt position at which it passed the origin of the outlets' offsets,
so a fruit further back has a larger one.
"""

from dataclasses import dataclass

from station.config.line import LineConfig, Outlet


@dataclass(frozen=True, slots=True)
class Stroke:
    travel_mm: float
    """Fire when the fruit's middle has come this far."""
    room_ahead_mm: float
    room_behind_mm: float
    """From the fruit's middle to the nearest skin of its neighbours."""


def plan_stroke(outlet: Outlet, config: LineConfig, speed_mm_s: float) -> Stroke:
    """A stroke that meets the fruit, and only the fruit, whatever the belt does next.

    The paddle needs `lag_ms` to extend, and the fruit keeps moving meanwhile. The lead suits the
    present speed as far as it can while still hitting on a belt that stops or runs flat out.
    """
    fastest, slack, half = config.belt.fastest_mm_s, config.slack_mm, outlet.width_mm / 2
    lag_s, pulse_s = outlet.lag_ms / 1000, outlet.pulse_ms / 1000 + config.board.scan_s
    lead = min(max(speed_mm_s * lag_s, fastest * lag_s - half + slack), half - slack)
    return Stroke(
        travel_mm=outlet.offset_mm - lead,
        room_ahead_mm=half + lead + slack,
        room_behind_mm=half + fastest * (lag_s + pulse_s) - lead + slack,
    )


def least_pitch_mm(config: LineConfig) -> float:
    """No fruit is sorted with another's middle nearer behind it than this."""
    if config.rollers:
        return config.rollers.pitch_mm
    fastest = config.belt.fastest_mm_s
    return min(plan_stroke(o, config, fastest).room_behind_mm for o in config.outlets.values())


def least_gap_s(config: LineConfig) -> float:
    return least_pitch_mm(config) / config.belt.fastest_mm_s


def end_mm(config: LineConfig) -> float:
    """The offset at which a fruit has passed every paddle."""
    return max(o.offset_mm + o.width_mm for o in config.outlets.values()) + config.belt.max_fruit_mm
