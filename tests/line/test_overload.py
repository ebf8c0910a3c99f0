"""Cameras that take a set time over each frame, fed faster than they can work."""

from unittest import mock

import pytest

from station.config.camera import CameraConfig
from station.hardware.link import Link
from station.line.admission import Triage
from tests.line.bench import alarm_codes, virtual_line

CAPACITY_PER_S = 75


def overloaded(times, **settings):
    line = virtual_line(rate=times * CAPACITY_PER_S, **settings)
    line.measuring_s = 1 / CAPACITY_PER_S
    line.controller.start()
    line.run_for(3)
    return line


@pytest.mark.parametrize("times", [1.2, 2, 5])
def test_past_its_capacity_the_line_sorts_what_it_can_and_rechecks_the_rest(times):
    line = overloaded(times)
    before = line.rig.tally.as_commanded
    records = line.run_for(5)
    assert line.rig.tally.as_commanded - before > 0.95 * 5 * CAPACITY_PER_S
    assert (line.rig.tally.misrouted, alarm_codes(line)) == (0, {"overload"})
    assert {record.doubt for record in records} == {None, "overload"}
    assert "no time to measure" in next(record.reason for record in records if record.doubt)


def test_just_under_its_capacity_nothing_is_shed():
    line = overloaded(0.95)
    assert (line.rig.tally.rechecked, alarm_codes(line)) == (0, set())


def test_the_line_recovers_by_itself():
    line = overloaded(2)
    line.measuring_s /= 4
    line.run_for(4)
    assert {record.doubt for record in line.run_for(1)} == {None}
    assert (alarm_codes(line), line.controller.state) == (set(), "running")


def test_lost_frames_are_not_taken_for_a_backlog():
    line = overloaded(0.6, faults={"lost_frame": 0.2})
    assert set(line.controller.counts.by_doubt) == {"missing_view"}


def test_a_camera_drops_just_the_refused_and_the_stale_frames():
    triage = Triage(1, CameraConfig(driver="simulated"))
    triage.refuse((2.0, 2.1))
    wanted = [triage.wants((at_s, at_s + 0.01), now_s=2.5) for at_s in (1, 1.9, 2.05, 2.2)]
    assert wanted == [False, True, False, True]
    assert not triage.wants((1.0, 2.5), now_s=2.5)  # from a queue that has long not been empty


@pytest.mark.parametrize("rate", [200, 300, 1500])
def test_the_simulated_cable_has_room_to_catch_up_after_a_pause(rate):
    """On a full one pings come back late, and frames can no longer be matched to their fruit."""
    line = virtual_line(rate=rate)
    line.controller.start()
    line.run_for(0.5)
    with mock.patch.object(Link, "receive", autospec=True, side_effect=Link.receive) as receive:
        line.run_for(0.5)
    bits_per_s = 2 * 10 * sum(len(call.args[1]) for call in receive.call_args_list)
    assert 0 < bits_per_s < 0.5 * line.controller.config.board.baud
