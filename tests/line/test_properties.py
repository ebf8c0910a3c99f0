"""The five rules, held against belt physics that knows where each fruit really went.

Its fruit slip, its paddles jitter and its offsets are a little out.
"""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.sim.faults import NAMES
from tests.line.bench import virtual_line

EVERYDAY = ("lost_frame", "late_frame", "doubled_frame", "stray_frame", "corrupt_byte")
EVERYDAY += ("speed_change", "belt_stop", "close_pair")

seeds = st.integers(0, 10**6)
machines = st.fixed_dictionaries(
    {"rate": st.sampled_from([2, 10, 30]), "encoder": st.booleans(), "transfer": st.booleans()}
)


def sort(count, **settings):
    line = virtual_line(exact=False, **settings)
    line.attend()
    return line, list(line.sort(count))


def assert_books_balance(line, records):
    counts = line.controller.counts
    assert counts.fed == counts.delivered + counts.rechecked + counts.unaccounted
    assert sorted(record.fruit_id for record in records) == list(range(1, counts.fed + 1))


@pytest.mark.parametrize("transfer", [False, True])
@pytest.mark.parametrize("encoder", [False, True])
@pytest.mark.parametrize("rate", [1, 30, 150])
def test_with_no_fault_every_fruit_reaches_its_outlet(rate, encoder, transfer):
    line, records = sort(60, rate=rate, encoder=encoder, transfer=transfer)
    assert line.rig.tally.as_commanded == 60
    assert Counter(record.outlet for record in records) == line.rig.landings


@given(
    seeds, machines, st.dictionaries(st.sampled_from(EVERYDAY), st.floats(0.02, 0.3), min_size=1)
)
@settings(max_examples=120)
def test_everyday_faults_cost_only_the_fruit_that_they_touch(seed, machine, faults):
    line, records = sort(60, seed=seed, faults=faults, **machine)
    tally = line.rig.tally
    assert (tally.misrouted, tally.rechecked_untouched) == (0, 0)
    assert tally.as_commanded + tally.rechecked == 60
    assert_books_balance(line, records)


@given(seeds, st.sampled_from([2, 10, 30]), st.booleans())
@settings(max_examples=40)
def test_the_count_matches_the_belt_through_bad_frames_bytes_and_stops(seed, rate, transfer):
    faults = dict.fromkeys(EVERYDAY[:-1], 0.08)
    line, records = sort(80, seed=seed, faults=faults, rate=rate, transfer=transfer)
    assert Counter(record.outlet for record in records) == line.rig.landings


@given(seeds, machines)
@settings(max_examples=80)
def test_no_fault_at_all_misroutes_a_fruit(seed, machine):
    line, records = sort(100, seed=seed, faults=dict.fromkeys(NAMES, 0.015), **machine)
    assert line.rig.tally.misrouted == 0
    assert_books_balance(line, records)


@given(seeds)
@settings(max_examples=20)
def test_an_encoder_rides_out_speed_changes_and_stops_with_no_recheck(seed):
    line, _ = sort(80, seed=seed, faults={"speed_change": 0.3, "belt_stop": 0.2})
    assert line.rig.injected["belt_stop"] and line.rig.injected["speed_change"]
    assert line.rig.tally.as_commanded == 80


def test_the_same_seed_gives_the_same_run():
    def outcome():
        line, records = sort(80, seed=5, faults=dict.fromkeys(NAMES, 0.02))
        return line.rig.tally, line.rig.injected, [(r.fruit_id, r.outlet) for r in records]

    assert outcome() == outcome()
