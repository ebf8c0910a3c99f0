"""An encoder that dies and recovers, when nothing but the board can know."""

from dataclasses import replace

import pytest

from station.line.messages import SILENCE_SHIFT, Configure
from station.sim.board import SimulatedBoard
from tests.line.bench import alarm_codes, running_line, virtual_line
from tests.line.packhouse import packhouse
from tests.line.rollers import virtual_rollers


class WithoutTheWatch(SimulatedBoard):
    """As the firmware of 0.1.0, which ignores that part of Configure."""

    def _obey(self, command):
        if isinstance(command, Configure):
            command = replace(command, wiring=command.wiring % 2**SILENCE_SHIFT)
        super()._obey(command)


def misrouted_by_gaps(line, meanwhile):
    line.attend()
    for seconds in (0.003, 0.04, 0.6):
        enough = line.rig.tally.as_commanded + 3
        while line.rig.tally.as_commanded < enough:
            line.run_for(0.1)
        if meanwhile == "feeder stopped":
            line.controller.stop()
        elif meanwhile:
            line.rig.keep_up(meanwhile, 1.5)
        line.run_for(0.01)
        line.rig.keep_up("dead_encoder", seconds)
        line.run_for(2.5)
    return line.rig.tally.misrouted


@pytest.mark.parametrize("wired", [True, False])
@pytest.mark.parametrize("meanwhile", [None, "jam", "link_drop", "feeder stopped"])
@pytest.mark.parametrize("make", [virtual_line, virtual_rollers])
def test_a_gap_of_any_length_misroutes_none(make, meanwhile, wired):
    line = make(rate=20)
    line.rig.running_wired = wired
    assert misrouted_by_gaps(line, meanwhile) == 0


@pytest.mark.parametrize(("meanwhile", "wired"), [(None, False), ("link_drop", True)])
def test_nor_does_it_through_a_plc_or_give_a_cup_the_next_ones_tare(meanwhile, wired):
    line = packhouse()
    line.rig.running_wired = wired
    assert misrouted_by_gaps(line, meanwhile) == 0
    assert "tare_drift" not in {alarm.code for alarm in line.controller.alarms.changes}


@pytest.mark.parametrize("meanwhile", ["jam", "link_drop"])
def test_a_board_without_the_watch_is_misled(meanwhile):
    assert misrouted_by_gaps(virtual_line(make_board=WithoutTheWatch, rate=20), meanwhile) > 0


def test_a_board_without_the_watch_still_stops_for_a_dead_encoder():
    line = running_line(make_board=WithoutTheWatch)
    line.rig.keep_up("dead_encoder", 1)
    line.run_for(1)
    assert alarm_codes(line) == {"encoder_still"}


@pytest.mark.parametrize(
    ("fault", "wired", "codes"),
    [
        ("dead_encoder", True, {"encoder_gap"}),
        ("belt_stop", False, {"encoder_gap"}),
        ("belt_stop", True, set()),
    ],
)
def test_a_silence_that_the_drive_does_not_explain_costs_the_belts_fruit(fault, wired, codes):
    line = virtual_line()
    line.rig.running_wired = wired
    line.controller.start()
    line.run_for(2)
    on_belt = line.controller.on_belt
    line.rig.keep_up(fault, 0.5)
    line.run_for(1)
    assert (alarm_codes(line), line.controller.counts.unaccounted) == (codes, on_belt * len(codes))
    assert line.rig.board.feeding
    line.controller.reset()
    assert not alarm_codes(line)
