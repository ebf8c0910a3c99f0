import contextlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from station.config import shipped
from station.config.line import Records
from station.config.recipe import Limits
from station.grading.judge import Judge
from station.line.routing import Assignment, Program
from station.records import browse, recorder
from station.records.album import Snapshot
from station.records.budgets import GOOD, REJECTED_OR_DOUBTFUL
from station.records.database import END_LOT, connect
from station.records.differences import Settings
from station.records.ledger import Ledger
from station.records.preview import pack_out, sample_of
from station.records.recorder import Recorder
from station.records.report import Line, Report, as_html, lot_report
from station.records.versions import Versions
from tests.line.bench import virtual_line
from tests.records.storing import stored
from tests.service.lane import example, lane
from tests.support import eventually, needs, station


@pytest.fixture(scope="module")
def records():
    line = virtual_line(faults={"lost_frame": 0.1})
    return list(line.sort(80))


def column(folder, query):
    with contextlib.closing(connect(folder)) as db:
        return [row[0] for row in db.execute(query)]


def test_every_fruit_is_stored_with_its_verdict_features_and_outcome(records, tmp_path):
    with stored(tmp_path, records) as db:
        for record in records:
            row = browse.one_fruit(db, record.fruit_id)
            assert (row["grade"], row["outlet"], row["reason"]) == (
                record.verdict.grade,
                record.outlet,
                record.reason,
            )
            assert (row["confirmed"], row["weight_g"]) == (
                not record.doubt,
                record.verdict.weight_g,
            )
        assert db.execute("SELECT count(*) FROM views").fetchone()[0] == sum(
            len(r.sightings) for r in records
        )
        report = lot_report(db, 0)
    assert {name: count for name, count, _ in report.totals("outlet")} == Counter(
        r.outlet for r in records
    )
    assert sum(kg for _, _, kg in report.totals("grade")) == pytest.approx(
        sum(r.verdict.weight_g or 0 for r in records) / 1000, abs=0.01
    )
    with contextlib.closing(Recorder(tmp_path, Records())) as again:
        assert again.first_id == 81
    assert column(tmp_path, "SELECT code FROM events") == []


def test_pages_of_fruit_follow_on_under_a_filter(records, tmp_path):
    seen, before = [], None
    with stored(tmp_path, records) as db, mock.patch.object(browse, "PAGE", 5):
        while page := browse.page_of_fruit(db, 0, ("grade", "first"), before):
            seen, before = seen + [fruit["id"] for fruit in page], page[-1]["seq"]
    assert seen == [r.fruit_id for r in reversed(records) if r.verdict.grade == "first"]


def test_a_preview_is_what_regrading_each_fruit_would_give(records, tmp_path):
    old = records[0].program.judge.recipe
    recipe = old.model_copy(
        update={
            "grades": old.grades
            | {"first": Limits(max_defect_pct=2), "premium": Limits(min_weight_g=900)}
        }
    )
    outlets = {
        "big": Assignment(("first", "second"), ("large",)),
        "rest": Assignment(tuple(old.grades)),
    }
    program, graded = Program(Judge(recipe), outlets), [r for r in records if r.verdict.grade]
    verdicts = [program.judge.judge([s.views[0] for s in r.sightings]) for r in graded]
    with stored(tmp_path, records) as db:
        versions, was = Versions(tmp_path), records[0].program
        with db:
            db.execute("UPDATE fruit SET version = ?", (versions.keep(was, "", "").number,))
        effect = pack_out(sample_of(db, 0, was.judge, versions), Settings.of(program))
    assert effect.grades == Counter(v.grade for v in verdicts)
    assert effect.outlets == Counter(program.outlets_for(verdict)[0] for verdict in verdicts)


def test_the_picture_budget_drops_good_fruit_first_and_the_oldest_first(tmp_path):
    made = Recorder(tmp_path, Records(pictures_mb=0.005))
    for fruit_id in range(1, 13):
        made.picture(
            fruit_id,
            0,
            REJECTED_OR_DOUBTFUL if fruit_id % 4 == 1 else GOOD,
            Snapshot(1, 1, "", "", b"x" * 1000),
        )
    made.close()
    assert column(tmp_path, "SELECT fruit_id FROM pictures ORDER BY 1") == [1, 5, 9, 11, 12]


