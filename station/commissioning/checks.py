"""Everything that must hold before a line can sort, each with its remedy."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from station.commissioning import state
from station.commissioning.bench import bench
from station.config.calibration import Calibration
from station.config.line import GRADING_S, SIMULATED, LineConfig, load_line
from station.config.recipe import load_recipe
from station.errors import StationError
from station.grading.judge import Judge
from station.hardware.drivers import try_camera
from station.line.controller import station_name
from station.line.geometry import end_mm, least_pitch_mm
from station.line.messages import Flags
from station.line.routing import Program, assignments_of
from station.service.setup import Setup, load_calibration, load_setup, resumed
from station.service.state import holding_devices
from station.vision.pixels.frame import Frame, layout_of
from station.vision.warm_up import sample_frame

MOST_BLUR_MM = 0.3
MOST_COUNTS_PER_S = 20_000
_FRUIT_MM = 70.0
_FIVE_MP_PX = 2592, 1944


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    passed: bool | None
    """None if it could not be tried."""
    text: str


class _Untried(StationError):
    """A check that lacks something to go on."""


def check_line(path: Path, devices: bool) -> Iterator[Finding]:
    """A config that does not load raises, since nothing else can then be checked."""
    config = load_line(path)
    yield Finding("config", True, f"{len(config.stations)} stations, {len(config.outlets)} outlets")
    checks = _Checks(config)
    yield _run("recipe and model", checks.recipe)
    yield _run("outlets", checks.outlets)
    for i in range(len(config.stations)):
        yield _run(f"{station_name(i)} calibration", partial(checks.calibration, i))
    yield _run("scale", checks.scale)
    for check in (state.records, state.versions, state.users, state.space):
        yield _run(check.__name__, partial(check, config))
    yield _run("resuming", checks.resuming)
    yield _run("time to grade", checks.timing)
    yield _run("encoder", checks.encoder)
    with contextlib.ExitStack() as stack:
        try:
            if devices:
                stack.enter_context(holding_devices(config.state_dir))
        except StationError as error:
            devices = False
            yield Finding("devices", None, str(error))
        for i in range(len(config.stations)):
            if devices:
                yield _run(f"{station_name(i)} camera", partial(checks.camera, i))
            yield _run(f"{station_name(i)} link", partial(checks.link, i))
            yield _run(f"{station_name(i)} blur", partial(checks.blur, i))
        if devices:
            yield _run("board", checks.board)


def _run(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except (StationError, sqlite3.Error, PermissionError) as error:
        return Finding(name, None if isinstance(error, _Untried) else False, str(error))


class _Checks:
    """Each returns what it found, or raises with the remedy."""

    def __init__(self, config: LineConfig) -> None:
        self._config, self._speed_mm_s = config, config.belt.fastest_mm_s
        self._pitch_mm = least_pitch_mm(config) + _FRUIT_MM / 2
        self._judge: Judge | None = None
        self._routed = False
        self._setup: Setup | None = None
        self._calibrations: dict[int, Calibration | None] = {}
        self._frames: dict[int, tuple[int, int, str]] = {}

    def recipe(self) -> str:
        self._judge = Judge(load_recipe(self._config.recipe))
        return f"{self._judge.recipe.name}; its model answers its probes"

    def outlets(self) -> str:
        Program(self._loaded(), assignments_of(self._config))
        self._routed = True
        return "each grade has one"

    def calibration(self, station: int) -> str:
        found = self._calibrations[station] = load_calibration(
            self._config.stations[station], self._config, strict=True
        )
        if found is None:
            raise _Untried("It has none, so it measures no sizes. Run `station calibrate`.")
        scale = f"{found.scale():g} mm per pixel"
        if found.camera_height_mm is None:
            return f"{scale} at the fruit's mid-height"
        return f"{scale}, from {found.camera_height_mm:g} mm {found.view} the belt"

    def scale(self) -> str:
        if not self._routed or len(self._calibrations) < len(self._config.stations):
            raise _Untried("The recipe, outlets and calibrations must pass first.")
        self._setup = load_setup(self._config)
        return "the recipe has the calibrations that it needs"

    def resuming(self) -> str:
        standing = state.standing_if_readable(self._config)
        if not (self._setup and standing and standing.version):
            raise _Untried("The scale must pass first, and this release must have run the line.")
        _, choice = resumed(self._setup, standing)
        if choice.damage:
            raise StationError(f"{choice.damage} Start the line, check its recipe, and reset.")
        lot = f"lot {standing.lot_id}" if standing.lot_id else "no lot"
        return " ".join([f"{choice.program.judge.recipe.name}, in {lot}.", *choice.news])

    def timing(self) -> str:
        judge, frame = self._loaded(), Frame.of(sample_frame(*_FIVE_MP_PX, "BayerRG8"), "BayerRG8")
        measurer, times_s = replace(judge.measuring, scaled=False), []
        for _ in range(9):
            start_s = time.process_time()
            view = measurer.inspect(frame).view
            judge.model.probabilities(np.array([view.features]))
            times_s.append(time.process_time() - start_s)
        took_ms, allowed_ms = 1000 * sorted(times_s)[4], 1000 * GRADING_S / 2
        if took_ms > allowed_ms:
            raise StationError(
                f"A 5 MP view takes {took_ms:.1f} ms here, and the geometry allows "
                f"{allowed_ms:.0f}. Use a faster computer, or a smaller model."
            )
        rate = self._config.belt.speed_mm_s / self._pitch_mm
        return (
            f"a 5 MP view takes {took_ms:.1f} ms; the paddles suit up to {rate:.1f} fruit of "
            f"{_FRUIT_MM:g} mm a second"
        )

    def encoder(self) -> str:
        belt = self._config.belt
        if belt.counts_per_mm is None:
            return "none: the belt-running input must be wired, and the speed must hold"
        per_s = belt.counts_per_mm * self._speed_mm_s
        if per_s > MOST_COUNTS_PER_S and not self._config.simulated:
            raise StationError(
                f"It gives {per_s:,.0f} counts a second, and the reference board follows "
                f"{MOST_COUNTS_PER_S:,}. Fit a coarser encoder or a larger wheel."
            )
        return f"{per_s:,.0f} counts a second at most"

    def camera(self, station: int) -> str:
        config = self._config.stations[station].camera
        if config.driver == SIMULATED:
            raise _Untried("It is simulated.")
        trial = try_camera(config, frames=5)
        frame = Frame.of(trial.last.pixels, trial.last.pixel_format)
        self._frames[station] = frame.width_px, frame.height_px, trial.last.pixel_format
        if calibration := self._calibrations.get(station):
            calibration.check_frame(frame.width_px, frame.height_px)
        frame.box_of(self._config.stations[station].roi_px)
        if trial.incomplete:
            raise StationError(
                f"{trial.incomplete} frames arrived in part. Check the cable and packet size."
            )
        return f"{frame.width_px}x{frame.height_px} {trial.last.pixel_format}"

    def link(self, station: int) -> str:
        camera = self._config.stations[station].camera
        if station in self._frames:
            width, height, pixel_format = self._frames[station]
        elif camera.region_px and camera.pixel_format:
            (_, _, width, height), pixel_format = camera.region_px, camera.pixel_format
        else:
            raise _Untried("The frame's size is known only from the camera, or from region_px.")
        if camera.driver == "uvc":
            raise _Untried("A UVC camera compresses its frames.")
        cell, bits = layout_of(pixel_format)
        sample_bytes = bits / 8 if pixel_format.endswith(("p", "Packed")) else -(-bits // 8)
        frame_mb = width * height * cell.columns / cell.rows * sample_bytes / 1e6
        free, gap_ms = camera.trigger == "free", 1000 * self._pitch_mm / self._speed_mm_s
        needed = frame_mb * ((camera.frame_rate or 0) if free else 1000 / gap_ms)
        transfer_ms, (least_ms, most_ms) = 1000 * frame_mb / camera.link_mb_s, camera.delay_ms
        if needed > camera.link_mb_s:
            raise StationError(
                f"The frames need {needed:.0f} MB/s, and link_mb_s is {camera.link_mb_s:g}. "
                "Use a Bayer format or a smaller region_px, or slow the belt."
            )
        if not least_ms <= transfer_ms + (camera.exposure_us or 0) / 1000 <= most_ms:
            raise StationError(
                f"A frame takes {transfer_ms:.0f} ms to arrive, outside delay_ms. "
                f"Set it to [{0.8 * transfer_ms:.0f}, {1.2 * transfer_ms + 5:.0f}]."
            )
        if not free and most_ms - least_ms >= gap_ms:
            raise StationError(
                f"Fruit may be {gap_ms:.0f} ms apart, so delay_ms cannot tell their frames apart. "
                "Narrow it, or slow the belt."
            )
        return f"{needed:.0f} of {camera.link_mb_s:g} MB/s"

    def blur(self, station: int) -> str:
        exposure_us = self._config.stations[station].camera.exposure_us
        if exposure_us is None:
            raise _Untried("Set exposure_us, or the camera may choose a long one.")
        blur_mm = self._speed_mm_s * exposure_us / 1e6
        if blur_mm > MOST_BLUR_MM:
            raise StationError(
                f"A fruit moves {blur_mm:.2f} mm during the exposure. Add light, and lower "
                f"exposure_us to {1e6 * MOST_BLUR_MM / self._speed_mm_s:.0f}."
            )
        return f"{blur_mm:.2f} mm"

    def board(self) -> str:
        config = self._config
        if config.simulated:
            raise _Untried("It is simulated.")
        with bench(config) as made:
            flags, depth = made.flags or Flags(0), made.board.queue_depth
        if flags & Flags.EMERGENCY_STOP:
            raise StationError(
                "The emergency stop is open. Release it; its input is normally closed."
            )
        if flags & Flags.EYE_BLOCKED:
            raise StationError(
                "The photo-eye is blocked. Clear it, or change photo_eye.active_low."
            )
        # A fruit has an entry for each trigger until it is there, and one for its paddle.
        queued = (end_mm(config) + sum(s.offset_mm for s in config.stations[:-1])) / self._pitch_mm
        if depth is not None and queued > depth:
            raise StationError(
                f"It queues {depth} commands, and this belt may need {queued:.0f}. "
                "Move the outlets nearer."
            )
        return "it answers, the emergency stop is closed and the photo-eye is clear"

    def _loaded(self) -> Judge:
        if self._judge is None:
            raise _Untried("The recipe must pass first.")
        return self._judge
