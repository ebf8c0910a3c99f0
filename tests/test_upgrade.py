"""What 0.1.0 stored, taken from that release's own commit, opens and works today."""

import contextlib
import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from station import Grader
from station.config.recipe import load_recipe
from station.learn.teach import retrain
from station.records import browse
from station.records.album import Album
from station.records.database import FORMAT, connect
from station.records.versions import Versions
from tests.line.bench import KINDS, virtual_line
from tests.records.storing import stored
from tests.support import SMALL, inspect, marked, needs, photo
from tools.accuracy.common import held_out, verdicts_of

RELEASE = "5df49c4"
OLD_DATABASE = """
import pathlib, sys
from station.records.database import connect
with connect(pathlib.Path(sys.argv[1]), create=True) as db:
    db.execute('''INSERT INTO fruit (id, lot_id, time, version, recipe_version, model_version,
        status, grade, confirmed, cut, defect_pct, reason)
        VALUES (7, 0, 1, 1, 'r', 'm', 'graded', 'first', 1, 0, 2.5, 'why')''')
"""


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


def test_the_records_gain_the_new_columns_and_keep_their_rows(released, tmp_path):
    subprocess.run([sys.executable, "-c", OLD_DATABASE, tmp_path], cwd=released, check=True)
    with contextlib.closing(connect(tmp_path)) as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] == FORMAT > 1
        fruit = browse.one_fruit(db, 7)
        columns = {row["name"] for row in db.execute("PRAGMA table_info(fruit)")}
    assert (fruit["defect_pct"], fruit["reason"], fruit["decay_pct"]) == (2.5, "why", None)
    (tmp_path / "new").mkdir()
    with contextlib.closing(connect(tmp_path / "new", create=True)) as db:
        assert columns == {row["name"] for row in db.execute("PRAGMA table_info(fruit)")}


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
            shot = album.kept(record.verdict.grade, raw=False).snapshot
            for station in (0, 1):
                row = record.fruit_id, station, shot.width, shot.height, shot.outline, shot.jpeg
                db.execute("INSERT INTO pictures VALUES (?, ?, 0, 0, ?, ?, ?, '', ?)", row)
            browse.correct(db, record.fruit_id, record.verdict.grade, "engineer")
    result = retrain(tmp_path, version, tmp_path / "candidate")
    assert result["candidate_right"] == result["held_out"] == 13
