"""Everything that a line config refers to, loaded and checked before any device is touched."""

import hashlib
from dataclasses import dataclass

from station.config import document
from station.config.calibration import Calibration
from station.config.line import SIMULATED, LineConfig, Station
from station.config.recipe import load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.line.controller import station_name
from station.line.routing import Program, assignments_of
from station.records.versions import Versions
from station.service.state import Resume
from station.sim.stock import SCENE
from station.vision.measure import Measurer
from station.vision.optics import Optics


@dataclass(frozen=True)
class Setup:
    config: LineConfig
    calibrations: tuple[Calibration | None, ...]
    program: Program
    resume: Resume

    def measurers(self, program: Program) -> list[Measurer]:
        """How each camera measures for `program`, which is refused if it needs what one lacks."""
        recipe = program.judge.recipe
        by_size = any(
            o.sizes and set(o.grades) & set(recipe.grades) for o in program.outlets.values()
        )
        for station, calibration in enumerate(self.calibrations):
            if calibration is None and (recipe.needs_scale or by_size):
                raise InputError(
                    f"Recipe {recipe.name} is sorted by millimetres, but {station_name(station)} "
                    "has no calibration. Run `station calibrate`, and name its file in the config."
                )
        return [program.judge.measurer(Optics(c) if c else None) for c in self.calibrations]


def load_setup(config: LineConfig) -> Setup:
    resume = Resume.load(config.state_dir)
    program = Program(Judge(load_recipe(config.recipe)), assignments_of(config), resume.lot_id)
    digest = hashlib.sha256(f"{program.judge.version} {program.outlets}".encode()).hexdigest()[:8]
    if resume.version and resume.configured == digest:
        program = Versions(config.state_dir).program(resume.version, resume.lot_id)
    resume = resume.model_copy(update={"configured": digest, "version": program.number or None})
    calibrations = tuple(load_calibration(station, config) for station in config.stations)
    setup = Setup(config, calibrations, program, resume)
    setup.measurers(program)
    return setup


def load_calibration(station: Station, config: LineConfig) -> Calibration | None:
    if station.calibration:
        calibration = document.read(station.calibration, Calibration)
        calibration.check_camera(station.camera.serial)
        if region := station.camera.region_px:
            calibration.check_frame(*region[2:])
        return calibration
    rendered = station.camera.driver == SIMULATED and not config.simulation.pictures
    return Calibration(mm_per_px=SCENE.mm_per_px) if rendered else None
