import os
import shutil

import cv2
import numpy as np
import pytest

from station.config import document, shipped
from station.config.calibration import Calibration
from station.config.recording import RecordedStation, Recording
from station.images.groups import path_key
from station.images.pictures import raw_png
from station.sim.fruit import Fruit
from station.sim.render import expose, render
from station.vision.drawing import colour_of
from station.vision.skin.kinds import Kind
from tests.support import SMALL, marked, photo, replayed, save, station

COLUMNS = "file fruit_id status model_grade confidence grade size_class outlet"
COLUMNS += " diameter_mm weight_g roundness defect_pct defect_mm2 reason lane views seen_pct"
COLUMNS += " defect_count decay_pct damage_pct blemish_pct blush_pct green_pct colour_band carton"


@pytest.fixture
def folder(tmp_path):
    for name, fruit in {
        "2": [marked(0)],
        "10": [marked(20)],
        "sub/1": [marked(2)],
        "3": [],
    }.items():
        save(tmp_path / "in" / f"{name}.png", photo(*fruit))
    (tmp_path / "in" / "4.jpg").write_bytes(b"not a picture")
    return tmp_path / "in"


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_each_image_gets_a_row_in_natural_order(folder, tmp_path):
    rows = replayed(folder, tmp_path / "out.csv", "--mm-per-px", SMALL.mm_per_px)
    assert " ".join(rows[0]) == COLUMNS
    assert cells(rows, "file", "fruit_id", "status", "grade", "outlet") == [
        ("2.png", "1", "graded", "premium", "premium"),
        ("3.png", "2", "empty", "", "recheck"),
        ("4.jpg", "3", "unreadable", "", "recheck"),
        ("10.png", "4", "graded", "reject", "reject"),
        ("sub/1.png", "5", "graded", "first", "first"),
    ]
    assert float(rows[0]["diameter_mm"]) == pytest.approx(75, abs=0.3)
    assert cells(rows[1:3], "confidence", "diameter_mm", "defect_pct") == [("", "", "")] * 2


def test_replaying_twice_gives_the_same_bytes(graded_folder, tmp_path):
    for name in "ab":
        assert len(replayed(graded_folder, tmp_path / name)) == 24
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_masks_and_pictures_mirror_the_folder_and_are_not_read_back(folder, tmp_path):
    options = "--masks", folder / "masks", "--pictures", tmp_path / "pictures"
    assert replayed(folder, tmp_path / "a.csv", *options) == replayed(
        folder, tmp_path / "b.csv", *options
    )
    mask = cv2.imread(str(folder / "masks/sub/1.png"), cv2.IMREAD_UNCHANGED)
    assert (mask.shape, set(np.unique(mask))) == ((360, 480), {0, 1, 2})
    assert not cv2.imread(str(folder / "masks/3.png")).any()
    assert cv2.imread(str(tmp_path / "pictures/10.png")).shape[2] == 3


def test_masks_never_overwrite_the_images(folder, tmp_path):
    ran = station("replay", folder, "--recipe", "apple", "--masks", folder, "--out", tmp_path / "o")
    assert (ran.status, "folder of their own" in ran.err) == (2, True)


def test_station_folders_pair_up_by_name(tmp_path):
    for name, defect_pct in {
        "station1/a": 0,
        "station2/a": 14,
        "station1/b": 0,
        "station2/c": 0,
    }.items():
        save(tmp_path / "in" / f"{name}.png", photo(marked(defect_pct)))
    assert cells(replayed(tmp_path / "in", tmp_path / "out.csv"), "file", "status", "outlet") == [
        ("station1/a.png", "graded", "second"),
        ("station1/b.png", "missing_view", "recheck"),
        ("station2/c.png", "missing_view", "recheck"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "file,group\n2.png,a\nsub/1.png,a\n",
        "\ufeffFile;Group\r\n2.png; a\r\n\r\nsub\\1.png;a\r\n",
        "Lot 7\n\ngroup\tnote\tfile\na\t\t./2.png\na\tbruised\tsub/1.png\n",
    ],
)
def test_groups_make_one_fruit_of_several_views(folder, tmp_path, text):
    (tmp_path / "groups.csv").write_text(text)
    rows = replayed(folder, tmp_path / "out.csv", "--groups", tmp_path / "groups.csv")
    assert cells(rows, "file", "grade") == [
        ("2.png", "first"),
        ("3.png", ""),
        ("4.jpg", ""),
        ("10.png", "reject"),
    ]


def test_a_name_matches_its_group_in_an_ascii_locale_too():
    assert path_key("é.jpg".encode().decode("ascii", "surrogateescape")) == "é.jpg"


