"""Real photographs. The floors sit just under the figures in docs/accuracy.md."""

import csv
import shutil

from tests.support import replayed, station
from tools import accuracy


def test_train_then_replay_grades_lemons_that_it_has_never_seen(data, tmp_path):
    with (data / "lemons/groups.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    held_out = sorted({row["group"] for row in rows})[1::3]
    for row in rows:
        copy = tmp_path / ("test" if row["group"] in held_out else "train") / row["file"]
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(data / "lemons" / row["file"])
    shutil.copy(data / "lemons/groups.csv", tmp_path / "train")
    assert (
        station("train", tmp_path / "train", "--recipe", "lemon", "--out", tmp_path / "mine").status
        == 0
    )
    graded = replayed(tmp_path / "test", tmp_path / "out.csv", recipe=tmp_path / "mine")
    right = [row["model_grade"] == row["file"].split("/")[0] for row in graded]
    assert sum(right) / len(right) >= 0.985
    assert not [row for row in graded if row["file"].startswith("bad") and row["outlet"] == "good"]


def test_bare_concrete_is_empty(data):
    assert accuracy.empty(data)["called empty, %"] >= 99


def test_rot_is_outlined_and_rejected(data):
    fruit_iou, defect_iou, premium, rejected_pct = accuracy.rot(data).values()
    assert (fruit_iou >= 0.95, defect_iou >= 0.8, premium, rejected_pct >= 95) == (
        True,
        True,
        0,
        True,
    )


def test_stems_calyxes_and_blush_are_not_defects_but_russet_is(data):
    median_pct, under_2_pct, good_pct, rechecked_pct, russet_mm2 = accuracy.sound_apples(
        data
    ).values()
    assert median_pct <= 0.5
    assert min(under_2_pct, good_pct) >= 90
    assert rechecked_pct <= 5
    assert russet_mm2 > 200


def test_painted_spots_are_found_at_their_size(data):
    assert accuracy.spots(data, rounds=1)["all, %"] >= 88


def test_fruit_on_a_dark_belt_are_each_one_fruit_of_the_measured_size(data):
    figures = accuracy.sizes(data)
    assert figures["graded as one fruit, %"] == 100
    assert figures["diameter from four views, mm RMS"] <= 1


def test_lemon_grades_hold_under_other_light_and_a_turn(data):
    assert max(accuracy.steadiness(data).values()) <= 2
