import json
import shutil
from unittest import mock

import numpy as np
import pytest

from station import Grader, InputError, StationError
from station.config.recipe import load_recipe
from station.learn import export, fitting
from station.learn.train import Lesson, prepare
from station.sim.fruit import Fruit, Spot
from tests.support import SMALL, marked, photo, replayed, save, station


def train(folder, out, *options):
    ran = station("train", folder, "--recipe", "apple", "--out", out, *options)
    assert ran.status == 0, ran.err
    return ran


def test_the_folder_is_a_recipe_that_grades_unseen_fruit(graded_folder, tmp_path):
    ran = train(graded_folder, tmp_path / "mine")
    assert "Cross-validated accuracy" in ran.out and "as reject" in ran.out
    assert sorted(p.name for p in (tmp_path / "mine").iterdir()) == [
        "card.md",
        "forest.onnx",
        "recipe.yaml",
    ]
    moved = shutil.move(tmp_path / "mine", tmp_path / "moved")
    recipe, base = load_recipe(moved), load_recipe("apple")
    assert recipe.segmentation == base.segmentation
    assert recipe.grades == {grade: base.grades[grade] for grade in ("premium", "reject")}
    grader = Grader.load(moved)
    assert len(grader.judge.model.metadata.inputs.features) > 190
    assert [grader.grade(photo(marked(p)), "BGR8").model_grade for p in (0, 20)] == [
        "premium",
        "reject",
    ]


def test_the_same_seed_gives_the_same_model(graded_folder, tmp_path):
    for name in "ab":
        train(graded_folder, tmp_path / name / "mine", "--seed", 3, "--features", "defects,colour")
    assert (tmp_path / "a/mine/forest.onnx").read_bytes() == (
        tmp_path / "b/mine/forest.onnx"
    ).read_bytes()


def test_a_model_trained_with_a_scale_may_use_size_and_is_refused_without_one(tmp_path):
    for i in range(8):
        save(tmp_path / f"in/big/{i}.png", photo(Fruit(76 + i, seed=i)))
        save(tmp_path / f"in/small/{i}.png", photo(Fruit(50 + i, seed=i)))
    options = "--grades", "big,small", "--mm-per-px", SMALL.mm_per_px, "--features", "size"
    train(tmp_path / "in", tmp_path / "mine", *options)
    assert (
        Grader.load(tmp_path / "mine", SMALL.mm_per_px).grade(photo(Fruit(53.5)), "BGR8").grade
        == "small"
    )
    with pytest.raises(InputError, match="trained with a scale"):
        Grader.load(tmp_path / "mine")


def test_groups_keep_a_fruit_out_of_its_own_test(tmp_path):
    """The labels are arbitrary, so only a leak between a fruit's pictures can score well."""
    rng, rows = np.random.default_rng(0), ["file,group"]
    for fruit in range(20):
        skin = tuple(rng.uniform((130, 60, 30), (220, 190, 70)))
        for view in range(3):
            name = f"{('premium', 'reject')[fruit % 2]}/{fruit}-{view}.png"
            save(
                tmp_path / "in" / name,
                photo(Fruit(skin=skin, aspect=0.8 + fruit // 2 / 50, seed=fruit), seed=view),
            )
            rows.append(f"{name},{fruit}")
    (tmp_path / "in/groups.csv").write_text("\n".join(rows))
    assert json.loads(train(tmp_path / "in", tmp_path / "mine", "--json").out)["accuracy"] < 0.8


def test_an_image_that_cannot_be_graded_is_named_and_counts_as_wrong(graded_folder, tmp_path):
    folder = shutil.copytree(graded_folder, tmp_path / "in")
    (folder / "reject/broken.jpg").touch()
    ran = train(folder, tmp_path / "mine", "--json", "--features", "defects")
    assert "reject/broken.jpg" in ran.err
    assert json.loads(ran.out)["accuracy"] == pytest.approx(24 / 25)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--recipe", "lemon"], "--grades"),
        (["--recipe", "apple", "--grades", "premium,first"], "each subfolder once"),
        (["--recipe", "apple", "--grades", "reject,premium"], "must be the worst grade"),
        (["--recipe", "apple", "--features", "color"], "Did you mean colour?"),
        (["--recipe", "apple", "--features", "size"], "without a scale"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(graded_folder, tmp_path, options, says):
    ran = station("train", graded_folder, "--out", tmp_path / "mine", *options)
    assert (ran.status, says in ran.err, (tmp_path / "mine").exists()) == (2, True, False)


def test_an_export_that_disagrees_with_scikit_learn_is_refused(graded_folder):
    ready = prepare(Lesson(graded_folder, load_recipe("apple"), "mine", features=["defects"]))
    classifier = fitting.fit(ready.data, np.arange(24), ready.features, 0).classifier
    inputs = np.zeros((2, classifier.n_features_in_), np.float32)
    model = export.to_onnx(classifier, inputs.shape[1])
    with (
        mock.patch.object(classifier, "predict_proba", return_value=np.full((2, 2), 0.5)),
        pytest.raises(StationError, match="differ from scikit-learn's"),
    ):
        export.check_agreement(model, classifier, inputs)


def test_fruit_that_come_in_bunches_are_graded_but_still_rechecked(tmp_path):
    for i in range(4):
        for grade, spots in (("premium", ()), ("reject", (Spot(0, 0, 30),))):
            pair = (Fruit(60, spots=spots, seed=i), -28, 0), (Fruit(56, spots=spots), 27, 2)
            save(tmp_path / f"in/{grade}/{i}.png", photo(*pair))
    train(tmp_path / "in", tmp_path / "mine")
    rows = replayed(
        tmp_path / "in", tmp_path / "out.csv", "--mm-per-px", 0.3, recipe=tmp_path / "mine"
    )
    assert {(row["status"], row["outlet"], row["diameter_mm"]) for row in rows} == {
        ("graded", "recheck", "")
    }
    assert all(row["file"].startswith(row["model_grade"]) for row in rows)
