import shutil
import sys
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest

from station import Grader
from station.lab.scores import paired_p, score
from station.learn.learners import LEARNERS
from station.sim.fruit import grow
from tests.lab.studies import kinds, studied
from tests.support import SMALL, marked, photo, save, station


def test_compare_scores_every_model_and_writes_a_page_that_stands_alone(graded_folder, tmp_path):
    result = studied("compare", graded_folder, "--folds", 3, "--out", tmp_path / "report.html")
    assert set(result["models"]) == {*LEARNERS, "haralick-knn"}
    for name in LEARNERS:
        model = result["models"][name]
        assert model["interval"][0] <= model["accuracy"] == np.trace(model["confusion"]) / 24
        assert (model["accuracy"] > 0.7, model["ms_per_view"] > 0) == (True, True)
    page = (tmp_path / "report.html").read_text()
    assert (page.count('src="data:image/png'), page.count("src=")) == (3, 3)


def test_compare_takes_a_holdout_pca_and_the_papers_features(graded_folder):
    result = studied(
        "compare",
        graded_folder,
        "--holdout",
        "--pca",
        2,
        "--features",
        "paper-pomegranate",
        "--models",
        "svm",
    )
    assert (result["features"], result["split"]) == (3, "70/30")
    assert 6 <= np.sum(result["models"]["svm"]["confusion"]) <= 9


def test_a_second_study_measures_nothing_until_an_image_changes(graded_folder, tmp_path):
    folder, options = (
        shutil.copytree(graded_folder, tmp_path / "in"),
        ("--models", "haralick-knn", "--folds", 2),
    )
    first = studied("compare", folder, *options)
    with mock.patch("station.lab.study.measure", side_effect=AssertionError):
        assert studied("compare", folder, *options) == first
    (folder / "reject/0.png").write_bytes(b"")
    again = studied("compare", folder, *options)
    no_grade = dict(zip(again["grades"], again["models"]["haralick-knn"]["no_grade"], strict=True))
    assert (again["ungraded"], no_grade["reject"], sum(no_grade.values())) == (1, 1, 1)


@pytest.mark.parametrize("model", sorted(set(LEARNERS) - {"forest"}))
def test_train_exports_any_model_to_a_recipe_that_grades(graded_folder, tmp_path, model):
    studied(
        "train",
        graded_folder,
        "--model",
        model,
        "--features",
        "defects",
        "--out",
        tmp_path / "mine",
    )
    verdict = Grader.load(tmp_path / "mine").grade(photo(marked(0)), "BGR8")
    assert (verdict.grade, "it looks like premium" in verdict.reason) == ("premium", True)


def test_a_model_too_slow_for_the_line_is_refused(graded_folder, tmp_path):
    with mock.patch("station.learn.export.prediction_ms", return_value=9.0):
        ran = station(
            "train",
            graded_folder,
            "--recipe",
            "apple",
            "--features",
            "defects",
            "--out",
            tmp_path / "mine",
        )
    assert (ran.status, "takes 9.0 ms" in ran.err, (tmp_path / "mine").exists()) == (1, True, False)


def test_a_missing_library_gets_the_install_command(graded_folder):
    with mock.patch.dict(sys.modules, {"xgboost": None}):
        assert "pip install '.[lab]'" in station("compare", graded_folder, "--recipe", "apple").err


@pytest.mark.parametrize("telltale", [True, False])
def test_audit_flags_a_background_only_if_it_gives_the_grade_away(tmp_path, telltale):
    rng = np.random.default_rng(0)
    belts = np.array(["dark", "grey"] * 20)
    for i, belt in enumerate(belts if telltale else np.random.default_rng(1).permutation(belts)):
        picture = photo(grow("apple", 20 * (i % 2), rng), scene=replace(SMALL, belt=belt), seed=i)
        save(tmp_path / "in" / ("premium", "reject")[i % 2] / f"{i}.png", picture)
    result = studied("audit", tmp_path / "in")
    assert (("background_leak" in kinds(result)), result["majority_accuracy"]) == (telltale, 0.5)


def test_audit_finds_turned_and_flipped_copies_and_a_wrong_label(graded_folder, tmp_path):
    folder = shutil.copytree(graded_folder, tmp_path / "in")
    original = cv2.imread(str(folder / "premium/3.png"))
    turn = cv2.getRotationMatrix2D((240, 180), 37, 0.9)
    save(
        folder / "premium/turned.png",
        cv2.warpAffine(original, turn, (480, 360), borderMode=cv2.BORDER_REPLICATE),
    )
    save(folder / "premium/flipped.png", original[::-1])
    save(folder / "premium/rotten.png", photo(grow("apple", 20, np.random.default_rng(7))))
    result = studied("audit", folder, "--out", tmp_path / "audit.html")
    assert ["premium/3.png", "premium/flipped.png", "premium/turned.png"] in result[
        "duplicate_groups"
    ]
    assert "premium/rotten.png" in [suspect["file"] for suspect in result["suspect_labels"]]
    assert "premium/turned.png" in (tmp_path / "audit.html").read_text()


def test_without_its_groups_file_the_ripeness_set_is_still_scored_honestly(data, tmp_path):
    folder = shutil.copytree(
        data / "apple-ripeness",
        tmp_path / "in",
        ignore=shutil.ignore_patterns("*.csv"),
        copy_function=shutil.copyfile,
    )
    options = "--grades", "100%,80%,60%,40%,20%", "--out", tmp_path / "mine"
    found, given = (
        studied("train", f, *options)["accuracy"] for f in (folder, data / "apple-ripeness")
    )
    assert found == pytest.approx(given, abs=0.08)
    result = studied("audit", folder)
    assert "duplicates" in kinds(result)
    assert result["leaky_accuracy"] > result["accuracy"] + 0.2


def test_copies_of_one_fruit_do_not_narrow_an_interval_or_sharpen_a_test():
    labels, predicted = np.zeros(20, int), np.array([0] * 15 + [1] * 5)
    once = score(labels, predicted, np.arange(20), ["a", "b"])
    copied = score(labels.repeat(8), predicted.repeat(8), np.arange(20).repeat(8), ["a", "b"])
    assert once["interval"] == copied["interval"]
    p = paired_p(np.ones(160, bool), predicted.repeat(8) == 0, np.arange(20).repeat(8))
    assert p == pytest.approx(2 / 2**5, abs=0.015)
