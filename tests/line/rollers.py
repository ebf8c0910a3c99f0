"""Roller lines on the virtual clock, with made-up views or with frames that are measured."""

from concurrent.futures import Future

from station.forked import Shelf
from station.hardware.camera import Capture
from station.line.fruit import Sighting
from station.line.routing import Program, assignments_of
from station.service.mapper import Mapper
from station.service.setup import load_setup
from station.service.turntable import Turntable
from station.sim.audit import Audit, Claim
from station.sim.layout import imperfect, simulated_rollers
from station.sim.roller_rig import RollerRig
from station.sim.stock import Regraded, prepare_stock
from station.sim.virtual import Virtual
from station.sim.virtual_rollers import VirtualRollers
from tests.line.bench import Orchard, apple_grader, view_of


class Rolled(Orchard):
    def view(self, number):
        return view_of(self.earns(number))


def roller_config(rate=20, lanes=2, seed=0, faults=None, encoder=True, free=False, **settings):
    recipe = apple_grader().judge.recipe
    usual = simulated_rollers(recipe, rate, lanes).model_dump()
    usual["belt"]["counts_per_mm"] = 4 if encoder else None
    if free:
        usual["stations"][0]["camera"] |= {"trigger": "free", "frame_rate": 1.3 * rate / lanes}
    simulation = {"seed": seed, "faults": faults or {}} | settings.pop("simulation", {})
    settings = {key: usual[key] for key in ("belt", "stations")} | settings
    return imperfect(simulated_rollers(recipe, rate, lanes, simulation=simulation, **settings))


def virtual_rollers(config=None, harvest=None, kind=VirtualRollers, **settings):
    config = config or roller_config(**settings)
    program = Program(apple_grader().judge, assignments_of(config))
    return kind(config, program, harvest or Rolled(config.simulation.seed))


class AtOnce:
    def __init__(self, target):
        self._target = target

    def call(self, method, *arguments):
        future = Future()
        future.set_result(method(self._target, *arguments))
        return future


class FilmedRollers(Virtual):
    """Everything that a live simulated line has, but for its processes and its clock."""

    def __init__(self, config, folder):
        self.setup = setup = load_setup(config)
        self.stock = prepare_stock(config, folder).graded(setup.program, setup.measurers)
        self.harvest = Regraded(self.stock, Audit())
        self.sensor, shelf, measurer = self.stock.sensors[0](), Shelf(), setup.measurers[0]
        self._frames, self._answers = 0, []
        mappers = [AtOnce(Mapper(config, measurer, shelf, 2, self._now)) for _ in range(2)]
        self._turntable = Turntable(config, measurer, shelf, mappers, self._answers.append)
        self.album = self._turntable
        super().__init__(config, setup.program, self.harvest, RollerRig)
        self.rig.on_landing = self.harvest.landed

    def run_for(self, seconds):
        records = super().run_for(seconds)
        for record in records:
            self.harvest.audit.hear(Claim.of(record))
        return records

    def sort_all(self, count):
        records = list(self.sort(count))
        while self.rig.tally.on_belt:
            self.run_for(0.1)
        return records

    def _now(self):
        return self.rig.now_s

    def _from_camera(self, exposure):
        self.harvest.audit.exposed(exposure)
        picture, self._frames = self.sensor(self.stock.scene(exposure, True)), self._frames + 1
        capture = Capture(picture.pixels, picture.pixel_format, exposure.window_s, self._now())
        self._turntable.survey(self._frames, capture)
        self._transmit()

    def _tell_cameras(self):
        controller = self.controller
        while controller.switches:
            self._turntable.measure_with(controller.switches.pop(0).measurer)
        while controller.orders or self._answers:
            if controller.orders:
                self._turntable.obey(controller.orders.pop(0))
            elif isinstance(answer := self._answers.pop(0), Sighting):
                controller.sighted(answer)
            else:
                controller.surveyed(answer)