def test_a_recording_is_read_with_its_own_format_and_calibration(tmp_path):
    frame = expose(render(SMALL, Fruit(66)), "BayerGB12")
    (tmp_path / "in/station1").mkdir(parents=True)
    (tmp_path / "in/station1/1.png").write_bytes(raw_png(frame))
    recorded = RecordedStation(pixel_format="BayerGB12", calibration=Calibration(mm_per_px=0.3))
    recording = Recording(recipe="apple", recipe_version="", stations=(recorded,))
    document.write(tmp_path / "in/recording.yaml", recording)
    (row,) = replayed(tmp_path / "in", tmp_path / "out.csv")
    assert (row["grade"], float(row["diameter_mm"])) == ("premium", pytest.approx(66, abs=0.4))


def test_a_lines_own_outlets_can_be_used(folder, tmp_path):
    rows = replayed(
        folder, tmp_path / "out.csv", "--outlets", shipped.ROOT / "config/transfer.yaml"
    )
    assert rows[-1]["outlet"] == "market"


def test_a_file_name_stays_text_in_a_spreadsheet(tmp_path):
    save(tmp_path / "in" / "=SUM(1).png", photo(Fruit()))
    assert replayed(tmp_path / "in", tmp_path / "out.csv")[0]["file"] == "'=SUM(1).png"


def test_a_failed_run_leaves_the_old_results_whole(folder, tmp_path):
    document.write(tmp_path / "other.yaml", Calibration(mm_per_px=0.1, frame_px=(2592, 1944)))
    (tmp_path / "out.csv").write_text("old")
    options = "--calibration", tmp_path / "other.yaml", "--out", tmp_path / "out.csv"
    ran = station("replay", folder, "--recipe", "apple", *options)
    assert (ran.status, "made for frames of 2592x1944, not 480x360" in ran.err) == (2, True)
    assert (tmp_path / "out.csv").read_text() == "old"
    assert not list(tmp_path.glob(".*"))


def test_system_files_link_loops_and_other_scripts_do_no_harm(folder, tmp_path):
    before = cells(replayed(folder, tmp_path / "out.csv"), "file", "grade")
    for junk in ("Thumbs.db", ".DS_Store", "._2.png", "sub/notes.txt"):
        (folder / junk).write_bytes(b"\0\5")
    (folder / "sub/back").symlink_to(folder)
    (folder / "self").symlink_to(folder / "self")
    for name in ("zé pomme.PNG", "яблоко 苹果.png", os.fsdecode(b"\xff.png")):
        shutil.copy(folder / "2.png", folder / name)
    after = cells(replayed(folder, tmp_path / "out.csv"), "file", "grade")
    assert after[:5] == before
    assert [grade for _, grade in after[5:]] == ["premium"] * 3


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--recipe", "pear"], "There is no recipe"),
        (["--recipe", "apple", "--mm-per-px", "0.1", "--calibration", "c.yaml"], "not both"),
        (["--recipe", "apple", "--groups", "absent.csv"], "No such file"),
        (["--recipe", "apple-unece"], "needs a scale"),
        (["--recipe", "apple", "--roi-px", "0,0,9"], "LEFT,TOP,WIDTH,HEIGHT"),
        ([], "--recipe"),
    ],
)
def test_a_wrong_call_exits_with_2_and_says_why(folder, tmp_path, options, says):
    ran = station("replay", folder, "--out", tmp_path / "out.csv", *options)
    assert (ran.status, says in ran.err) == (2, True)


def test_a_labelled_folder_gets_a_confusion_table(graded_folder, tmp_path):
    ran = station("replay", graded_folder, "--recipe", "apple", "--out", tmp_path / "o")
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    start = lines.index("subfolder as premium as first as second as reject rechecked")
    assert lines[start + 1 : start + 3] == ["premium 12 0 0 0 0", "reject 0 0 0 12 0"]


def test_pictures_have_a_caption_and_on_request_the_stages(folder, tmp_path):
    for name, options in (("plain", ()), ("stages", ("--stages",))):
        replayed(folder, tmp_path / "o", "--pictures", tmp_path / name, *options)
    plain, stages = (cv2.imread(str(tmp_path / name / "10.png")) for name in ("plain", "stages"))
    assert (plain[480:] == colour_of(Kind.DECAY)).all(axis=2).any()  # the legend's swatch
    assert stages.shape[1] >= plain.shape[1] + 3 * 240


def test_a_region_of_interest_picks_one_of_two_fruit(tmp_path):
    save(tmp_path / "in/1.png", photo((marked(8, diameter_mm=50), -38, 0), (Fruit(50), 38, 0)))
    (both,), (left,) = (
        replayed(tmp_path / "in", tmp_path / "o", *options)
        for options in ((), ("--roi-px", "0,0,240,360"))
    )
    assert (both["outlet"], left["outlet"]) == ("recheck", "second")
