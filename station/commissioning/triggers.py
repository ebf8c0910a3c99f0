"""Pulse a station's trigger from the board, and see that each pulse gives one frame in time."""

import contextlib
import math
import time
from dataclasses import dataclass, field

from station.commissioning.bench import Bench, bench
from station.config.camera import CameraConfig
from station.config.line import LineConfig
from station.errors import StationError
from station.hardware.camera import Camera
from station.hardware.drivers import open_camera
from station.line.clocks import Window
from station.line.controller import station_name

PULSES = 5
_FRAME_WAIT_S = 1.0  # over ten times what a 5 MP frame takes on half of a GigE link
_QUIET_S = 0.1
# What is allowed beyond a measured or reckoned delay, for a busier computer or a resent packet.
_MARGIN, _MARGIN_MS = 0.2, 5


def suggested_delay(least_ms: float, most_ms: float) -> str:
    least, most = max((1 - _MARGIN) * least_ms, 0), (1 + _MARGIN) * most_ms + _MARGIN_MS
    return f"[{math.floor(least)}, {math.ceil(most)}]"


@dataclass(slots=True)
class _Watch:
    """Takes frames in between the board's heartbeats, and notes their times."""

    board: Bench
    camera: Camera
    frames: list[tuple[Window, float]] = field(default_factory=list)
    """When the driver takes each to have been exposed, and when it arrived."""

    def wait(self, seconds: float, for_a_frame: bool = False) -> None:
        self.board.run_until(lambda: for_a_frame and self.frames, seconds, self.poll)

    def poll(self) -> None:
        with self.camera.capture(0.001) as capture:
            if capture:
                self.frames.append((capture.exposed_s, capture.delivered_s))


def try_trigger(config: LineConfig, station: int) -> str:
    settings, name = config.stations[station].camera, station_name(station)
    delays_ms, matched = [], 0
    # The camera comes first, since opening it takes longer than the board waits for a heartbeat.
    with contextlib.closing(open_camera(settings)) as camera, bench(config) as board:
        watch = _Watch(board, camera)
        board.arm()
        watch.wait(_QUIET_S + settings.delay_ms[1] / 1000)
        watch.frames.clear()  # the output floated until the board was set up
        watch.wait(_QUIET_S + settings.delay_ms[1] / 1000)
        if watch.frames:
            raise StationError(
                "The camera sends frames with no pulse. Shield the trigger's cable, fit the "
                "resistor that holds its output off, and check trigger_source."
            )
        for pulse in range(1, PULSES + 1):
            earliest_s, latest_s = board.pulse(name, watch.poll)
            if settings.trigger == "software":
                camera.trigger()
            watch.wait(_FRAME_WAIT_S + settings.delay_ms[1] / 1000, for_a_frame=True)
            watch.wait(_QUIET_S + time.monotonic() - earliest_s if watch.frames else 0)
            if len(watch.frames) != 1:
                remedy = _remedy(settings, len(watch.frames), pulse, camera.incomplete)
                output = config.stations[station].trigger_output
                raise StationError(
                    f"Pulse {pulse} of {PULSES} on output {output} "
                    f"gave {len(watch.frames) or 'no'} frames. {remedy}"
                )
            exposed_s, arrived_s = watch.frames.pop()
            matched += exposed_s[0] <= latest_s and earliest_s <= exposed_s[1]  # as the line does
            delays_ms += [max(1000 * (arrived_s - at_s), 0) for at_s in (latest_s, earliest_s)]
    least_ms, most_ms = min(delays_ms), max(delays_ms)
    found, suited = f"{least_ms:.0f} to {most_ms:.0f} ms", suggested_delay(least_ms, most_ms)
    if matched < PULSES:
        raise StationError(
            f"Frames arrive {found} after their pulse, outside delay_ms. Set it to {suited}."
        )
    return f"{PULSES} pulses gave a frame each, after {found}, which suits delay_ms: {suited}"


def _remedy(settings: CameraConfig, frames: int, pulse: int, incomplete: int) -> str:
    if frames:
        return "The signal rings or bounces. Shorten and shield its cable, and use no relay in it."
    if incomplete:
        return "It arrived in part. Check the cable, packet_bytes and throughput_mb_s."
    if settings.trigger == "software":
        return "Try the camera's software trigger in its maker's viewer."
    if pulse > 1:
        return "The signal is weak. Check its voltage against the camera's manual."
    return (
        f"Check that it is wired to {settings.trigger_source or 'the first input line'} of camera "
        f"{settings.serial}, or change trigger_source, trigger_output or the serial."
    )
