"""`train --sound-only`, `--teach-skin` and `--masks`, on rendered fruit."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from station import Grader
from station.config import document
from station.config.recipe import Limits, load_recipe
from station.sim.fruit import Fruit
from tests.support import SMALL, marked, photo, replayed, save, station

BROWN_FRUIT = {"skin": (120, 82, 45), "aspect": 0.8}
GREY = replace(SMALL, belt="grey")


def taught(folder, out, *options):
    ran = station("train", folder, "--recipe", "apple", "--out", out, *options)
    assert ran.status == 0, ran.err
    return out


def carried(fruit=None, seed=0):
    """With no fruit, the carrier shows a round cup of a fruit's colour."""
    return photo(fruit or Fruit(60, (200, 170, 90), gloss=0), scene=GREY, seed=seed)


@pytest.fixture(scope="module")
def kiwi(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kiwi")
    for i in range(12):
        save(folder / f"in/{i}.png", carried(Fruit(seed=i, angle=i, **BROWN_FRUIT), seed=i))
    for i in range(3):
        save(folder / f"in/Empty/{i}.png", carried(seed=i))
    return taught(folder / "in", folder / "kiwi", "--sound-only")


def test_sound_fruit_teach_a_skin_that_the_shipped_recipe_takes_for_rot(kiwi):
    picture = carried(Fruit(seed=99, **BROWN_FRUIT))
    assert Grader.load("apple").grade(picture, "BGR8").grade == "reject"
    verdict = Grader.load(kiwi).grade(picture, "BGR8")
    assert (verdict.grade, verdict.doubt, verdict.defect_pct) == ("premium", None, 0)
    assert load_recipe(kiwi).grades == load_recipe("apple").grades


@pytest.mark.parametrize(("kind", "grade"), [("mould", "reject"), ("scab", "second")])
def test_defects_that_it_was_never_shown_are_found_and_graded_by_the_limits(kiwi, kind, grade):
    verdict = Grader.load(kiwi).grade(carried(marked(6, kind, **BROWN_FRUIT)), "BGR8")
    least_pct = {"scab": 6, "mould": 2.5}[kind]  # its white fringe passes for glare
    assert (verdict.grade, least_pct < verdict.defect_pct < 9) == (grade, True)


def test_whatever_is_unlike_the_sound_fruit_is_a_defect(kiwi):
    picture = cv2.circle(carried(Fruit(**BROWN_FRUIT)), (250, 170), 30, (60, 170, 90), -1)
    assert Grader.load(kiwi).grade(picture, "BGR8").defect_pct > 4


def test_the_bare_carrier_is_empty_once_it_has_been_shown(kiwi):
    assert Grader.load("apple").grade(carried(seed=9), "BGR8").status == "graded"
    assert Grader.load(kiwi).grade(carried(seed=9), "BGR8").status == "empty"


def test_training_on_grades_keeps_the_skin_that_its_base_was_taught(kiwi, tmp_path):
    for i in range(3):
        for grade, pct in (("premium", 0), ("reject", 20)):
            fruit = marked(pct, seed=i, **BROWN_FRUIT)
            save(tmp_path / f"in/{grade}/{i}.png", carried(fruit))
    assert station("train", tmp_path / "in", "--recipe", kiwi, "--out", tmp_path / "o").status == 0
    assert Grader.load(tmp_path / "o").measurer.taught == Grader.load(kiwi).measurer.taught


@pytest.mark.parametrize(
    ("options", "says"),
    [([], "at least 8 sound fruit, and it has 2"), (["--grades", "a,b"], "Leave out")],
)
def test_a_wrong_call_is_refused(tmp_path, options, says):
    for i in range(2):
        save(tmp_path / f"in/{i}.png", photo(Fruit(seed=i)))
    arguments = "--recipe", "apple", "--sound-only", "--out", tmp_path / "o", *options
    ran = station("train", tmp_path / "in", *arguments)
    assert (ran.status, says in ran.err, (tmp_path / "o").exists()) == (2, True, False)


def sunburnt(seed):
    """A picture and its mask. The shipped network takes such a patch for blush."""
    ys, xs = np.indices((SMALL.height_px, SMALL.width_px))
    burn = np.hypot(xs - 200 - 20 * (seed % 5), ys - 150 - 25 * (seed % 3)) < 40
    picture = photo(Fruit(seed=seed))
    picture[burn] = np.minimum(picture[burn] * (0.8, 0.75, 1.2), 255)
    return picture, (np.hypot(xs - 239.5, ys - 179.5) < 125) + 6 * burn.astype(np.uint8)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    for i in range(5):
        picture, labels = sunburnt(i)
        save(folder / f"in/premium/{i}.png", photo(Fruit(seed=i)))
        save(folder / f"in/second/{i}.png", picture)
        save(folder / f"masks/second/{i}.png", labels)
    (folder / "masks/kinds.csv").write_text("value,kind\n7,sun burn\n")
    return folder


def test_masks_teach_a_kind_of_the_users_own_that_a_recipe_can_limit(masked, tmp_path):
    mine = taught(masked / "in", tmp_path / "mine", "--masks", masked / "masks")
    grades = {"premium": Limits(), "second": Limits(max_pct_of={"sun burn": 4}), "reject": Limits()}
    changes = {"grades": grades, "model": "forest.onnx"}
    document.write(mine / "recipe.yaml", load_recipe(mine).model_copy(update=changes))
    save(tmp_path / "new/1.png", sunburnt(8)[0])
    (row,) = replayed(tmp_path / "new", tmp_path / "out.csv", recipe=mine)
    assert (row["outlet"], float(row["defect_pct"])) == ("reject", pytest.approx(10.2, abs=1.5))
    assert row["reason"].startswith("sun burn covers")
    assert row["reason"].endswith("second allows 4%")


@pytest.mark.parametrize(
    ("kinds", "says"),
    [
        ("value,kind\n", "has the value 7"),
        ("value,kind\n2,burn\n", "from 3 to 255"),
        ("value,kind\n7,burn\n8,hail\n", "shows enough of hail"),
    ],
)
def test_kinds_and_masks_must_agree(masked, tmp_path, kinds, says):
    masks = shutil.copytree(masked / "masks", tmp_path / "masks")
    (masks / "kinds.csv").write_text(kinds)
    options = "--recipe", "apple", "--masks", masks, "--out", tmp_path / "o"
    ran = station("train", masked / "in", *options)
    assert (ran.status, says in ran.err) == (2, True), ran.err


def test_teach_skin_learns_from_the_best_grade(tmp_path):
    for i in range(4):
        for grade, pct in (("premium", 0), ("reject", 20)):
            save(tmp_path / f"in/{grade}/{i}.png", carried(marked(pct, seed=i, **BROWN_FRUIT)))
    grader = Grader.load(taught(tmp_path / "in", tmp_path / "mine", "--teach-skin"))
    assert grader.grade(carried(Fruit(seed=9, **BROWN_FRUIT)), "BGR8").defect_pct == 0
