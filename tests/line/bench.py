"""A virtual line whose fruit are a few rendered apples, measured once."""

import functools
import random

from station import Grader
from station.line.routing import Program, assignments_of
from station.sim.layout import imperfect, simulated_line
from station.sim.virtual import VirtualLine
from tests.support import SMALL, inspect, marked

KINDS = {"premium": 0, "first": 2.5, "second": 7.5, "reject": 20}


@functools.cache
def apple_grader():
    return Grader.load("apple", mm_per_px=SMALL.mm_per_px)


@functools.cache
def view_of(grade):
    return inspect(apple_grader(), *([marked(KINDS[grade])] if grade else [])).view


class Orchard:
    def __init__(self, seed=0, only=None):
        self._seed, self._grades = seed, [only] if only else list(KINDS)

    def earns(self, number):
        return random.Random(self._seed * 10**6 + number).choice(self._grades)

    def diameter_mm(self, number):
        return 55 + number * 7 % 35

    def look(self, exposure):
        return self.views(exposure.number, exposure.station), None

    def views(self, number, station):
        return (view_of(None if number is None else self.earns(number)),)


def line_config(rate=10, seed=0, faults=None, encoder=True, transfer=False, **settings):
    config = simulated_line(apple_grader().judge.recipe, rate)
    belt = config.belt.model_dump() | {"counts_per_mm": 4 if encoder else None}
    belt |= settings.pop("belt", {})
    if transfer:
        to_ms = 1000 / config.belt.speed_mm_s
        push = {"output": 7, "lag_ms": 10 * to_ms, "pulse_ms": 30 * to_ms, "timeout_ms": 300}
        settings["transfer"] = push
    simulation = {"seed": seed, "faults": faults or {}} | settings.pop("simulation", {})
    recipe = apple_grader().judge.recipe
    return simulated_line(recipe, rate, belt=belt, simulation=simulation, **settings)


def virtual_line(harvest=None, make_board=None, exact=True, **settings):
    config = line_config(**settings) if exact else imperfect(line_config(**settings))
    program = Program(apple_grader().judge, assignments_of(config))
    return VirtualLine(config, program, harvest or Orchard(settings.get("seed", 0)), make_board)


def running_line(**settings):
    """A line that has been feeding for a while, with fruit all along its belt."""
    line = virtual_line(**settings)
    line.controller.start()
    line.run_for(2)
    assert line.controller.on_belt
    return line


def alarm_codes(line):
    return {alarm.code for alarm in line.controller.alarms.active}
