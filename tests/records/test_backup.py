import contextlib
import shutil
import threading
import zipfile

import pytest

from station.config.users import read_users
from station.console.users import new_user, write_users
from station.errors import StationError
from station.records.backup import restore
from station.records.database import connect, damage_in
from tests.service.lane import example, lane
from tests.service.standstill import moments, spoil_page, started
from tests.support import station


@pytest.fixture
def made():
    with lane(example()) as made:
        write_users(made.state_dir, {"anna": new_user("engineer", "a long phrase")})
        with started(made) as line:
            line.start_lot("orange")
            line.sort(30)
        made.copy = made.folder / "copy.zip"
        yield made


def back_up(made):
    return station("backup", "--config", made.path, "--out", made.copy)


@pytest.mark.parametrize("onto", ["nothing", "a crash"])
def test_a_backup_taken_while_sorting_restores_whole(made, onto):
    with started(made) as line:
        line.latch("overspeed")
        sorting = threading.Thread(target=lambda: [line.sort(200) for _ in range(3)])
        sorting.start()
        line.recorder.remember()
        assert back_up(made).status == 0
        assert "Stop it first" in station("restore", made.copy, "--config", made.path).err
        sorting.join()
        line.start_lot("loquat")
        line.sort(50)
        shutil.copytree(made.state_dir, made.folder / "crashed")
    shutil.rmtree(made.state_dir)
    if onto == "a crash":
        (made.folder / "crashed").rename(made.state_dir)
        assert (made.state_dir / "records.sqlite-wal").stat().st_size
    assert station("restore", made.copy, "--config", made.path).status == 0
    assert damage_in(made.state_dir / "records.sqlite") is None
    assert list(read_users(made.state_dir)) == ["anna"]
    with contextlib.closing(connect(made.state_dir)) as db:
        count, last_id = db.execute("SELECT count(*), max(id) FROM fruit").fetchone()
    with started(made) as line:
        assert line.stands() == (1, "orange", {"overspeed"})
        report = line.report(1)
        assert 31 <= report.count == count == last_id <= 631
        assert "restored from a backup. Records stop at" in report.gaps[0]
        line.start_lot()
        assert line.program.lot_id == (3 if onto == "a crash" else 2)
    assert "config/line.yaml" in zipfile.ZipFile(made.copy).namelist()


def test_a_restore_that_is_killed_never_leaves_a_mixture_in_use(made):
    back_up(made)
    with started(made) as line:
        line.start_lot("loquat")
    with moments(made.state_dir) as left:
        restore(made.copy, made.state_dir)
    outcomes = set()
    for folder in left:
        try:
            with started(made, state_dir=folder) as line:
                outcomes.add(line.stands()[:2])
                assert not line.stands()[2]
        except StationError as error:
            outcomes.add(str(error).split(". ")[-1])
            restore(made.copy, folder)
            with started(made, state_dir=folder) as line:
                assert (line.stands()[:2], line.report(1).count) == ((1, "orange"), 30)
    assert outcomes == {(2, "loquat"), (1, "orange"), "Run `station restore` again."}


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:500] + bytes(50) + b[550:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_copy_is_refused_and_changes_nothing(made, spoil):
    back_up(made)
    made.copy.write_bytes(spoil(made.copy.read_bytes()))
    before = sorted(made.state_dir.rglob("*"))
    ran = station("restore", made.copy, "--config", made.path)
    assert (ran.status, "Nothing was changed" in ran.err) == (2, True)
    assert sorted(made.state_dir.rglob("*")) == before


def test_damaged_records_do_not_overwrite_a_good_backup(made):
    back_up(made)
    good, files = made.copy.read_bytes(), sorted(made.folder.iterdir())
    spoil_page(made.state_dir, "views")
    assert "station repair" in back_up(made).err
    assert (made.copy.read_bytes(), sorted(made.folder.iterdir())) == (good, files)
    assert station("restore", made.copy, "--config", made.path).status == 0
    assert damage_in(made.state_dir / "records.sqlite") is None
