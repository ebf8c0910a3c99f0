"""Everything that must hold before a line can sort, each with its remedy."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from station.commissioning import plc, state
from station.commissioning.bench import bench, named_outputs
from station.commissioning.cameras import FIVE_MP_PX, CameraChecks
from station.commissioning.findings import Finding, Untried, run
from station.config.calibration import Calibration
from station.config.fit import GRADING_S
from station.config.line import LineConfig, load_line
from station.config.recipe import load_recipe
from station.errors import StationError
from station.grading.judge import Judge
from station.line.controller import station_name
from station.line.geometry import end_mm, least_pitch_mm
from station.line.messages import Flags
from station.line.routing import Program, assignments_of
from station.records.mqtt import try_broker
from station.service.adjustments import adjusted
from station.service.setup import Setup, load_calibration, load_setup, resumed
from station.service.state import holding_devices
from station.vision.pixels.frame import Frame
from station.vision.sample_fruit import sample_frame

MOST_COUNTS_PER_S = 20_000
REFERENCE_OUTPUTS = 8  # OUTPUTS in tools/firmware/pins.h
_FRUIT_MM = 70.0


def check_line(path: Path, devices: bool) -> Iterator[Finding]:
    """A config that does not load raises, since nothing else can then be checked."""
    config = load_line(path)
    counts = _counted(len(config.stations), "station"), _counted(len(config.outlets), "outlet")
    yield Finding("config", True, ", ".join(counts))
    checks, reaching_out = _Checks(config := adjusted(config)), devices
    yield run("recipe and model", checks.recipe)
    yield run("outlets", checks.outlets)
    for i in range(len(config.stations)):
        yield run(f"{station_name(i)} calibration", partial(checks.calibration, i))
    yield run("scale", checks.scale)
    for check in (state.records, state.versions, state.users, state.space):
        yield run(check.__name__, partial(check, config))
    yield run("resuming", checks.resuming)
    yield run("encoder", checks.encoder)
    with contextlib.ExitStack() as stack:
        try:
            if devices:
                stack.enter_context(holding_devices(config.state_dir))
        except StationError as error:
            devices = False
            yield Finding("devices", None, str(error))
        board_is_sound = False
        if devices:
            yield (board := run("board", checks.board))
            board_is_sound = bool(board.passed)
        if board_is_sound and config.board.plc:
            yield run("plc link", partial(plc.try_link, config))
        if board_is_sound and config.weigher:
            yield run("weigh cell", partial(plc.try_weigher, config))
        yield run("board outputs", partial(checks.outputs, board_is_sound))
        yield from checks.cameras.findings(devices, board_is_sound)
    yield run("time to grade", checks.timing)  # once the cameras' pixel formats are known
    if reaching_out and config.mqtt:
        yield run("mqtt", partial(try_broker, config.mqtt))


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


class _Checks:
    """Each returns what it found, or raises with the remedy."""

    def __init__(self, config: LineConfig) -> None:
        self._config, self._speed_mm_s = config, config.belt.fastest_mm_s
        self._pitch_mm = least_pitch_mm(config) + (0 if config.rollers else _FRUIT_MM / 2)
        self._judge: Judge | None = None
        self._routed = False
        self._setup: Setup | None = None
        self._calibrations: dict[int, Calibration | None] = {}
        self.cameras = CameraChecks(config, self._calibrations, self._pitch_mm)

    def recipe(self) -> str:
        self._judge = Judge(load_recipe(self._config.recipe))
        return f"{self._judge.recipe.name}; its model answers its probes"

    def outlets(self) -> str:
        Program(self._loaded(), assignments_of(self._config))
        self._routed = True
        return "each grade has one"

    def calibration(self, station: int) -> str:
        entry = self._config.stations[station]
        if entry.calibration and not entry.calibration.exists():
            raise StationError(
                f"{entry.calibration} does not exist. Make it with `station calibrate`, or mend "
                "its path in the config."
            )
        found = self._calibrations[station] = load_calibration(entry, self._config, strict=True)
        if found is None:
            raise Untried("It has none, so it measures no sizes. Run `station calibrate`.")
        scale = f"{found.scale():g} mm per pixel"
        if found.camera_height_mm is None:
            return f"{scale} at the fruit's mid-height"
        return f"{scale}, from {found.camera_height_mm:g} mm {found.view} the belt"

    def scale(self) -> str:
        if not self._routed or len(self._calibrations) < len(self._config.stations):
            raise Untried("The recipe, outlets and calibrations must pass first.")
        self._setup = load_setup(self._config)
        return "the recipe has the calibrations that it needs"

    def resuming(self) -> str:
        standing = state.standing_if_readable(self._config)
        if not (self._setup and standing and standing.version):
            raise Untried("The scale must pass first, and this release must have run the line.")
        _, choice = resumed(self._setup, standing)
        if choice.damage:
            raise StationError(f"{choice.damage} Start the line, check its recipe, and reset.")
        lot = f"lot {standing.lot_id}" if standing.lot_id else "no lot"
        return " ".join([f"{choice.program.judge.recipe.name}, in {lot}.", *choice.news])

    def timing(self) -> str:
        judge, frame = self._loaded(), Frame.of(sample_frame(*FIVE_MP_PX, "BayerRG8"), "BayerRG8")
        measurer, times_s = replace(judge.measuring, scaled=False), []
        for _ in range(9):
            start_s = time.process_time()
            view = measurer.inspect(frame).view
            judge.model.probabilities(np.array([view.features]))
            times_s.append(time.process_time() - start_s)
        took_ms, allowed_ms = 1000 * sorted(times_s)[4], 1000 * GRADING_S / 2
        unpacking_s, packed_format = self.cameras.slowest_unpacking()
        if unpacking_s and took_ms + 1000 * unpacking_s > allowed_ms:
            raise StationError(
                f"A {packed_format} frame takes {1000 * unpacking_s:.1f} ms to unpack here and "
                f"{took_ms:.1f} to grade, and the geometry allows {allowed_ms:.0f} in all. Set a "
                "pixel_format that is not packed, such as BayerRG8."
            )
        took_ms += 1000 * unpacking_s
        if took_ms > allowed_ms:
            raise StationError(
                f"A 5 MP view takes {took_ms:.1f} ms here, and the geometry allows "
                f"{allowed_ms:.0f}. Use a faster computer, or a smaller model."
            )
        rate = self._config.lanes * self._config.belt.speed_mm_s / self._pitch_mm
        return (
            f"a 5 MP view takes {took_ms:.1f} ms; the paddles suit up to {rate:.1f} fruit of "
            f"{_FRUIT_MM:g} mm a second"
        )

    def encoder(self) -> str:
        belt = self._config.belt
        if belt.counts_per_mm is None:
            return "none: the belt-running input must be wired, and the speed must hold"
        per_s = belt.counts_per_mm * self._speed_mm_s
        if per_s > MOST_COUNTS_PER_S and self._is_the_reference:
            raise StationError(
                f"It gives {per_s:,.0f} counts a second, and the reference board follows "
                f"{MOST_COUNTS_PER_S:,}. Fit a coarser encoder or a larger wheel."
            )
        return f"{per_s:,.0f} counts a second at most"

    def outputs(self, board_is_sound: bool) -> str:
        """A board that answers has been held to its own count of them."""
        name, highest = max(named_outputs(self._config).items(), key=lambda item: item[1])
        if highest >= REFERENCE_OUTPUTS and self._is_the_reference and not board_is_sound:
            raise StationError(
                f"{name} is on output {highest}, and the reference board has 0 to "
                f"{REFERENCE_OUTPUTS - 1}. Use one of those, or check with a larger board attached."
            )
        return f"the highest is {highest}"

    def board(self) -> str:
        config = self._config
        if config.simulated:
            raise Untried("It is simulated.")
        with bench(config) as made:
            flags, depth = made.flags or Flags(0), made.board.queue_depth
        if flags & Flags.EMERGENCY_STOP:
            raise StationError(
                "The emergency stop is open. Release it; its input is normally closed."
            )
        if flags & Flags.EYE_BLOCKED and not config.rollers:  # a cup may have stopped at its sensor
            sense = "invert it in the PLC" if config.board.plc else "change photo_eye.active_low"
            raise StationError(f"The photo-eye is blocked. Clear it, or {sense}.")
        # A fruit has an entry for each trigger until it is there, and one for its paddle.
        queued = (end_mm(config) + sum(s.offset_mm for s in config.stations[:-1])) / self._pitch_mm
        if config.rollers:  # each lane from the end of the view, and two triggers
            queued = config.lanes * (end_mm(config) - config.seen_mm) / self._pitch_mm + 2
        if depth is not None and queued > depth:
            raise StationError(
                f"It queues {depth} commands, and this belt may need {queued:.0f}. "
                "Move the outlets nearer."
            )
        if config.rollers:
            return "it answers, and the emergency stop is closed"
        return "it answers, the emergency stop is closed and the photo-eye is clear"

    @property
    def _is_the_reference(self) -> bool:
        return not (self._config.simulated or self._config.board.plc)

    def _loaded(self) -> Judge:
        if self._judge is None:
            raise Untried("The recipe must pass first.")
        return self._judge
