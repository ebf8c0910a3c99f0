"""Roller lanes on a PLC, with a weigh cell and cartons, on the virtual clock."""

import functools
from dataclasses import replace

from station.config.recipe import Recipe, load_recipe
from station.grading.judge import Judge
from station.grading.limits import size_class
from station.line.routing import Program, assignments_of, route
from station.sim.belt import Body
from station.sim.layout import PACKED, imperfect, simulated_packhouse
from station.sim.virtual_rollers import VirtualRollers
from tests.line.bench import view_of
from tests.line.rollers import Rolled

RTU = {"port": "simulated", "baud": 115_200, "plc": {"modbus": "rtu"}}
TCP = {"port": "simulated", "plc": {"modbus": "tcp", "poll_ms": 25}}
BOARDS = {"tcp": TCP, "rtu": RTU}


@functools.cache
def judge(**grades):
    """Every fruit here is red."""
    content = load_recipe(PACKED).model_dump() | {"colour_bands": {"pale": 100, "red": 0}}
    for grade, least_g in grades.items():
        content["grades"][grade]["min_weight_g"] = least_g
    return Judge(Recipe.model_validate(content))


class Weighty(Rolled):
    """The pictures make each fruit `looks` times its true weight."""

    looks = 1.0

    def __init__(self, seed, program):
        super().__init__(seed)
        self.program = program

    def weight_g(self, number):
        return Body(number, self.diameter_mm(number), 0, 0).weight_g

    def diameter_mm(self, number):
        return 62 + number * 7 % 25

    def view(self, number):
        volume_cm3 = self.looks * self.weight_g(number) / self.program.judge.recipe.density_g_cm3
        return replace(view_of(super().earns(number)), volume_cm3=volume_cm3)

    def earns(self, number):
        """By its true grade and weight, give or take what the cell and the tares may be out."""
        grade, recipe = super().earns(number), self.program.judge.recipe
        grams = [self.weight_g(number) + out_g for out_g in (-2.5, 2.5)]
        sizes = {size_class(recipe, each) for each in grams}
        return sum((route(self.program.outlets, grade, s, True, "red") for s in sizes), ())


def packhouse(modbus="tcp", seed=0, faults=None, rate=12, lanes=2, weigher=None, by=None):
    settings = {"board": BOARDS[modbus], "simulation": {"seed": seed, "faults": faults or {}}}
    content = simulated_packhouse(rate, lanes).model_dump(include={"outlets", "weigher"})
    content["weigher"] |= weigher or {}
    for outlet in content["outlets"].values():
        outlet["offset_mm"] += 200
        outlet["fill_count"] = outlet["fill_count"] and 9
        outlet["fill_kg"] = outlet["fill_kg"] and 2.5
    config = imperfect(simulated_packhouse(rate, lanes, **settings, **content))
    program = Program(by or judge(), assignments_of(config))
    return VirtualRollers(config, program, Weighty(seed, program))
