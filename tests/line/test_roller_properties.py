"""The five rules on rollers, with slip, jitter and offsets that are a little out."""

import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.sim.faults import ROLLER_NAMES
from station.sim.virtual_rollers import VirtualRollers
from tests.line.rollers import virtual_rollers
from tests.line.test_properties import EVERYDAY, assert_books_balance, seeds

OF_CUPS = "hop", "swap", "stuck", "missed_cup", "stray_pulse"
machines = st.fixed_dictionaries(
    {
        "rate": st.sampled_from([10, 30, 60]),
        "lanes": st.integers(1, 4),
        "encoder": st.booleans(),
        "free": st.booleans(),
    }
)


def sort(count, **settings):
    line = virtual_rollers(**settings)
    line.attend()
    return line, list(line.sort(count))


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("encoder", [False, True])
@pytest.mark.parametrize(("lanes", "rate"), [(1, 5), (2, 30), (3, 30), (4, 60)])
def test_with_no_fault_every_fruit_reaches_its_outlet_in_its_own_lane(lanes, rate, encoder, free):
    line, landed = virtual_rollers(lanes=lanes, rate=rate, encoder=encoder, free=free), Counter()
    line.rig.on_landing = lambda body: landed.update([(body.lane, body.landed)])
    records = list(line.sort(60))
    assert line.rig.tally.as_commanded == 60
    assert Counter((record.lane, record.outlet) for record in records) == landed
    assert min(record.views for record in records) >= 12
    for lane, counts in enumerate(line.controller.lane_counts):
        assert counts.by_outlet == {outlet: n for (at, outlet), n in landed.items() if at == lane}


@given(
    seeds,
    machines,
    st.dictionaries(st.sampled_from(EVERYDAY + OF_CUPS), st.floats(0.01, 0.08), min_size=1),
)
@settings(max_examples=60)
def test_everyday_faults_cost_only_the_fruit_that_they_touch(seed, machine, faults):
    if machine["free"] and machine["rate"] / machine["lanes"] > 15:
        # The rig changes speed at once. From 3 m/s, within one heartbeat, that takes over 10 g, and
        # misplaces the frame that it falls in. The next test shows that this misroutes none.
        faults = faults | {"belt_stop": 0, "speed_change": 0}
    line, records = sort(80, seed=seed, faults=faults, **machine)
    tally = line.rig.tally
    assert (tally.misrouted, tally.rechecked_untouched) == (0, 0)
    assert tally.as_commanded + tally.rechecked == 80
    assert_books_balance(line, records)


@given(seeds, machines)
@settings(max_examples=40)
def test_no_fault_at_all_misroutes_a_fruit(seed, machine):
    line, records = sort(100, seed=seed, faults=dict.fromkeys(ROLLER_NAMES, 0.015), **machine)
    assert line.rig.tally.misrouted == 0
    assert_books_balance(line, records)


@given(seeds, machines)
@settings(max_examples=30)
def test_a_storm_of_hops_and_lost_frames_misroutes_none(seed, machine):
    faults = {"hop": 0.3, "swap": 0.1, "close_pair": 0.1, "lost_frame": 0.1}
    line, _ = sort(80, seed=seed, faults=faults, max_rechecks_in_a_row=0, **machine)
    assert line.rig.injected["hop"] and line.rig.tally.misrouted == 0


@given(seeds, st.booleans())
@settings(max_examples=15)
def test_stops_stray_pulses_and_a_frame_lost_in_four_cost_no_fruit_at_all(seed, free):
    class Losing(VirtualRollers):
        frames = itertools.count()

        def _from_camera(self, exposure):
            if next(self.frames) % 4:
                super()._from_camera(exposure)

    faults = {"belt_stop": 0.1, "speed_change": 0.1, "doubled_frame": 0.05, "stray_pulse": 0.03}
    line, records = sort(100, seed=seed, faults=faults, free=free, kind=Losing)
    assert line.rig.injected["belt_stop"]
    assert line.rig.tally.as_commanded == len(records) == 100
