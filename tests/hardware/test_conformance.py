"""docs/protocol.md, held against the firmware, the PLC's program and their simulations alike."""

import random

import pytest

from station.hardware.protocol import VERSION, Packet
from station.line.clocks import signed
from station.line.messages import (
    SILENCE_SHIFT,
    Arm,
    Cancel,
    Disarm,
    Eye,
    Fire,
    Flags,
    Outcome,
    Ping,
    Release,
    Reset,
    Result,
    Role,
    SetOutput,
    Status,
    Wiring,
)
from station.sim.board import SimulatedBoard
from tests.hardware.avr import FEEDER, FirmwareBoard
from tests.hardware.hosts import MOTOR, PUSH, TRIGGER, Session, session
from tests.hardware.plcs import KINDS


@pytest.fixture(
    params=[SimulatedBoard, FirmwareBoard, *KINDS],
    ids=lambda kind: getattr(kind, "__name__", repr(kind)),
)
def kind(request):
    return request.param


@pytest.fixture
def host(kind):
    return session(kind).begin()


@pytest.fixture
def firmware():
    return Session(FirmwareBoard)


def test_it_announces_its_boot_and_answers_hello_with_its_limits(host):
    booted, answered = host.welcomes
    assert (booted.session, answered.session, answered.version) == (0, 1, VERSION)
    assert (answered.boot_id, answered.queue_depth) == (booted.boot_id, 32)


def test_another_version_gets_no_session(kind):
    host = session(kind).hello(5, VERSION + 1)
    assert {(w.version, w.session) for w in host.welcomes} == {(VERSION, 0)}


def test_it_fires_at_the_position_and_for_the_pulse_whatever_the_belt_does(host):
    host.fire_in(100)
    for host.counts_per_s, seconds in ((1000, 0.06), (0, 0.1), (-500, 0.04), (2000, 0.1)):
        host.wait(seconds)
    ((output, counts, on_s, off_s),) = host.pulses
    assert (output, counts, off_s - on_s) == (
        MOTOR,
        pytest.approx(100.5, abs=0.5),
        pytest.approx(0.02, abs=6e-4),
    )
    assert host.results() == [(1, Result.FIRED)]


def test_a_position_that_has_passed_is_missed(host):
    assert (host.fire_in(-1).results(), host.pulses) == ([(1, Result.MISSED)], [])


def test_a_repeated_command_fires_once(host):
    host.beating, host.deaf = False, True
    host.channel.send(Fire(MOTOR, 9, host.of(Status)[-1].position))
    host.wait(0.15)
    host.deaf = False
    host.wait(0.1)
    assert host.channel.resends >= 4
    assert (len(host.pulses), host.results()) == (1, [(9, Result.FIRED)])


def test_a_repeated_hello_leaves_the_session_alone_and_a_new_one_clears_it(host):
    host.fire_in(50).fire_in(500, tag=2).hello(1)
    host.counts_per_s = 2000
    host.wait(0.05).begin(session=2).wait(0.3)
    assert len(host.pulses) == 1


def test_noise_and_damaged_commands_fire_nothing(host):
    chance = random.Random(0)
    fire = Fire(MOTOR, 1, host.status().position)
    for sequence in range(100):
        host.wait(0.003, host.damaged(Packet(fire, sequence), chance))
    assert host.pulses == []
    assert host.fire_in(0).results() == [(1, Result.FIRED)]


def test_a_full_queue_an_unknown_output_and_a_disarmed_board_refuse(host):
    host.send(
        *(Fire(MOTOR, tag, 10**6) for tag in range(33)),
        Fire(5, 40, 10**6),
        Disarm(),
        Fire(MOTOR, 41, 10**6),
    )
    assert host.wait(0.03).results() == [(tag, Result.REFUSED) for tag in (32, 40, 41)]


def test_a_command_can_be_cancelled(host):
    host.fire_in(10).fire_in(100, tag=2).send(Cancel(MOTOR, 1))
    host.counts_per_s = 2000
    assert host.wait(0.1).results() == [(1, Result.CANCELLED), (2, Result.FIRED)]


def test_an_outputs_on_time_is_limited(kind):
    host = session(kind).begin(SetOutput(MOTOR, Role.MOTOR, False, 65535))
    host.fire_in(0).wait(1).fire_in(0, tag=2).wait(1.1)
    ((_, _, on_s, off_s),) = host.pulses
    assert off_s - on_s == pytest.approx(2, abs=0.002)
    assert host.results() == [(1, Result.FIRED), (2, Result.MISSED)]


