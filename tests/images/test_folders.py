"""Folders as people bring them: no image goes missing, and each subfolder finds its grade."""

from unittest import mock

import pytest
from PIL import Image

from station import InputError
from station.config.recipe import load_recipe
from station.images.folder import Folder
from station.lab import study
from station.learn.dataset import no_progress, read_labelled
from station.learn.train import Lesson
from tests.support import marked, photo, replayed, station

RGB = Image.fromarray(photo(marked(0))[..., ::-1])
LEMON = load_recipe("lemon")


def touched(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def replay(folder):
    return station("replay", folder, "--recipe", "lemon", "--out", folder / "out.csv")


def studied(folder):
    """The folder as the lab's commands label it."""
    with mock.patch.object(study, "prepare") as prepare:
        study.study(Lesson(folder, LEMON, "study"), {}, no_progress)
    return read_labelled(folder, prepare.call_args.args[0].grades, LEMON)


def test_every_image_gets_a_row_with_a_verdict_or_a_remedy(tmp_path):
    readable = "a.avif", "a.gif", "a.JFIF", "a.jp2", "a.jpe", "a.ppm"
    for name in readable:
        RGB.save(tmp_path / name, speed=10)
    RGB.save(tmp_path / "a.hif", format="JPEG")
    RGB.save(tmp_path / "raw.dng", format="TIFF")
    (tmp_path / "phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    (tmp_path / "new.jxl").write_bytes(b"\xff\x0a" + bytes(99))
    rows = {row["file"]: row for row in replayed(tmp_path, tmp_path / "out.csv")}
    assert {rows.pop(name)["status"] for name in (*readable, "a.hif")} == {"graded"}
    remedies = {"phone.HEIC": "Most Compatible", "raw.dng": "develop it", "new.jxl": "as a JPEG"}
    assert rows.keys() == remedies.keys()
    for name, remedy in remedies.items():
        assert (rows[name]["status"], remedy in rows[name]["reason"]) == ("unreadable", True)


def test_other_files_are_counted_aloud_but_notes_are_not(tmp_path):
    ran = replay(touched(tmp_path, "1.jpg", "1.CR2", "2", "3.zip", "notes.txt", "Thumbs.db"))
    assert "Files that get no row: 3, such as 1.CR2." in ran.err
    assert "1 fruit are in" in ran.out


@pytest.mark.parametrize("junk", ["@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"])
def test_a_drives_own_folders_are_neither_grades_nor_fruit(tmp_path, junk):
    touched(tmp_path, "good/1.jpg", "bad/1.jpg", f"{junk}/1.jpg", f"good/{junk}/1.jpg/THUMB.jpg")
    assert [shot.name for shot in Folder(tmp_path).shots] == ["bad/1.jpg", "good/1.jpg"]


@pytest.mark.parametrize("read", [studied, lambda folder: read_labelled(folder, None, LEMON)])
def test_subfolders_match_the_grades_whatever_their_case_and_spaces(tmp_path, read):
    source = read(touched(tmp_path, "BAD /1.jpg", "Good/2.jpg", "good/3.jpg"))
    assert (source.grades, source.labels.tolist()) == (["good", "bad"], [1, 0, 0])


@pytest.mark.parametrize(
    ("order", "labels"),
    [(["local", "EXPORT"], [1, 1, 0]), (["export", "Export", "Local"], [1, 0, 2])],
)
def test_listed_grades_keep_their_spelling_and_an_exact_name_comes_first(tmp_path, order, labels):
    source = read_labelled(
        touched(tmp_path, "Export/1.jpg", "export/2.jpg", "Local/3.jpg"), order, LEMON
    )
    assert (source.grades, source.labels.tolist()) == (order, labels)


def test_the_confusion_table_lines_subfolders_up_with_the_grades(tmp_path):
    ran = replay(touched(tmp_path, "BAD /1.jpg", "Good/2.jpg", "good/3.jpg", "@eaDir/4.jpg"))
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    start = lines.index("subfolder as good as bad rechecked")
    assert lines[start + 1 : start + 4] == ["good 0 0 2", "bad 0 0 1", ""]


@pytest.mark.parametrize(
    ("names", "says"),
    [
        (("train/good/1.jpg", "train/bad/1.jpg", "test/bad/1.jpg"), "split into test/ and train/"),
        (("Train/a/1.jpg", "valid/1.jpg", "extra/1.jpg"), "split into Train/ and valid/"),
        (("lot1/Good/1.jpg", "lot2/bad/1.jpg"), "a level down"),
    ],
)
def test_splits_and_lots_are_not_taken_for_grades(tmp_path, names, says):
    folder = touched(tmp_path / "in", *names)
    trained = station("train", folder, "--recipe", "lemon", "--out", tmp_path / "mine")
    assert (trained.status, says in trained.err) == (2, True)
    with pytest.raises(InputError, match=says):
        studied(folder)
    ran = replay(folder)
    assert (ran.status, says in ran.err, "as good" in ran.out) == (0, True, False)


def test_a_grade_that_is_called_test_is_still_a_grade(tmp_path):
    source = read_labelled(touched(tmp_path, "keep/1.jpg", "test/1.jpg"), ["keep", "test"], LEMON)
    assert source.labels.tolist() == [0, 1]
