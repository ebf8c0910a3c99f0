"""The five rules through a PLC, by the real Modbus frames. Both counters wrap in every run."""

from collections import Counter
from functools import partial

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from station.line.routing import Program, assignments_of
from station.sim.faults import NAMES, ROLLER_NAMES, WEIGHER_NAMES
from station.sim.virtual import VirtualLine
from tests.hardware.plcs import ReferencePlc
from tests.line.bench import Orchard, apple_grader, line_config, virtual_line
from tests.line.packhouse import BOARDS, packhouse
from tests.line.test_properties import assert_books_balance, seeds

few = settings(max_examples=6, phases=[Phase.generate])  # each run is too long to shrink
links = pytest.mark.parametrize("modbus", BOARDS)


def finish(line, count):
    """Sort, and let the crew take the last full cartons."""
    return list(line.sort(count)) + line.run_for(2)


@links
def test_with_no_fault_every_fruit_is_weighed_and_every_carton_is_right(modbus):
    line = packhouse(modbus)
    records = finish(line, 120)
    assert line.rig.tally.as_commanded == 120
    assert Counter(record.outlet for record in records) == line.rig.landings
    assert all(record.verdict.weighed for record in records)
    closed = [carton for carton in line.cartons.values() if carton.ending]
    assert +line.rig.crew.cartons == {"right": len(closed)} and len(closed) >= 3
    in_each = Counter(record.carton_id for record in records)
    assert all(in_each[carton.id] == carton.count for carton in line.cartons.values())


@links
@given(seeds)
@few
def test_no_fault_at_all_misroutes_a_fruit_or_miscounts_a_carton(modbus, seed):
    line = packhouse(modbus, seed, dict.fromkeys(ROLLER_NAMES + WEIGHER_NAMES, 0.01))
    line.attend()
    records = finish(line, 100)
    assert (line.rig.tally.misrouted, line.rig.crew.cartons["wrong"]) == (0, 0)
    assert_books_balance(line, records)


@links
@given(seeds, st.permutations(["link_drop", "board_reset", "crash", "pause"]), st.floats(6, 8))
@settings(few, max_examples=4)
def test_a_lost_link_or_a_restart_of_either_side_drops_no_fruit_wrongly(modbus, seed, blows, gap_s):
    line = packhouse(modbus, seed)
    line.attend()
    line.run_for(3)
    for blow in blows:
        line.run_for(gap_s)
        if blow == "crash":
            line.crash_host()
        elif blow == "pause":
            line.pause_host(1.5)
        else:
            line.rig.inject(blow)
    line.run_for(3)
    before = line.rig.tally.as_commanded
    finish(line, 20)
    assert (line.rig.tally.misrouted, line.rig.crew.cartons["wrong"]) == (0, 0)
    assert line.rig.tally.as_commanded >= before + 15


@links
@given(seeds, st.booleans(), st.booleans())
@few
def test_a_belt_on_a_plc_misroutes_none_either(modbus, seed, encoder, transfer):
    machine = {"rate": 4, "encoder": encoder, "transfer": transfer, "board": BOARDS[modbus]}
    line = virtual_line(None, None, False, seed=seed, faults=dict.fromkeys(NAMES, 0.015), **machine)
    line.attend()
    assert_books_balance(line, list(line.sort(30)))
    assert line.rig.tally.misrouted == 0 < line.rig.tally.as_commanded


def test_the_reference_program_sorts_a_belt_through_a_restart():
    config = line_config(rate=4, board=BOARDS["tcp"])
    program = Program(apple_grader().judge, assignments_of(config))
    line = VirtualLine(config, program, Orchard(), partial(ReferencePlc, config.board.plc))
    assert len(list(line.sort(10))) == line.rig.tally.as_commanded == 10
    line.rig.supply += 6
    line.run_for(1.4)
    line.rig.inject("board_reset")
    list(line.sort(6))
    tally = line.rig.tally
    assert (tally.misrouted, tally.rechecked > 0, tally.as_commanded >= 16) == (0, True, True)
