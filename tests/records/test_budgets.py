import contextlib
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from station.config.line import Records
from station.records import browse, lessons
from station.records.album import Snapshot
from station.records.budgets import GOOD, add_pictures, thin
from station.records.database import connect
from station.records.forecast import shortage
from station.records.report import as_html, lot_report
from tests.records.storing import stored
from tests.service.standstill import some_records
from tools.benchmarks import season


def ids(db, table, column="fruit_id"):
    return [each for (each,) in db.execute(f"SELECT DISTINCT {column} FROM {table} ORDER BY 1")]


def test_thinning_takes_the_oldest_spares_what_people_graded_and_changes_no_figure(tmp_path):
    records = some_records()
    graded = next(r for r in records if r.verdict.grade)
    with stored(tmp_path, records) as db:
        whole = lot_report(db, 0)
        lessons.correct(db, graded.fruit_id, "reject", "anna")
        with db:
            thin(db, Records(fruit_mb=0.006, features_mb=0.005))
        report, rows, vectors = lot_report(db, 0), ids(db, "fruit", "id"), ids(db, "views")
        kept = browse.stored_features(db, graded.fruit_id, graded.program.judge.measured_as)
    assert 1 < len(vectors) < len(rows) < len(records)
    assert set(rows) == {graded.fruit_id, *(r.fruit_id for r in records[1 - len(rows) :])}
    np.testing.assert_array_equal(kept, [s.views[0].features for s in graded.sightings])
    assert replace(report, thinned=[]) == whole
    assert f"{len(records) - len(rows)} fruit are in these totals" in as_html(report)
    assert "feature vectors were thinned" in report.thinned[1]


def test_a_picture_that_a_person_graded_stays_and_leaves_the_budget_to_the_others(tmp_path):
    shot, budgets = Snapshot(1, 1, "", "", b"x" * 1000), Records(pictures_mb=0.002)
    with contextlib.closing(connect(tmp_path, create=True)) as db, db:
        for fruit_id in range(1, 9):
            add_pictures(db, [(fruit_id, 0, GOOD, shot)], budgets)
            if fruit_id <= 4:
                lessons.correct(db, fruit_id, "reject", "anna")
        assert ids(db, "pictures") == [1, 2, 3, 4, 7, 8]


def test_a_season_stops_growing_at_its_budgets_with_every_report_intact(tmp_path):
    result = season.run(some_records(), 12_000, tmp_path)
    assert result.wrong_reports == 0
    assert result.sizes_mb[-1] < 1.03 * result.sizes_mb[-2]
    assert 0.85 * result.budgets_mb < result.sizes_mb[-1] < 16_000 * 12_000 / season.SEASON


@pytest.mark.parametrize(
    ("free_gb", "says"),
    [
        ([50, 49, 48, 47], None),
        ([50, 45, 40, 30], "30.0 GB are free, which is about 4 days at the present rate"),
        ([5, 40, 30, 20], "20.0 GB are free, which is about 2 days at the present rate"),
        ([0.5, 0.5], "0.5 GB are free"),
    ],
)
def test_a_filling_disk_is_foreseen_by_days(tmp_path, free_gb, says):
    with contextlib.closing(connect(tmp_path, create=True)) as db:
        for day, free in enumerate(free_gb):
            with (
                mock.patch("time.time", return_value=day * 86_400),
                mock.patch("shutil.disk_usage", return_value=(100e9, 0, free * 1e9)),
            ):
                said = shortage(db, tmp_path)
    assert said == says
