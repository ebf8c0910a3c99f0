"""Whether the parts of a line config fit together, so that the machine can sort."""

from typing import TYPE_CHECKING

from station.config.board import SIMULATED
from station.config.document import Key, SettingError
from station.config.plc import check_board
from station.config.recipe import RECHECK
from station.config.rollers import Rollers

if TYPE_CHECKING:
    from station.config.line import LineConfig, Outlet

GRADING_S = 0.02  # measuring, grading and sending the command, with room for one retransmission
LAYING_OUT_S = 0.1  # on rollers: measuring every fruit in a frame, and mapping those that leave
_POLLS_TO_COMMAND = 3  # to hear of a trigger, to send the command, and to send it again


def check_fit(config: LineConfig) -> None:
    _check_outputs(config)
    if config.rollers:
        _check_rollers(config, config.rollers)
    check_board(config)
    _check_stations(config)
    for name, outlet in config.outlets.items():
        _check_outlet(config, name, outlet)


def _check_outputs(config: LineConfig) -> None:
    users: dict[int, str] = {}
    outputs: list[tuple[Key, int | None]] = [
        (("stations", i, "trigger_output"), s.trigger_output) for i, s in enumerate(config.stations)
    ]
    outputs.append((("transfer", "output"), config.transfer.output if config.transfer else None))
    for name, outlet in config.outlets.items():
        key = "outlets", name, "outputs" if outlet.outputs or config.lanes > 1 else "output"
        if outlet.outputs and outlet.output is not None:
            raise SettingError(key, "is set as well as `output`. Keep one.")
        if not outlet.by_lane and config.lanes == 1:
            raise SettingError(key, "is missing. Add it: the board's output number.")
        if len(outlet.by_lane) != config.lanes:
            raise SettingError(
                key,
                f"needs one output for each lane: {config.lanes}, not {len(outlet.by_lane)}. "
                "List them in the order of rollers.lanes_mm.",
            )
        outputs += [(key, output) for output in outlet.by_lane]
        outputs.append((("outlets", name, "full_output"), outlet.full_output))
    for user, output in outputs:
        if output in users:
            raise SettingError(user, f"is {output}, as {users[output]} is. Use a free output.")
        if output is not None and output >= config.board.outputs:
            problem = f"is {output}, and only a PLC has more than 0 to {config.board.outputs - 1}"
            raise SettingError(user, f"{problem}. Use one of those.")
        if output is not None:
            users[output] = ".".join(map(str, user))


def _check_rollers(config: LineConfig, rollers: Rollers) -> None:
    station, key = config.stations[0], ("stations", 0)
    camera, fastest = station.camera, config.belt.fastest_mm_s
    if len(config.stations) > 1:
        raise SettingError(("stations",), "has several, but rollers need one camera. Keep one.")
    if config.transfer:
        raise SettingError(("transfer",), "cannot push a fruit out of a cup. Remove it.")
    if not config.photo_eye:
        raise SettingError(("photo_eye",), "is null. Wire the cup sensor to that input.")
    if camera.trigger == "software":
        problem = "is software, which is too late to tell the cup. Use hardware or free."
        raise SettingError((*key, "camera", "trigger"), problem)
    if not station.calibration and camera.driver != SIMULATED:
        problem = "is missing, and fruit are matched to cups by it. Run `station calibrate`."
        raise SettingError((*key, "calibration"), problem)
    if config.simulation.pictures:
        problem = "are still, and a fruit on rollers must turn. Remove it."
        raise SettingError(("simulation", "pictures"), problem)
    if station.offset_mm < (least_mm := rollers.view_mm / 2 + rollers.pitch_mm):
        raise SettingError(
            (*key, "offset_mm"),
            f"is {station.offset_mm:g}, but a cup must pass the sensor before it comes into "
            f"view. Mount the sensor at least {least_mm:g} mm before the middle of the view.",
        )
    cup_ms = 1000 * rollers.pitch_mm / fastest
    if camera.trigger != "free" and camera.delay_ms[1] - camera.delay_ms[0] >= cup_ms:
        raise SettingError(
            (*key, "camera", "delay_ms"),
            f"cannot tell apart the frames of cups {cup_ms:.0f} ms apart. Narrow it, or lower "
            "belt.speed_mm_s.",
        )
    for name, outlet in config.outlets.items():
        swept_mm = outlet.width_mm + fastest * (outlet.pulse_ms / 1000 + config.board.scan_s)
        if swept_mm > rollers.pitch_mm:
            raise SettingError(
                ("outlets", name, "pulse_ms"),
                f"is {outlet.pulse_ms:g}, so with its width_mm a stroke covers {swept_mm:.0f} "
                f"mm, and would tip the next cup, {rollers.pitch_mm:g} mm behind. Shorten it.",
            )