def test_it_triggers_the_camera_at_each_fruits_middle_and_ignores_a_glitch(kind):
    host = session(kind).begin(SetOutput(TRIGGER, Role.TRIGGER, False, 2, offset=200))
    host.counts_per_s = 2000
    host.pass_fruit(0.0005).pass_fruit(0.05).wait(0.15)
    (front, rear), (fired,) = host.of(Eye), host.of(Outcome)
    assert (front.blocked, rear.blocked, rear.position - front.position) == (
        True,
        False,
        pytest.approx(100, abs=1),
    )
    assert (fired.tag, fired.position) == (front.tag, pytest.approx(front.position + 250, abs=1))


def test_both_counters_wrap_unnoticed(kind):
    host = session(kind, near_wrap=True).begin()
    before = host.status()
    host.fire_in(600).counts_per_s = 2000
    (fired,) = host.wait(0.4).of(Outcome)
    assert fired.position < before.position and fired.time_us < before.time_us
    assert signed(fired.position - before.position) == 600
    assert signed(fired.time_us - before.time_us) == pytest.approx(317_000, abs=5000)
    assert host.pulses[0][3] - host.pulses[0][2] == pytest.approx(0.02, abs=6e-4)


def test_a_lost_heartbeat_stops_the_feeder_and_what_was_scheduled_still_fires(host):
    host.feed = True
    host.fire_in(1000).counts_per_s = 2000
    assert host.board.feeding
    host.beating = False
    assert not host.wait(0.35).board.feeding
    assert len(host.wait(0.25).pulses) == 1
    assert host.send(Ping(2, True)).welcomes[-1].session == 0
    assert not host.board.feeding


def test_a_host_that_stops_reading_loses_its_session_rather_than_an_event(host):
    host.deaf = True
    for _ in range(22):
        host.pass_fruit(0.003)
    host.deaf = False
    assert host.wait(0.08).welcomes[-1].session == 0


def test_an_emergency_stop_cuts_every_output_and_latches(host):
    host.feed = True
    host.fire_in(50, tag=2).fire_in(0)
    host.board.emergency_stop = True
    host.wait(0.002)
    assert host.pulses[0][3] - host.pulses[0][2] < 0.01
    assert not host.board.feeding
    assert (
        host.send(Reset(), Arm()).status().flags & (Flags.EMERGENCY_STOP | Flags.ARMED)
        == Flags.EMERGENCY_STOP
    )
    host.board.emergency_stop, host.counts_per_s = False, 1000
    assert not host.send(Arm()).wait(0.02).status().flags & Flags.ARMED
    assert host.send(Reset(), Arm()).status().flags & Flags.ARMED
    assert len(host.wait(0.1).pulses) == 1


@pytest.mark.parametrize(("name", "stopped"), [("emergency_stop", True), ("belt_running", False)])
def test_spikes_on_a_stop_input_stop_nothing_and_a_millisecond_does(kind, name, stopped):
    host = session(kind).begin(wiring=Wiring.EYE_ACTIVE_LOW | Wiring.NO_ENCODER)

    def stop_for(seconds):
        setattr(host.board, name, stopped)
        host.wait(seconds)
        setattr(host.board, name, not stopped)
        return host.wait(0.001)

    for _ in range(20):
        host.channel.send(Reset())  # which reads the input too
        stop_for(0.0005)
    assert host.status().flags & (Flags.EMERGENCY_STOP | Flags.ARMED) == Flags.ARMED
    assert not stop_for(0.002).status().flags & Flags.ARMED


def test_without_an_encoder_it_counts_time_and_a_belt_stop_disarms_it(kind):
    host = session(kind).begin(wiring=Wiring.EYE_ACTIVE_LOW | Wiring.NO_ENCODER)
    start = host.status()
    host.send(Fire(MOTOR, 1, start.position + 1000), Fire(MOTOR, 2, start.position + 3000)).wait(
        0.1
    )
    assert host.of(Outcome)[0].time_us - start.time_us == pytest.approx(64_000, abs=400)
    host.board.belt_running = False
    assert not host.wait(0.002).send(Arm()).status().flags & Flags.ARMED
    host.board.belt_running = True
    assert len(host.send(Arm()).wait(0.15).pulses) == 1


