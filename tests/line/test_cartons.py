"""Cartons on the Arduino's belt, by where the fruit really landed."""

from dataclasses import replace

import pytest

from station.config.line import LineConfig
from station.errors import StationError
from station.line.cartons import Ending
from station.line.routing import Program, assignments_of
from station.sim.virtual import VirtualLine
from tests.line.bench import Orchard, alarm_codes, apple_grader, line_config


class Premium(Orchard):
    def __init__(self):
        super().__init__(only="premium")

    def earns(self, number):
        return "a", "b"

    def views(self, number, station):
        return Orchard(only="premium").views(number, station)


def belt(**packing):
    rest, a, b, _ = line_config().model_dump()["outlets"].values()
    signals = [{"full_output": n} if "change_s" in packing else {} for n in (6, 7)]
    outlets = {
        "rest": rest | {"grades": ["first", "second", "reject"]},
        "a": a | {"grades": ["premium"]} | packing | signals[0],
        "b": b | {"grades": ["premium"]} | packing | signals[1],
    }
    config = LineConfig.model_validate(line_config().model_dump() | {"outlets": outlets})
    return VirtualLine(config, Program(apple_grader().judge, assignments_of(config)), Premium())


def test_the_second_outlet_gets_its_turn():
    line = belt()
    list(line.sort(10))
    assert line.rig.landings == {"a": 5, "b": 5}


def test_carton_changers_are_signalled_and_no_fruit_rides_on():
    line = belt(fill_count=15, change_s=0.3)
    list(line.sort(65))
    assert (line.rig.landings, +line.rig.crew.cartons) == ({"a": 35, "b": 30}, {"right": 4})


def test_when_both_are_full_fruit_ride_on_until_one_is_emptied():
    line = belt(fill_count=3)
    *_, last = line.sort(8)
    assert line.rig.landings == {"a": 3, "b": 3, "recheck": 2}
    assert (alarm_codes(line), "is full" in last.reason) == ({"outlets_full"}, True)
    line.controller.emptied("b")
    list(line.sort(2))
    assert (line.rig.landings["b"], alarm_codes(line)) == (5, set())
    with pytest.raises(StationError, match="b is not full"):
        line.controller.emptied("b")
    line.controller.close_carton("b")
    assert line.controller.packer.cartons["b"].ending == Ending.BY_HAND


def test_a_new_lot_closes_the_old_lots_carton_once_its_last_fruit_is_in():
    line = belt(fill_count=50)
    line.controller.start()
    line.run_for(1.5)
    first_id = line.controller.change_program(
        replace(line.controller.program, lot_id=2), [None] * 2
    )
    list(line.sort(5))
    old, new = line.cartons.values()
    assert (old.lot_id, old.count, old.ending) == (None, first_id - 1, Ending.CHANGEOVER)
    assert (new.lot_id, new.outlet, new.count) == (2, "b", line.rig.landings["b"])


@pytest.mark.parametrize(("fault", "unsure"), [("emergency_stop", False), ("board_reset", True)])
def test_a_carton_is_unsure_only_if_the_board_could_not_say_what_it_fired(fault, unsure):
    line = belt(fill_count=50)
    line.controller.start()
    line.run_for(2)
    line.rig.inject(fault)
    line.run_for(0.3)
    carton = line.controller.packer.cartons["a"]
    assert (carton.unsure, carton.count) == (unsure, line.rig.landings["a"])
