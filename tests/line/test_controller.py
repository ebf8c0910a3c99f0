from dataclasses import replace

import pytest

from station import StationError
from station.config.recipe import load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.line.controller import Controller
from station.line.routing import Assignment, Program, assignments_of
from tests.line.bench import (
    Orchard,
    alarm_codes,
    apple_grader,
    line_config,
    running_line,
    view_of,
    virtual_line,
)


class Blinking(Orchard):
    """Station 1 loses its frames of these fruit."""

    def __init__(self, *numbers):
        super().__init__()
        self._lost = numbers

    def views(self, number, station):
        return () if station == 0 and number in self._lost else super().views(number, station)


def rechecked(records):
    return {record.fruit_id - 1: record.doubt for record in records if record.doubt}


@pytest.mark.parametrize("transfer", [False, True])
def test_lost_frame_rechecks_only_that_fruit(transfer):
    line = virtual_line(Blinking(7), transfer=transfer)
    assert rechecked(line.sort(20)) == {7: "missing_view"}
    assert line.rig.tally.as_commanded == 19


def test_a_frame_that_could_be_of_either_of_two_fruit_is_given_to_neither():
    line = virtual_line()
    sighted = line.controller.sighted

    def vaguely(sighting):
        start_s, end_s = sighting.exposed_s
        sighted(replace(sighting, exposed_s=(start_s - 0.15, end_s)))

    line.controller.sighted = vaguely
    assert rechecked(line.sort(10)) == dict.fromkeys(range(1, 10), "missing_view")


def test_a_second_and_different_frame_cancels_the_command():
    line = virtual_line(Orchard(only="second"))
    sighted = line.controller.sighted

    def contradicted(sighting):
        sighted(sighting)
        other = replace(sighting, views=(view_of("reject"),))
        line.rig.timers.at(line.rig.now_s + 0.15, lambda: sighted(other))

    line.controller.sighted = contradicted
    assert set(rechecked(line.sort(5)).values()) == {"ambiguous_frame"}
    assert line.rig.tally.rechecked == 5


def test_fruit_too_close_for_the_paddle_are_both_rechecked():
    line = virtual_line(faults={"close_pair": 1})
    assert set(rechecked(line.sort(12)).values()) <= {
        "crowded",
        "touching",
        "empty",
        "missing_view",
    }
    assert line.rig.tally.rechecked >= 10


def test_more_at_the_photo_eye_than_the_cameras_graded_is_rechecked():
    class Long(Orchard):
        def diameter_mm(self, number):
            return 125

    line = virtual_line(Long(), belt={"max_fruit_mm": 200})
    assert rechecked(line.sort(1)) == {0: "touching"}


def test_a_full_queue_on_the_board_means_recheck():
    line = virtual_line(Orchard(only="second"))
    line.rig.board._queue_depth = 6
    assert rechecked(line.sort(20))
    assert line.rig.tally.misrouted == 0


def test_the_states_follow_readiness_the_operator_and_faults():
    config = line_config()
    controller = Controller(config, Program(apple_grader().judge, assignments_of(config)))
    controller.connected(boot_id=1)
    controller.camera_ready(0)
    assert controller.state == "starting"
    controller.camera_ready(1)
    assert controller.state == "stopped"
    controller.start()
    assert controller.state == "running"
    controller.camera_lost(1, "unplugged")
    assert controller.state == "fault"
    controller.camera_ready(1)
    assert controller.state == "running"


def test_stop_ends_the_feed_and_sorts_what_is_on_the_belt():
    line = running_line()
    line.controller.stop()
    line.run_for(0.1)
    fed = line.rig.tally.fed
    line.run_for(5)
    assert line.rig.tally.as_commanded == line.rig.tally.fed == fed


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("emergency_stop", "emergency_stop"),
        ("jam", "eye_blocked"),
        ("dead_encoder", "encoder_still"),
    ],
)
def test_a_latched_fault_stops_the_feeder_and_nothing_stale_fires_after_the_reset(fault, code):
    line = running_line()
    line.rig.keep_up(fault, 2.5)
    line.run_for(3)
    assert (alarm_codes(line), line.rig.board.feeding) == ({code}, False)
    with pytest.raises(StationError, match="reset"):
        line.controller.start()
    sorted_before = line.rig.tally.as_commanded
    line.controller.reset()
    line.run_for(3)
    assert (line.controller.state, line.rig.tally.as_commanded) == ("stopped", sorted_before)
    assert line.controller.counts.unaccounted > 0
    list(line.sort(10))
    assert (line.rig.tally.as_commanded, line.rig.tally.misrouted) == (sorted_before + 10, 0)