def _check_stations(config: LineConfig) -> None:
    if config.transfer and not config.photo_eye:
        raise SettingError(("transfer",), "needs a photo-eye to hold the feeder. Fit one.")
    for i, station in enumerate(config.stations):
        key, triggered = ("stations", i), station.camera.trigger != "free"
        if triggered and not config.photo_eye:
            problem = f"is {station.camera.trigger}, which needs a photo-eye. Set it to free."
            raise SettingError((*key, "camera", "trigger"), problem)
        if triggered and station.trigger_output is None:
            problem = "is missing. Give a free output, even for a software trigger."
            raise SettingError((*key, "trigger_output"), problem)
        if not (triggered or config.rollers) and (config.transfer or not station.calibration):
            problem = "is free, which needs a calibration and no transfer push, to track fruit."
            raise SettingError((*key, "camera", "trigger"), problem)
        least_ms, most_ms = station.camera.delay_ms
        unsure_mm = config.belt.fastest_mm_s * ((most_ms - least_ms) / 1000 + config.poll_s) / 2
        if not triggered and unsure_mm > (allowed_mm := config.placing_mm):
            raise SettingError(
                (*key, "camera", "delay_ms"),
                f"leaves a fruit's place unsure by {unsure_mm:.0f} mm, and {allowed_mm:g} is "
                "allowed. Narrow it, or with no photo-eye raise belt.tolerance_mm.",
            )
        if config.photo_eye and station.offset_mm <= config.belt.max_fruit_mm / 2:
            raise SettingError(
                (*key, "offset_mm"),
                f"is {station.offset_mm:g}, but a fruit's middle is known only once it is "
                f"past the photo-eye, {config.belt.max_fruit_mm / 2:g} mm on. Move the camera.",
            )
        if i and station.offset_mm < config.stations[i - 1].offset_mm:
            raise SettingError((*key, "offset_mm"), "is before the last. List them in order.")
        if station.camera.driver == SIMULATED and not config.simulated:
            problem = f"is {SIMULATED}, which needs the simulated board. Name a real driver."
            raise SettingError((*key, "camera", "driver"), problem)


def _check_outlet(config: LineConfig, name: str, outlet: Outlet) -> None:
    if name == RECHECK:
        raise SettingError(("outlets", name), "is the end of the belt. Rename or remove it.")
    fastest = config.belt.fastest_mm_s
    lag_mm = fastest * outlet.lag_ms / 1000
    if outlet.width_mm < lag_mm + 2 * config.slack_mm:
        raise SettingError(
            ("outlets", name, "width_mm"),
            f"is {outlet.width_mm:g}, but meeting a fruit at any speed up to {fastest:g} mm/s "
            f"takes {lag_mm + 2 * config.slack_mm:.0f} mm. Fit a wider or faster paddle, or "
            "lower belt.speed_mm_s.",
        )
    if config.transfer:
        # The next push must be known to have fallen clear before this fruit is committed.
        seen_mm = outlet.width_mm + config.belt.max_fruit_mm + fastest * outlet.pulse_ms / 1000
    else:
        seen_mm = max(s.offset_mm + fastest * s.camera.delay_ms[1] / 1000 for s in config.stations)
    if config.rollers:
        seen_mm += config.rollers.view_mm / 2 + config.rollers.pitch_mm + fastest * LAYING_OUT_S
    if config.weigher and config.rollers:
        seen_mm = max(seen_mm, config.weigher.offset_mm + config.rollers.pitch_mm)
    graded_mm = seen_mm + fastest * (GRADING_S + _POLLS_TO_COMMAND * config.poll_s) + lag_mm
    if outlet.offset_mm < graded_mm:
        raise SettingError(
            ("outlets", name, "offset_mm"),
            f"is {outlet.offset_mm:g}, but a fruit is graded only at {graded_mm:.0f} mm. "
            "Move the outlet further along the belt or lower belt.speed_mm_s.",
        )