def test_a_failed_disk_is_reported_and_what_waited_is_written_afterwards(records, tmp_path):
    made = Recorder(tmp_path, Records())
    with (
        mock.patch.object(Ledger, "write", side_effect=sqlite3.OperationalError("disk I/O error")),
        mock.patch.object(recorder, "BACKLOG", 50),
    ):
        assert "I/O error" in eventually(lambda: made.trouble)
        for record in records:
            made.fruit(record)
    eventually(lambda: not made.trouble)
    made.close()
    assert column(tmp_path, "SELECT count(*) FROM fruit") == [50]
    assert column(tmp_path, "SELECT text FROM events") == [
        "30 fruit went unrecorded while the disk failed."
    ]


def test_a_stalled_disk_is_reported(tmp_path):
    freed = threading.Event()
    with (
        mock.patch.object(Recorder, "_commit", lambda *_, **first: first or freed.wait()),
        mock.patch.object(recorder, "_STALLED_S", 0.5),
    ):
        made = Recorder(tmp_path, Records())
        assert eventually(lambda: made.trouble) == "the disk has stalled"
        freed.set()
        made.close()


AS_USER = """
import contextlib, os, pathlib, sys
from station.records.database import SET_NOTE, connect
folder, (user, umask) = pathlib.Path(sys.argv[1]), map(int, sys.argv[2:])
os.setgroups([60001]), os.setgid(user), os.setuid(user), os.umask(umask)
with contextlib.closing(connect(folder, create=True)) as db, db:
    db.execute(SET_NOTE, ("a", 1)) if user == 60001 else db.execute("SELECT * FROM fruit")
"""


def test_a_technicians_report_does_not_lock_the_service_out_of_its_records():
    needs(os.geteuid() == 0, "it needs root, to be two other users")
    unit = (shipped.ROOT / "systemd" / "station@.service").read_text()
    mode, umask = (int(re.search(f"{k}=(.*)", unit)[1], 8) for k in ("StateDirectoryMode", "UMask"))
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 60001, 60001)
        Path(folder).chmod(mode)
        users = (60001, umask), (60002, 0o22), (60001, umask)
        ran = [subprocess.run([sys.executable, "-c", AS_USER, folder, *map(str, u)]) for u in users]
    assert [each.returncode for each in ran] == [0, 0, 0]


def test_a_crash_stays_in_its_lots_report_though_the_clock_is_set_back(tmp_path):
    with contextlib.closing(connect(tmp_path, create=True)) as db:
        with db:
            db.execute("INSERT INTO lots VALUES (1, 'a', 'b', 'apple', 5000, NULL)")
            db.execute("INSERT INTO notes VALUES ('alive', 6000)")
        with mock.patch("time.time", return_value=100.0):
            Recorder(tmp_path, Records()).close()
        with db:
            db.execute(END_LOT, (200,))
        (gap,) = lot_report(db, 1).gaps
    assert "ended without warning" in gap


def test_a_name_stays_text_in_the_printable_report(records, tmp_path):
    with stored(tmp_path, records) as db:
        report = lot_report(db, 0)
    page = as_html(replace(report, lot=report.lot | {"id": 1, "grower": "<script>"}))
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_sorting_goes_on_with_an_alarm_while_the_database_cannot_be_written(graded_folder):
    with lane(
        example() | {"simulation": {"rate_per_s": 3, "pictures": str(graded_folder)}}
    ) as line:
        line.launch().ask("start")
        with contextlib.closing(sqlite3.connect(line.state_dir / "records.sqlite")) as db:
            db.execute("BEGIN IMMEDIATE")
            eventually(lambda: "disk" in line.alarms())
            line.sorts(3)
        eventually(lambda: not line.alarms())
        line.end()
        fed = line.log()[-1]["fed"]
        assert json.loads(station("report", "--config", line.path, "--json").out)["count"] == fed


def test_a_report_lists_grades_from_the_best_however_many_each_has():
    outlets = {"first": "first", "premium": "premium", "recheck": "first", "reject": "reject"}
    lines = [Line(*each, "", n, None) for n, each in enumerate(outlets.items(), 1)]
    report = Report({}, lines, {}, {}, [], [], [], 0, [], ["premium", "first", "second", "reject"])
    assert [name for name, *_ in report.totals("grade")] == [
        "premium",
        "first",
        "reject",
        "recheck",
    ]