def watched(kind, running):
    """A board with a command queued, on a moving belt whose encoder may be silent for 8 ms."""
    host = session(kind)
    host.board.belt_running, host.counts_per_s = running, 2000
    return host.begin(wiring=Wiring.EYE_ACTIVE_LOW | 7 << SILENCE_SHIFT).fire_in(900)


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize(("silent_s", "pulses"), [(0.006, 1), (0.011, 0)])
def test_a_silent_encoder_empties_the_queue_even_with_no_session(kind, running, silent_s, pulses):
    host = watched(kind, running)
    host.beating = False
    host.wait(0.35).counts_per_s = 0
    host.wait(silent_s).counts_per_s = 2000
    assert len(host.wait(0.15).pulses) == pulses


def test_a_silent_encoder_is_reported_and_a_stop_that_the_drive_confirms_is_not(kind):
    host = watched(kind, running=True)
    host.board.belt_running, host.counts_per_s = False, 0
    assert host.wait(0.05).status().flags & Flags.ARMED
    host.board.belt_running = True
    (unasked,) = (status for status in host.wait(0.02).of(Status) if not status.token)
    assert unasked.flags == Flags.BELT_RUNNING


def test_with_no_word_from_the_drive_a_belt_at_rest_can_be_armed_again(kind):
    host = watched(kind, running=False)
    host.counts_per_s = 0
    assert not host.wait(0.02).status().flags & Flags.ARMED
    assert host.send(Arm()).wait(0.05).status().flags & Flags.ARMED


@pytest.mark.parametrize("released", [True, False])
def test_a_transfer_push_holds_the_feeder_until_a_release_or_its_timeout(kind, released):
    host = session(kind).begin(SetOutput(PUSH, Role.TRANSFER, False, 100, offset=100, hold_ms=200))
    host.feed, host.counts_per_s = True, 2000
    host.wait(0.06).pass_fruit().wait(0.1)
    assert (host.board.feeding, host.pulses) == (False, [])
    host.send(*[Release(host.of(Eye)[0].tag)] * released).wait(0.02)
    assert len(host.pulses) == released
    assert (len(host.wait(0.15).pulses), host.board.feeding) == (1, True)


# What only the firmware has: pins, timers and a baud rate.


def test_the_uart_is_set_to_exactly_500000_baud(firmware):
    double_speed, divisor = firmware.board.register(0xC0) & 2, firmware.board.register(0xC4)
    assert 16_000_000 / (8 if double_speed else 16) / (divisor + 1) == 500_000


def test_outputs_float_until_configured_and_never_glitch_on(firmware):
    board = firmware.board
    board.active_low = {MOTOR, FEEDER}
    assert set(board.levels.values()) == {None}
    wiring = Wiring.EYE_ACTIVE_LOW | Wiring.FEEDER_ACTIVE_LOW
    firmware.begin(
        SetOutput(MOTOR, Role.MOTOR, True, 2000), SetOutput(6, Role.MOTOR, False, 10), wiring=wiring
    )
    assert (board.levels[MOTOR], board.levels[6], board.levels[FEEDER], board.edges) == (
        True,
        False,
        True,
        [],
    )
    assert firmware.fire_in(0).board.levels[MOTOR] is False
    firmware.beating = False
    board.reset()
    assert set(firmware.wait(0.03).board.levels.values()) == {None}
    assert firmware.welcomes[-1].boot_id != firmware.welcomes[0].boot_id


def test_a_servo_swings_out_for_its_pulse_and_goes_limp_in_an_emergency(firmware):
    firmware.begin(SetOutput(MOTOR, Role.MOTOR, False, 1000, servo_rest_us=1100, servo_out_us=1900))
    edges = firmware.fire_in(0).wait(0.2).board.edges
    widths_us = [1e6 * (off[0] - on[0]) for on, off in zip(edges[::2], edges[1::2], strict=False)]
    out = [width == pytest.approx(1900, abs=20) for width in widths_us]
    assert all(
        is_out or width == pytest.approx(1100, abs=20)
        for is_out, width in zip(out, widths_us, strict=True)
    )
    assert (out[0], sum(out) in (4, 5), out[-1]) == (False, True, False)
    firmware.board.emergency_stop = True
    before = len(firmware.wait(0.005).board.edges)
    assert len(firmware.wait(0.1).board.edges) == before


def test_no_count_is_lost_at_the_highest_encoder_rate(firmware):
    servo = SetOutput(MOTOR, Role.MOTOR, False, 10, servo_rest_us=1000, servo_out_us=2000)
    start = firmware.begin(servo).status().position
    firmware.counts_per_s = 20_000
    for tag in range(200):  # with the link as busy as it can be
        firmware.channel.send(Fire(MOTOR, tag, 0))
    firmware.wait(0.3, step_s=5e-5).counts_per_s = 0
    assert firmware.wait(0.05).status().position - start == 6000
