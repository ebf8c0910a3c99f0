"""`train --sound-only`, `--teach-skin` and `--masks`, on rendered fruit."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from station import Grader
from station.config import document
from station.config.recipe import Limits, load_recipe
from station.images.video import write_video
from station.learn.last_layer import halfway, own_layers
from station.sim.fruit import Fruit, grow
from tests.support import SMALL, inspect, marked, photo, replayed, save, station
from tools.accuracy.balls import MM_PER_PX, Scene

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


def test_fruit_that_the_base_already_passes_change_none_of_its_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr("station.learn.sound._PAINTED", 40)
    rng, shipped = np.random.default_rng(0), Grader.load("apple")
    for i in range(16):
        verdict = shipped.grade(picture := photo(grow("apple", 0, rng)), "BGR8")
        if (verdict.grade, verdict.doubt, verdict.defect_pct) == ("premium", None, 0):
            save(tmp_path / f"in/{i}.png", picture)
    mine = Grader.load(taught(tmp_path / "in", tmp_path / "mine", "--sound-only"))
    for kind in ("bruise", "russet", "scab", "rot"):
        picture = photo(grow("apple", 5, rng, [kind]))
        was, now = (grader.grade(picture, "BGR8") for grader in (shipped, mine))
        assert (now.grade, now.doubt) == (was.grade, was.doubt)
        assert now.defect_pct == pytest.approx(was.defect_pct, abs=0.02)
        assert now.confidence == pytest.approx(was.confidence, abs=0.02)


def test_a_skin_halfway_to_the_networks_own_gives_the_mean_of_their_scores(kiwi):
    grader = Grader.load(kiwi)
    new, reading = grader.measurer.taught, inspect(grader, marked(6)).skin.reading
    own = new.model_validate(
        new.model_dump() | {"layers": own_layers(grader.measurer.skin_network)}
    )
    assert own.scores(reading) == pytest.approx(reading.scores, abs=0.01)
    mean = (new.scores(reading) + reading.scores) / 2
    assert halfway(new, own).scores(reading) == pytest.approx(mean, abs=0.01)


def film_brown_balls(path, count, spotted=False):
    scene = Scene(cups=-(-count // 2), views=6, turn_deg=50, width_px=800)
    ball = scene.balls()[0]
    skin = np.full_like(ball.skin, BROWN_FRUIT["skin"])
    skin[150:210, :60] = (20, 18, 16) if spotted else BROWN_FRUIT["skin"]
    balls = [
        replace(ball, lane=i % 2, cup=i // 2, diameter_mm=62 + i, skin=skin) for i in range(count)
    ]
    write_video(path, scene.frames(balls), 25)
    return path


def test_a_video_of_sound_fruit_teaches_their_skin_and_their_size(tmp_path, monkeypatch):
    monkeypatch.setattr("station.learn.skin._VARIANTS", 400)
    monkeypatch.setattr("station.learn.sound._PAINTED", 100)
    video = film_brown_balls(tmp_path / "sound.mp4", 9)
    mine = taught(video, tmp_path / "mine", "--sound-only", "--mm-per-px", MM_PER_PX)
    assert "views of 9 sound fruit" in (mine / "card.md").read_text()
    assert load_recipe(mine).possible_mm == pytest.approx((62 / 2, 70 * 2), abs=3)
    for spotted in (False, True):
        lot = film_brown_balls(tmp_path / "lot.mp4", 2, spotted)
        rows = replayed(lot, tmp_path / "out.csv", recipe=mine)
        assert [float(row["defect_pct"]) > 0.5 for row in rows] == [spotted] * 2


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ([], "add --sound-only"),
        (["--sound-only", "--masks", "masks"], "are for images"),
        (["--sound-only"], "at least 8 sound fruit, and the video shows 1."),
    ],
)
def test_a_wrong_call_with_a_video_is_refused(tmp_path, options, says):
    video = film_brown_balls(tmp_path / "sound.mp4", 1)
    ran = station("train", video, "--recipe", "apple", "--out", tmp_path / "o", *options)
    assert (ran.status, says in ran.err, (tmp_path / "o").exists()) == (2, True, False)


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
