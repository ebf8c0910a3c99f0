"""What 0.1.0 stored, taken from that release's own commit, opens and works today."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from werkzeug.security import check_password_hash

from station import Grader
from station.config.recipe import load_recipe
from station.config.users import read_users
from station.grading.judge import Judge
from station.learn.teach import retrain
from station.records import lessons
from station.records.album import Album
from station.records.database import connect
from station.records.migrations import upgrade
from station.records.versions import Versions
from tests.line.bench import KINDS, virtual_line
from tests.records.storing import stored
from tests.service.lane import example, lane
from tests.service.standstill import moments, spoil_page, started
from tests.support import SMALL, eventually, inspect, marked, needs, photo, station
from tools.accuracy.common import held_out, verdicts_of

RELEASE = "5df49c4"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    command = ["git", "archive", RELEASE, "station", "config", "models"]
    archive = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, check=False
    )
    needs(archive.returncode == 0, "the released commit is not in this checkout")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def with_its_own_model(released, name, folder, file="forest.onnx"):
    """As `station train` left it, or as a line keeps it."""
    (folder / file).write_bytes((released / f"models/{name}/forest.onnx").read_bytes())
    text = (released / f"config/recipes/{name}.yaml").read_text()
    (folder / "recipe.yaml").write_text(text.replace(f"model: {name}", f"model: {file}"))
    return folder


@pytest.mark.parametrize(
    ("name", "grades"), [("apple", "premium reject"), ("apple-unece", "extra reject")]
)
def test_a_copy_of_a_shipped_recipe_grades_and_now_rejects_rot(released, name, grades):
    grader = Grader.load(released / f"config/recipes/{name}.yaml", SMALL.mm_per_px)
    verdicts = [grader.grade(photo(fruit), "BGR8") for fruit in (marked(0), marked(4, "rot"))]
    assert [(v.grade, v.doubt) for v in verdicts] == [(grade, None) for grade in grades.split()]


def test_every_shipped_recipe_keeps_its_limits(released):
    for path in (released / "config/recipes").glob("*.yaml"):
        old, new = load_recipe(path), load_recipe(path.stem)
        assert Grader.load(path, 0.3).judge.recipe.size_classes == new.size_classes
        assert [limits.bounds() | {"max_decay_pct": 0} for limits in old.grades.values()][:-1] == [
            limits.bounds() for limits in new.grades.values()
        ][:-1]


def test_a_lines_copy_of_a_starter_forest_gives_way_to_todays(released, tmp_path):
    kept = with_its_own_model(released, "apple", tmp_path, "714c3054.onnx")
    assert load_recipe(kept).model_path == load_recipe("apple").model_path


def test_a_trained_lemon_forest_still_grades_lemons(released, data, tmp_path):
    grader, photos = (
        Grader.load(with_its_own_model(released, "lemon", tmp_path)),
        held_out(data, "lemons"),
    )
    assert grader.judge.model.metadata.format == 1
    verdicts = verdicts_of(grader, data, photos)
    right = [
        v.model_grade == Path(p.name).parent.name for p, v in zip(photos, verdicts, strict=True)
    ]
    assert sum(right) >= 0.985 * len(right)
    assert sum(v.doubt == "unfamiliar" for v in verdicts) <= 0.03 * len(right)


@pytest.fixture(scope="module")
def used_once(released):
    """Interpreted, since it measures no picture and compiling would take a minute."""
    environment = os.environ | {"PYTHONPATH": str(released), "NUMBA_DISABLE_JIT": "1"}
    with lane(example() | {"simulation": {"rate_per_s": 3, "count": 4}}) as line:
        script = Path(__file__).with_name("season_of_0_1_0.py")
        subprocess.run([sys.executable, script, line.path], env=environment, check=True)
        yield line


@pytest.fixture
def used(used_once):
    """A line that 0.1.0 stopped in lot 2, of oranges, after teaching its apple model in lot 1."""
    with lane(used_once.content) as line:
        shutil.copytree(used_once.folder, line.folder, dirs_exist_ok=True)
        yield line


def reports(line):
    return [
        json.loads(station("report", "--config", line.path, "--lot", n, "--json").out)
        for n in (1, 2)
    ]


def test_a_line_stopped_in_an_orange_lot_resumes_it_with_the_same_report(used):
    theirs = json.loads((used.folder / "reports.json").read_text())
    before = (used.state_dir / "records.sqlite").read_bytes()
    assert reports(used) == theirs
    assert (used.state_dir / "records.sqlite").read_bytes() == before
    assert theirs[1]["count"] == 30

    status = used.launch().status()
    assert (status["lot_id"], status["recipe"], status["version"]) == (2, "orange", 3)
    assert (status["next_fruit_id"], used.alarms()) == (111, {"overspeed"})
    assert reports(used) == theirs
    assert any("today's shipped forest" in entry.get("text", "") for entry in used.log())
    used.ask("reset")
    used.ask("start")
    eventually(lambda: used.status()["fed"] >= 2)
    used.end()
    assert reports(used)[1]["count"] == 30 + used.log()[-1]["fed"]


def dump(state_dir, like=None):
    with contextlib.closing(connect(state_dir, as_stored=True)) as db:
        tables = like or [
            n for (n,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        ]
        return {t: [dict(row) for row in db.execute(f"SELECT * FROM {t}")] for t in tables}


def test_every_row_user_and_taught_model_survives_and_the_copy_is_the_way_back(used, tmp_path):
    before = dump(used.state_dir)
    assert all(before[table] for table in ("fruit", "views", "pictures", "corrections", "events"))
    assert "format-1.zip" in station("upgrade", "--config", used.path).out
    after = dump(used.state_dir, before)
    for table in before.keys() - {"notes"}:
        for old, new in zip(before[table], after[table], strict=True):
            assert old.items() <= new.items()
    assert check_password_hash(read_users(used.state_dir)["anna"].password_hash, "a long phrase")
    taught = Versions(used.state_dir).program(2, None).judge.model
    assert (taught.metadata.format, taught.version) == (
        1,
        Versions(used.state_dir).about(2).model_version,
    )
    assert Judge(load_recipe(used.folder / "taught")).model.version == taught.version

    def schema(folder):
        query = """SELECT s.name, c.name, c.type FROM sqlite_schema s
            LEFT JOIN pragma_table_info(s.name) c"""
        with contextlib.closing(connect(folder, create=True)) as db:
            return {tuple(row) for row in db.execute(query)}

    assert schema(used.state_dir) == schema(tmp_path)
    copy = used.state_dir / "aside" / "format-1.zip"
    assert station("restore", copy, "--config", used.path).status == 0
    assert dump(used.state_dir)["fruit"] == before["fruit"]
    assert "lot_id: 2" in (used.state_dir / "state.yaml").read_text()


def test_a_kill_at_any_step_of_the_upgrade_loses_nothing(used):
    with moments(used.state_dir) as folders:
        upgrade(used.state_dir)
    assert len(folders) >= 3
    for folder in folders:
        with started(used, state_dir=folder) as line:
            assert line.stands() == (2, "orange", {"overspeed"})
            assert line.report(2).count == 30


@pytest.mark.parametrize("read_meanwhile", [False, True])
def test_the_copy_has_what_was_still_in_the_databases_log(used, tmp_path, read_meanwhile):
    with (
        contextlib.closing(connect(used.state_dir, as_stored=True)) as reader,
        contextlib.closing(connect(used.state_dir, as_stored=True)) as writer,
    ):
        if read_meanwhile:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM lots").fetchall()
        with writer:
            writer.execute("UPDATE lots SET grower = 'East'")
        with zipfile.ZipFile(upgrade(used.state_dir)) as copy:
            copy.extractall(tmp_path)
    assert [lot["grower"] for lot in dump(tmp_path / "state")["lots"]] == ["East", "East"]


def test_nothing_is_migrated_until_it_has_been_copied(used, tmp_path):
    (used.state_dir / "aside").write_text("in the way")
    assert "station upgrade --copy" in station("upgrade", "--config", used.path).err
    assert "totals" not in dump(used.state_dir)
    (used.state_dir / "aside").unlink()
    assert station("upgrade", "--config", used.path, "--copy", tmp_path / "old.zip").status == 0
    assert "totals" in dump(used.state_dir) and (tmp_path / "old.zip").exists()


@pytest.mark.parametrize(
    ("state", "latched"),
    [
        ("", {"overspeed", "state_damaged"}),
        ("{format: 1, version: 2, lot_id: 1, belt_levels: {}}", set()),  # killed as lot 2 began
    ],
)
def test_an_empty_or_stale_state_file_gives_way_to_the_records(used, state, latched):
    (used.state_dir / "state.yaml").write_text(state)
    with started(used) as line:
        assert line.stands() == (2, "orange", latched)


def test_records_that_the_release_left_damaged_are_upgraded_and_can_be_repaired(used):
    spoil_page(used.state_dir, "pictures")
    with started(used) as line:
        assert line.stands() == (2, "orange", {"overspeed"})
    assert "some of its pictures" in station("repair", "--config", used.path).out
    assert reports(used) == json.loads((used.folder / "reports.json").read_text())


def test_an_edit_made_along_with_the_upgrade_is_announced_and_spares_the_lot(used):
    used.content["recipe"] = "loquat"
    used.save()
    with started(used) as line:
        assert line.stands()[:2] == (2, "orange")
        assert "loquat, has changed" in line.news[0]


def test_what_the_release_stored_is_thinned_only_at_the_owners_word(used):
    theirs, none = reports(used), {"fruit_mb": 0, "features_mb": 0}
    before = dump(used.state_dir, ["fruit", "views"])
    with started(used, records=none):
        pass
    assert [len(rows) for rows in dump(used.state_dir, before).values()] == [110, 220]
    with started(used, records=none | {"thin_old_records": True}):
        pass
    assert len(dump(used.state_dir)["fruit"]) == 40 + 1  # those that Anna graded, and the newest
    assert [{k: v for k, v in each.items() if k != "thinned"} for each in reports(used)] == theirs


def test_fruit_graded_under_the_old_features_still_teach_from_their_pictures(grader, tmp_path):
    line, album = virtual_line(), Album(keeps_raw=False, free=False)
    records = list(line.sort(40))
    for grade, defect_pct in KINDS.items():
        album.add(grade, inspect(grader, marked(defect_pct)), None)
    version = Versions(tmp_path).keep(line.controller.program, "", "").number
    with stored(tmp_path, records) as db, db:
        db.execute("UPDATE views SET feature_version = 1, features = x'00'")
        db.execute("UPDATE fruit SET version = ?", (version,))
        for record in records:
            shot = album.kept(record.verdict.grade, raw=False).snapshots[0]
            for camera in (0, 1):
                row = record.fruit_id, camera, shot.width, shot.height, shot.outline, shot.jpeg
                db.execute("INSERT INTO pictures VALUES (?, ?, 0, 0, ?, ?, ?, '', ?)", row)
            lessons.correct(db, record.fruit_id, record.verdict.grade, "engineer")
    result = retrain(tmp_path, version, tmp_path / "candidate")
    assert result.candidate.right == sum(result.held_out.values()) == 13