def test_a_reset_does_not_clear_an_emergency_stop_that_is_still_pressed():
    line = running_line()
    line.rig.keep_up("emergency_stop", 1e9)
    line.run_for(0.5)
    line.controller.reset()
    line.run_for(0.5)
    assert alarm_codes(line) == {"emergency_stop"}


@pytest.mark.parametrize(("factor", "code"), [(-0.2, "reverse_travel"), (1.4, "overspeed")])
def test_a_belt_that_runs_backwards_or_too_fast_latches_a_fault(factor, code):
    line = running_line()
    line.rig.belt.speed_mm_s *= factor
    line.run_for(0.5)
    assert (alarm_codes(line), line.rig.board.feeding) == ({code}, False)


def test_a_run_of_rechecks_latches_a_fault():
    line = running_line(harvest=Blinking(*range(5, 1000)), max_rechecks_in_a_row=8)
    line.run_for(5)
    assert (alarm_codes(line), line.rig.board.feeding) == ({"recheck_run"}, False)


@pytest.mark.parametrize(
    ("fault", "left"), [("board_reset", {"board_rebooted"}), ("link_drop", set())]
)
def test_the_line_sorts_again_by_itself_when_the_board_returns(fault, left):
    line = running_line()
    line.rig.inject(fault)
    line.rig.keep_up("link_drop", 2 * (fault == "link_drop"))
    line.run_for(3)
    assert "board_lost" in {alarm.code for alarm in line.controller.alarms.changes}
    before = line.rig.tally.as_commanded
    line.run_for(3)
    assert (line.controller.state, alarm_codes(line)) == ("running", left)
    assert line.rig.tally.as_commanded > before + 15
    assert line.rig.tally.misrouted == 0


def test_without_an_encoder_a_belt_stop_voids_the_schedule():
    line = running_line(encoder=False)
    on_belt = line.controller.on_belt
    line.rig.inject("belt_stop")
    line.run_for(5)
    assert line.controller.counts.unaccounted == on_belt
    assert (line.controller.state, line.rig.tally.misrouted) == ("running", 0)


def test_the_transfer_rig_holds_the_feeder_while_a_fruit_is_at_the_station():
    line = virtual_line(transfer=True)
    line.controller.start()
    for _ in range(500):
        line.run_for(0.01)
        assert sum(body.origin_mm is None for body in line.rig.belt.bodies.values()) <= 1
    assert line.rig.tally.as_commanded > 5


def test_fruit_on_the_belt_keep_their_program_when_it_changes():
    line = running_line()
    controller, measurers = line.controller, [apple_grader().measurer] * 2
    first_new = controller.change_program(replace(controller.program, lot_id=2), measurers)
    records = line.run_for(3)
    assert {r.program.lot_id for r in records if r.fruit_id < first_new} == {None}
    assert {r.program.lot_id for r in records if r.fruit_id >= first_new} == {2}


@pytest.mark.parametrize("faults", [{}, {"lost_frame": 0.3}])
def test_each_camera_switches_between_the_last_old_fruit_and_the_first_new_one(faults):
    line = running_line(faults=faults, max_rechecks_in_a_row=0)
    controller, switched_s, records = line.controller, {}, []
    for lot_id in (1, 2, 3):  # each while the one before is still on its way to the last camera
        controller.change_program(replace(controller.program, lot_id=lot_id), [lot_id] * 2)
        for _ in range(300 if lot_id == 3 else 15):
            records += line.run_for(0.01)
            for switch in controller.switches:
                switched_s.setdefault((switch.station, switch.measurer), line.rig.now_s)
    assert len(controller.switches) == len(switched_s) == 6
    for record in records:
        for seen in record.sightings:
            since = [n for n in (1, 2, 3) if switched_s[seen.station, n] < seen.delivered_s]
            assert max(since, default=None) == record.program.lot_id


def test_outlets_are_chosen_by_grade_and_size():
    judge = apple_grader().judge
    outlets = {
        "bulk": Assignment(("premium", "first", "second")),
        "big": Assignment(("premium",), ("large",)),
        "reject": Assignment(("reject",)),
    }
    program, verdict = Program(judge, outlets), judge.judge([view_of("premium")])
    assert program.outlets_for(replace(verdict, size_class="large")) == ("big",)
    assert program.outlets_for(replace(verdict, size_class="small")) == ("bulk",)
    assert (
        program.outlets_for(replace(verdict, size_class=None, diameter_mm=None)) == "unknown_size"
    )
    assert program.outlets_for(replace(verdict, grade="first", diameter_mm=None)) == ("bulk",)


def test_a_recipe_with_a_grade_that_has_no_outlet_is_refused():
    with pytest.raises(InputError, match="No outlet takes the grade good"):
        Program(Judge(load_recipe("lemon")), assignments_of(line_config()))
