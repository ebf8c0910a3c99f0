"""The commands that tell a fresh board what is wired to it."""

import math

from station.config.line import CLOCK_COUNT_S, LineConfig, Motor, Station
from station.line.messages import SILENCE_SHIFT, Command, Configure, Role, SetOutput, Wiring

_TRIGGER_PULSE_100US = 2
_FULL_PULSE_100US = 2000
_SILENT_COUNTS = 5  # at the usual speed, so a belt that crawls at a fifth of it is never silent
_LONGEST_SILENCE = 15


def board_setup(config: LineConfig) -> list[Command]:
    eye, mm_per_count = config.photo_eye, config.belt.mm_per_count
    wiring = (
        Wiring.NO_ENCODER * (config.belt.counts_per_mm is None)
        | Wiring.NO_EYE * (eye is None)
        | Wiring.EYE_ACTIVE_LOW * bool(eye and eye.active_low)
        | Wiring.FEEDER_ACTIVE_LOW * config.board.feeder_active_low
        | _silence(config) << SILENCE_SHIFT
    )
    debounce_us = round(eye.debounce_ms * 1000) if eye else 0
    commands: list[Command] = [Configure(wiring, debounce_us, config.board.heartbeat_timeout_ms)]
    for station in config.stations:
        if station.trigger_output is not None and station.camera.trigger != "free":
            offset = round(_trigger_offset_mm(station, config) / mm_per_count)
            wired = station.trigger_output, Role.TRIGGER, station.trigger_active_low
            commands.append(SetOutput(*wired, _TRIGGER_PULSE_100US, offset))
    if transfer := config.transfer:
        offset = round(config.stations[-1].offset_mm / mm_per_count)
        commands.append(
            _motor(transfer, transfer.output, Role.TRANSFER, offset, transfer.timeout_ms)
        )
    for outlet in config.outlets.values():
        if outlet.full_output is not None:
            wired = outlet.full_output, Role.MOTOR, outlet.active_low
            commands.append(SetOutput(*wired, _FULL_PULSE_100US))
    return commands + [_motor(p.outlet, p.output, Role.MOTOR) for p in config.paddles]


def outputs_needed(config: LineConfig) -> int:
    return 1 + max(c.output for c in board_setup(config) if isinstance(c, SetOutput))


def _silence(config: LineConfig) -> int:
    """The belt may go unmeasured for about its tolerance, if the encoder can show so little."""
    belt = config.belt
    if not belt.counts_per_mm:
        return 0
    least_s = max(
        belt.tolerance_mm / 2 / belt.fastest_mm_s,
        _SILENT_COUNTS * belt.mm_per_count / belt.speed_mm_s,
        config.board.scan_s,
    )
    return min(max(math.ceil(math.log2(least_s / CLOCK_COUNT_S)), 1), _LONGEST_SILENCE)


def _trigger_offset_mm(station: Station, config: LineConfig) -> float:
    """On rollers, the first point soon after the sensor at which some cup is in the middle.

    Frames then begin before the first cup comes into view, and few triggers wait on the board.
    """
    if not config.rollers:
        return station.offset_mm
    return station.offset_mm % config.rollers.pitch_mm + config.rollers.pitch_mm


def _motor(motor: Motor, output: int, role: Role, offset: int = 0, hold_ms: int = 0) -> SetOutput:
    servo = (motor.servo.rest_us, motor.servo.out_us) if motor.servo else (0, 0)
    pulse = round(motor.pulse_ms * 10)
    return SetOutput(output, role, motor.active_low, pulse, offset, hold_ms, *servo)
