"""Everything that a line config refers to, loaded and checked before any device is touched."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import structlog

from station.config import document
from station.config.board import SIMULATED
from station.config.calibration import Calibration
from station.config.line import LineConfig, Station
from station.config.recipe import load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.line.controller import station_name
from station.line.routing import Program, assignments_of
from station.records.standing import Configured, Standing
from station.records.versions import Versions
from station.service.adjustments import adjusted
from station.service.resuming import Resumed, as_configured, resume
from station.vision.measure import Measurer
from station.vision.optics import Optics


@dataclass(frozen=True)
class Setup:
    config: LineConfig
    calibrations: tuple[Calibration | None, ...]
    program: Program
    measurers: Sequence[Measurer]
    """Each camera's, for `program`."""
    offered: Program
    """The config's own, which a line that has run before may not take up."""
    configured: Configured
    written: LineConfig
    """`config` before the console's adjustments to the cameras."""
    standing: Standing = field(default_factory=Standing)


def load_setup(written: LineConfig) -> Setup:
    """As for a line that has never run."""
    config = adjusted(written)
    program = Program(Judge(load_recipe(config.recipe)), assignments_of(config))
    calibrations = tuple(load_calibration(station, config) for station in config.stations)
    measurers = measurers_for(program, config, calibrations)
    configured = as_configured(config, program)
    return Setup(config, calibrations, program, measurers, program, configured, written)


def resumed(setup: Setup, standing: Standing) -> tuple[Setup, Resumed]:
    """As for a line that stood so. Nothing is stored."""
    choice = resume(Versions(setup.config.state_dir), standing, setup.offered, setup.configured)
    measurers = measurers_for(choice.program, setup.config, setup.calibrations)
    return replace(setup, program=choice.program, measurers=measurers, standing=standing), choice


def measurers_for(
    program: Program, config: LineConfig, calibrations: Sequence[Calibration | None]
) -> list[Measurer]:
    """How each camera measures for `program`, which is refused if it needs what one lacks."""
    recipe = program.judge.recipe
    for station, calibration in enumerate(calibrations):
        if calibration is None and program.needs_scale:
            raise InputError(
                f"Recipe {recipe.name} is sorted by millimetres, but {station_name(station)} "
                "has no calibration. Run `station calibrate`, and name its file in the config."
            )
    return [
        program.judge.measurer(Optics(c) if c else None, station.roi_px)
        for c, station in zip(calibrations, config.stations, strict=True)
    ]


def load_calibration(
    station: Station, config: LineConfig, strict: bool = False
) -> Calibration | None:
    """One in doubt may well be right, so it stops no line that ran on it, unless `strict`."""
    if station.calibration:
        if not station.calibration.exists():
            raise InputError(
                f"The calibration {station.calibration} does not exist. Make it with `station "
                "calibrate`, or correct its path in the config."
            )
        calibration = document.read(station.calibration, Calibration)
        calibration.check_camera(station.camera.serial)
        if region := station.camera.region_px:
            calibration.check_frame(*region[2:])
        if calibration.doubt:
            if strict:
                raise InputError(f"{station.calibration}: {calibration.doubt}")
            structlog.get_logger().warning(calibration.doubt, file=str(station.calibration))
        return calibration
    rendered = station.camera.driver == SIMULATED and not config.simulation.pictures
    return Calibration(mm_per_px=config.rendered_mm_per_px, mid_height=True) if rendered else None
