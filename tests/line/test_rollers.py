"""One thing at a time going wrong on rollers."""

from dataclasses import replace

import pytest

from station.line.chain import Chain
from station.line.routing import Assignment
from station.line.surveys import Place
from station.sim.virtual_rollers import VirtualRollers
from tests.line.bench import alarm_codes
from tests.line.rollers import Rolled, virtual_rollers

PITCH_MM = 95


class OfOneSize(Rolled):
    def diameter_mm(self, number):
        return 70


def fed_by_hand(cups, kind=VirtualRollers):
    """A lane with fruit in just these cups, run until the first is in the middle of the view."""
    line = virtual_rollers(lanes=1, rate=10, harvest=OfOneSize(only="premium"), kind=kind)
    line.rig.supply = 0
    line.controller.start()
    line.run_for(1)
    first = round(line.rig.belt.position_mm / PITCH_MM) + 2
    bodies = [line.rig._seat(0, (first + cup) * PITCH_MM) for cup in cups]
    while line.rig.belt.past_mm(bodies[0].eye_mm) < 0:
        line.run_for(0.02)
    return line, bodies


def fates(line, bodies):
    records = sorted(line.run_for(4), key=lambda record: record.fruit_id)
    return [body.landed for body in bodies], [record.doubt for record in records]


@pytest.mark.parametrize("cups_back", [1, -1])
def test_a_hop_into_an_empty_cup_rechecks_that_fruit_alone_and_counts_it_once(cups_back):
    line, bodies = fed_by_hand([0, 2, 4])
    line.rig.hop(bodies[1], cups_back)
    assert fates(line, bodies) == (["premium", "recheck", "premium"], [None, "unseated", None])


def test_a_hop_onto_another_fruit_rechecks_those_two():
    line, bodies = fed_by_hand([0, 1, 2, 3])
    line.rig.hop(bodies[1], 1)
    landed, doubts = fates(line, bodies)
    assert landed == ["premium", "recheck", "recheck", "premium"]
    assert doubts == [None, "unseated", "shared_cup", None]


def test_a_fruit_that_takes_the_place_of_another_between_frames_is_not_taken_for_it():
    line, bodies = fed_by_hand([0, 1, 2])
    for body in reversed(bodies):
        line.rig.hop(body, 1)
    assert fates(line, bodies)[0] == ["recheck"] * 3


def test_two_fruit_of_one_size_that_swap_between_frames_are_told_by_their_skin():
    line, bodies = fed_by_hand([0, 1, 2, 3])
    line.rig.swap(bodies[1])
    assert fates(line, bodies)[0] == ["premium", "recheck", "recheck", "premium"]


def test_so_is_a_swap_with_a_fruit_that_has_yet_to_be_seen():
    line, bodies = fed_by_hand([0, 6, 7])
    line.run_for(0.04)
    line.rig.swap(bodies[1])
    # The one that fell back is then seen afresh, for the whole of the view.
    assert fates(line, bodies)[0] == ["premium", "premium", "recheck"]


def test_two_that_look_alike_too_are_seen_out_of_their_seats_as_they_pass():
    class Alike(VirtualRollers):
        def _place(self, shown):
            return super()._place(shown._replace(number=0))

    line, bodies = fed_by_hand([0, 1], Alike)
    line.rig.swap(bodies[0], leap_mm=0.24 * line.rig.belt.speed_mm_s)
    assert fates(line, bodies)[0] == ["recheck"] * 2


def test_a_row_of_fruit_that_each_move_one_cup_between_frames_are_all_rechecked():
    line, bodies = fed_by_hand(range(5))
    for body in reversed(bodies):
        line.rig.hop(body, 1)
    assert fates(line, bodies)[0] == ["recheck"] * 5


@pytest.mark.parametrize(("past_mm", "frames_lost"), [(520, False), (400, True)])
def test_a_hop_forward_at_the_end_of_the_view_spoils_the_cup_that_has_left_it(past_mm, frames_lost):
    line, bodies = fed_by_hand([0, 1])
    while line.rig.belt.past_mm(bodies[1].eye_mm) < past_mm:
        line.run_for(0.005)
    line.rig.hop(bodies[1], -1)
    if frames_lost:
        line.rig._to_camera = lambda exposure: None
    assert fates(line, bodies)[0] == ["recheck"] * 2


def test_two_fruit_fed_into_one_cup_are_rechecked_and_their_neighbours_are_not():
    line, bodies = fed_by_hand([0, 1, 1, 2])
    landed, doubts = fates(line, bodies)
    assert landed == ["premium", "recheck", "recheck", "premium"]
    assert doubts == [None, "shared_cup", None]


def test_a_fruit_that_rides_between_two_cups_spoils_both():
    line, bodies = fed_by_hand([0, 1, 2, 3])
    line.rig.belt._poses[bodies[1].number].ahead_mm = -0.4 * PITCH_MM
    assert fates(line, bodies)[0] == ["premium", "recheck", "recheck", "premium"]


@pytest.mark.parametrize(("frames", "landed"), [(1, "premium"), (2, "recheck")])
def test_a_fruit_may_be_missed_in_one_frame_but_not_in_two(frames, landed):
    class Blinking(VirtualRollers):
        def sees(self, shown):
            return not 150 < shown.along_mm < 150 + frames * PITCH_MM

    line, bodies = fed_by_hand([0], Blinking)
    assert fates(line, bodies)[0] == [landed]
    assert line.controller.counts.fed == 1


