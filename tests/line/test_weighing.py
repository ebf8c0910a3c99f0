"""The weigh cell: tares, drift, and what a missing or odd weight does to a fruit."""

import pytest

from station.grading.verdict import Doubt
from station.grading.weighing import Weighing
from station.line.tares import Tares
from tests.line.bench import alarm_codes, view_of
from tests.line.packhouse import judge, packhouse


@pytest.mark.parametrize("offset_mm", [150, 1500], ids=["before the camera", "after it"])
def test_each_fruit_gets_its_own_weight_though_readings_are_lost(offset_mm):
    line = packhouse(weigher={"offset_mm": offset_mm}, faults={"lost_weight": 0.15})
    records = list(line.sort(50))
    # The pictures' estimate is exact here, and no two fruit weigh the same.
    weighed = [record.verdict for record in records if record.verdict.weighed]
    assert all(v.weight_g == pytest.approx(v.estimate_g, abs=2) for v in weighed)
    assert len(weighed) == 50 - line.rig.injected["lost_weight"] < 50
    for record in records:
        matters = record.verdict.grade in ("premium", "first") and not record.verdict.weighed
        assert record.doubt == (Doubt.NO_WEIGHT if matters else None)
    assert line.rig.tally.misrouted == 0


def test_the_feeder_waits_for_the_tares_and_an_alarm_follows_their_drift():
    line = packhouse()
    line.rig.supply = 0
    line.controller.start()
    line.run_for(1)
    assert (alarm_codes(line), line.rig.board.feeding) == ({"not_tared"}, False)
    line.run_for(6)
    assert (alarm_codes(line), line.rig.board.feeding) == (set(), True)
    line.rig.bridge.tares_g[1][5] += 20
    line.run_for(7)
    (alarm,) = line.controller.alarms.active
    assert (alarm.code, alarm.source, alarm.detail) == ("tare_drift", "lane 2", "cups 5")
    line.controller.reset()
    list(line.sort(30))
    assert (alarm_codes(line), line.rig.tally.as_commanded) == (set(), 30)


def test_weighed_fruit_correct_the_estimate_and_say_when_it_is_far_out():
    line = packhouse(faults={"lost_weight": 0.2})
    line._harvest.looks = 1.2
    late = [r.verdict for r in list(line.sort(60))[35:] if not r.verdict.weighed]
    assert late and all(v.weight_g == pytest.approx(v.estimate_g / 1.2, rel=0.01) for v in late)
    assert "density_g_cm3 of 0.74" in line.controller.alarms.active[0].text


@pytest.mark.parametrize(
    ("least_g", "times", "doubt"),
    [
        (None, 1.1, None),
        (None, None, None),
        (None, 0.1, None),
        (None, 1.9, Doubt.WEIGHT_AT_ODDS),
        (50, None, Doubt.NO_WEIGHT),
        (900, 0.1, Doubt.WEIGHT_AT_ODDS),
    ],
)
def test_a_second_fruit_is_always_rechecked_and_a_guess_meets_no_limit(least_g, times, doubt):
    views, by = [view_of("premium")], judge(premium=least_g)
    estimate_g = by.judge(views).weight_g
    verdict = by.judge(views, weighing=Weighing(times and times * estimate_g))
    assert (verdict.grade, verdict.doubt, verdict.weighed) == ("premium", doubt, times == 1.1)
    assert verdict.weight_g == pytest.approx(estimate_g * (1.1 if verdict.weighed else 1))
    assert ("recheck: its cup" in verdict.reason) == bool(doubt)


def test_one_odd_reading_changes_no_tare_and_the_cup_is_not_trusted_meanwhile():
    tares = Tares(4, 5, [250, 240, 260, 255])
    tares.learn(0, 420)
    assert (tares.of(0), tares.drifted_cups) == (None, [0])
    tares.learn(0, 250)
    assert (tares.of(0), tares.drifted_cups) == (250, [])


def test_a_step_of_the_cell_moves_the_tares_of_cups_that_were_never_empty():
    tares = Tares(4, 5, [250, 240, 260, 255])
    for cup, grams in enumerate([270, 260, 280]):
        tares.learn(cup, grams)
    assert (tares.known_g, tares.zero_has_drifted) == ([270, 260, 280, 275], True)
