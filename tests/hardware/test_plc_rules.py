"""What docs/plc.md adds to the board's rules, for the simulated PLC and the reference program."""

import re

import pytest
from blark.parse import parse_source_code

from station.config import shipped
from station.hardware.protocol import Packet
from station.hardware.registers import PlcBlock, StationBlock
from station.line.messages import (
    UNKNOWN,
    Arm,
    Button,
    Fire,
    Flags,
    Lamp,
    Result,
    Role,
    SetOutput,
    Weight,
)
from tests.hardware.hosts import MOTOR, session
from tests.hardware.plcs import KINDS, SOURCE, PlcKind
from tests.hardware.structured_text import Program


@pytest.fixture(params=KINDS[::2], ids=repr)
def kind(request):
    return request.param


@pytest.fixture
def host(kind):
    return session(kind).begin()


def test_an_entry_does_not_outlive_its_cup_when_a_scan_is_late(host):
    host.late_counts = 5
    host.fire_in(100).fire_in(200, tag=2)
    for host._counts in (106, 205):
        host.wait(0.03)
    assert (host.results(), len(host.pulses)) == ([(1, Result.MISSED), (2, Result.FIRED)], 1)


def test_registers_that_survive_a_restart_arm_and_fire_nothing(kind):
    before = session(kind).begin()
    after = session(kind)
    commands = SetOutput(MOTOR, Role.MOTOR, False, 200), Arm(), Fire(MOTOR, 1, 0)
    stale = before.block._replace(commands=[Packet(c, n) for n, c in enumerate(commands)])
    after.writing = False
    after.wait(0.05, after.master.write(0, stale.words()))
    assert (after.pulses, after.welcomes[-1].session) == ([], 0)


@pytest.mark.parametrize("flagged", [True, False])
def test_the_program_forgets_its_queue_after_a_stop_that_keeps_its_memory(flagged):
    host = session(PlcKind("tcp", reference=True)).begin().fire_in(50)
    host.board.memory.FirstScan = flagged
    host.now_s += 0 if flagged else 0.26
    host.counts_per_s = 2000
    assert (host.wait(0.1).pulses, host.welcomes[-1].session, host.welcomes[-1].boot_id) == (
        [],
        0,
        2,
    )


def test_all_64_drops_of_four_lanes_fire_each_at_its_own_place(kind):
    host = session(kind).begin(*(SetOutput(n, Role.MOTOR, False, 10) for n in range(128, 384)))
    assert host.status().flags & Flags.ARMED
    host.send(*(Fire(n, n, 384 - n) for n in range(128, 384, 9))).counts_per_s = 2000
    fired = [(output, counts) for output, counts, _, _ in host.wait(0.15).pulses]
    assert fired == [(n, 384 - n) for n in reversed(range(128, 384, 9))]


def test_cups_are_counted_from_the_marked_one(host):
    for marked, grams in ((False, 250), (True, 431.2), (False, None), (False, 0)):
        host.board.weigh(3, marked, grams)
        host.wait(0.003)
    read = [(weight.lane, weight.cup, weight.decigrams) for weight in host.of(Weight)]
    assert read == [(3, UNKNOWN, 2500), (3, 0, 4312), (3, 1, UNKNOWN), (3, 2, 0)]


def test_a_lamp_outlasts_the_session_and_a_button_is_reported_once(host):
    host.send(Lamp(63, True), Lamp(2, True), Lamp(2, False)).board.press(63)
    assert [button.lamp for button in host.wait(0.01).of(Button)] == [63]
    host.beating = False
    assert (host.wait(0.35).welcomes[-1].session, host.board.lamps) == (0, {63})


def test_an_independent_parser_takes_the_program():
    assert parse_source_code(SOURCE).exception is None


@pytest.mark.parametrize("line", ["a := b;", "a := 65536;", "IF a THEN a := 1; END_IF;"])
def test_the_translator_refuses_what_a_strict_compiler_would(line):
    with pytest.raises(AssertionError):
        Program(f"FUNCTION_BLOCK F VAR a : UINT; b : DINT; END_VAR {line} END_FUNCTION_BLOCK")


def test_the_documented_example_is_what_is_sent_and_understood():
    page = (shipped.ROOT / "docs" / "plc.md").read_text()
    rows = re.findall(r"^ *\d+: +([\d ]+)$", page, re.M)
    words = [int(word) for row in rows for word in row.split()]
    sent = StationBlock(70_000, 0, 9, 5, [Packet(Fire(6, 7, 100_000), 5, 9)])
    assert words[:20] == sent.words()
    (event,) = PlcBlock.of(words[20:]).events
    assert event.message == Weight(99_000, 1_000_000, 1, 17, 4312)