def test_fruit_whose_last_frames_are_all_lost_are_rechecked():
    line, bodies = fed_by_hand([0])
    line.rig._to_camera = lambda exposure: None
    assert fates(line, bodies) == (["recheck"], ["missing_view"])


def test_a_fruit_that_does_not_turn_earns_no_good_grade_but_a_reject_is_still_a_reject():
    line = virtual_rollers(faults={"stuck": 1}, max_rechecks_in_a_row=0)
    fate = {(record.outlet, record.doubt) for record in line.sort(30)}
    assert fate == {("reject", None), ("recheck", "not_turned")}


def test_something_beside_the_lanes_is_not_counted():
    line = virtual_rollers(lanes=1, rate=10)
    surveyed, beside = line.controller.surveyed, Place(0, 110, 70, 70)
    line.controller.surveyed = lambda s: surveyed(replace(s, places=(*s.places, beside)))
    assert len(list(line.sort(20))) == line.rig.tally.as_commanded == 20


def test_the_status_says_how_far_the_offset_and_the_lanes_are_out():
    line = virtual_rollers()
    surveyed = line.controller.surveyed

    def shifted(survey):
        moved = (Place(p.along_mm + 12, p.across_mm - 7, *p[2:]) for p in survey.places)
        surveyed(replace(survey, places=tuple(moved)))

    line.controller.surveyed = shifted
    list(line.sort(100))
    assert line.controller.off_centre_mm == [pytest.approx((12, -7), abs=2)] * 2


def test_a_run_of_rechecks_in_one_lane_stops_the_feeder_and_names_the_lane():
    class StuckInLane2(VirtualRollers):
        def _look_at(self, order):
            for held in self._held.values():
                held[:] = [s._replace(turned=0) if s.across_mm > 0 else s for s in held]
            super()._look_at(order)

    line = virtual_rollers(harvest=Rolled(only="first"), kind=StuckInLane2)
    line.controller.start()
    line.run_for(12)
    assert [(a.code, a.source) for a in line.controller.alarms.active] == [
        ("recheck_run", "lane 2")
    ]
    assert [counts.rechecked > 0 for counts in line.controller.lane_counts] == [False, True]


def test_a_lane_with_no_fruit_warns_until_it_has_some():
    line = virtual_rollers()
    fill = line.rig._fill
    line.rig._fill = lambda lane, eye_mm: lane and fill(lane, eye_mm)
    line.controller.start()
    line.run_for(8)
    assert [(a.code, a.source) for a in line.controller.alarms.active] == [("lane_empty", "lane 1")]
    line.rig._fill = fill
    line.run_for(3)
    assert not alarm_codes(line)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cup_sensor_that_falls_silent_or_out_of_step_stops_the_line(share):
    line = virtual_rollers()
    line.controller.start()
    line.run_for(3)
    flag = line.rig.belt.flag
    line.rig.belt.flag = lambda eye_mm: share and flag(eye_mm + share * PITCH_MM)
    line.run_for(5)
    assert (alarm_codes(line), line.rig.tally.misrouted) == ({"cups_lost"}, 0)


def test_a_missed_pulse_or_a_stray_one_shifts_no_cup():
    chain = Chain(100, 0)
    for middle_mm in (30, 100, 200, 250, 301, 601):
        chain.edge(True, middle_mm - 5)
        chain.edge(False, middle_mm + 5)
    found = [(row.number, row.middle_mm) for row in chain.rows]
    assert found == list(enumerate([100, 200, 301, 401, 501, 601]))


def test_fruit_in_view_keep_their_program_through_a_change():
    line = virtual_rollers(harvest=Rolled(only="first"))
    controller = line.controller
    controller.start()
    line.run_for(2)
    swapped = {"first": Assignment(("second",)), "second": Assignment(("first",))}
    program = replace(controller.program, outlets=dict(controller.program.outlets) | swapped)
    first_id = controller.change_program(program, [program.judge.measuring])
    outlets = {(r.fruit_id >= first_id, r.outlet) for r in line.run_for(5)}
    assert outlets == {(False, "first"), (True, "second")}


@pytest.mark.parametrize("times", [1.3, 3])
def test_past_its_capacity_every_lane_sorts_its_share_with_all_their_views(times):
    line = virtual_rollers(rate=30)
    line.looking_s = times / (30 * 13)
    line.controller.start()
    line.run_for(8)
    records = line.run_for(10)
    sorted_ = [record for record in records if not record.doubt]
    assert len(sorted_) > 0.85 * 10 * 30 / times
    assert {record.views for record in sorted_} == {13}
    assert 0.35 < sum(record.lane for record in sorted_) / len(sorted_) < 0.65
    assert (line.rig.tally.misrouted, alarm_codes(line)) == (0, {"overload"})
    line.looking_s /= 2 * times
    line.run_for(10)
    assert ({r.doubt for r in line.run_for(2)}, alarm_codes(line)) == ({None}, set())


def test_just_under_its_capacity_nothing_is_shed():
    line = virtual_rollers(rate=30)
    line.looking_s = 0.85 / (30 * 13)
    list(line.sort(400))
    assert line.rig.tally.as_commanded == 400
