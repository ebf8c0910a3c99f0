"""A lot's running totals never change what its report says."""

import contextlib
from dataclasses import replace
from unittest import mock

import pytest

from station.config.line import Records
from station.records import search, tally
from station.records.budgets import thin
from station.records.database import connect
from station.records.repair import repair
from station.records.report import lot_report
from station.records.summary import summary
from tests.line.bench import virtual_line
from tests.records.storing import stored


def figures(db):
    lot = summary(db, 1, "reject", now=0)
    return replace(lot.report, thinned=[]), lot.colours, lot.defects, lot.lanes


@pytest.fixture
def db(tmp_path):
    with stored(tmp_path, list(virtual_line(faults={"lost_frame": 0.1}).sort(60))) as made:
        with made:
            made.execute("INSERT INTO lots VALUES (1, 'Müller', 'Gala', 'apple', 1, 2)")
            made.execute("""UPDATE fruit SET lot_id = 1, own_kinds = '{"hail": 2}'""")
            made.execute("UPDATE fruit SET outlet = NULL WHERE seq = 1")
        yield made


def test_tallying_thinning_and_repairing_count_each_fruit_once(db, tmp_path):
    whole = figures(db)
    assert (whole[0].count, whole[2]["kind:hail"], whole[3][1].total()) == (60, 60, 60)
    with db, mock.patch.object(tally, "_AT_ONCE", 25):
        assert tally.is_behind(db, 1) and tally.tally(db)
    assert figures(db) == whole
    with db:
        thin(db, Records(fruit_mb=0.005))  # some that were tallied, and some that were not
    assert db.execute("SELECT count(*) FROM fruit").fetchone()[0] < 30
    assert figures(db) == whole
    with db:
        assert (tally.tally(db), tally.tally(db)) == (True, False)
    assert figures(db) == whole
    db.close()
    repair(tmp_path)
    with contextlib.closing(connect(tmp_path)) as repaired:
        assert figures(repaired) == whole


def test_a_rechecked_or_unaccounted_fruit_is_not_packed_in_its_grade(db):
    with db:
        db.execute("UPDATE fruit SET outlet = 'recheck' WHERE grade = 'premium' AND seq > 1")
    counts = {name: count for name, count, _ in lot_report(db, 1).totals("grade")}
    assert ("premium" in counts, counts["unaccounted"], sum(counts.values())) == (False, 1, 60)


def test_lots_and_the_log_are_searched_and_paged(db):
    with db:
        for n in range(2, 41):
            db.execute("INSERT INTO lots VALUES (?, 'North', 'Gala', 'apple', 3, 4)", (n,))
        for n in range(120):
            row = 1.5, "action", "stop", "Müller" if n % 2 else "anna", "100% done"
            db.execute(
                "INSERT INTO events (time, kind, code, who, text) VALUES (?, ?, ?, ?, ?)", row
            )
    assert [lot["id"] for lot in search.find_lots(db, "MÜLL gala")] == [1]
    assert [lot["id"] for lot in search.find_lots(db, "north", before=5)] == [4, 3, 2]
    first = search.find_events(db, "MÜLLER 100%")
    rest = search.find_events(db, "MÜLLER 100%", before=first[-1]["seq"])
    assert (len(first), len(rest), {event["lot"] for event in first}) == (50, 10, {1})
    assert not search.find_events(db, "1_0") and not search.find_events(db, kind="alarms")
