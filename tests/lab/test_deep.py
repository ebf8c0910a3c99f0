"""The networks, trained for real at their smallest."""

import importlib.util
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from station.config.recipe import load_recipe
from station.lab.compare import Plan
from station.lab.deep.catalogue import Effort, design_of
from station.lab.deep.portraits import portrait_grid, portraits
from station.lab.study import study
from station.learn.dataset import no_progress
from station.learn.fitting import folds
from station.learn.train import Lesson
from station.sim.fruit import Spot, grow
from station.vision.pixels.frame import Frame
from tests.lab.studies import kinds, studied
from tests.support import SMALL, inspect, marked, needs, photo, save, station, write_graded

SMALLEST = "--side-px", 64, "--epochs", 2
SPOT_MM = 18


@pytest.fixture
def torch():
    needs(importlib.util.find_spec("timm"), "PyTorch is absent: install the deep extra")


def test_compare_trains_each_kind_of_network_and_draws_it(torch, graded_folder, tmp_path):
    names = "resnet18", "resnet18-frozen", "baseline-cnn", "improved-cnn"
    options = "--models", ",".join(names), "--folds", 2, "--out", tmp_path / "report.html"
    models = studied("compare", graded_folder, *options, *SMALLEST)["models"]
    for name in names:
        assert np.sum(models[name]["confusion"]) == 24
        assert [len(curve) for curve in models[name]["curves"]] == [2, 2]
    first, second = models["resnet18"]["curves"][0]
    assert second["loss"] < first["loss"]
    page = (tmp_path / "report.html").read_text()
    assert (page.count('alt="Training curves"'), page.count("taken for")) == (4, 24)


def test_training_stops_early_and_keeps_its_best_epoch(torch, tmp_path):
    from station.lab.deep import training

    # The grades are alike, so whatever is learnt only raises the validation loss.
    data, shown = measured(write_graded(tmp_path / "in", {"premium": 0, "reject": 0}, 18), 64)
    design, (split, *_) = design_of("resnet18-frozen", Effort(64)), folds(data, 3, 0)
    (trial,) = training.trials("", design, data, shown[:, :3], [split], 0, no_progress)
    losses = [epoch["validation_loss"] for epoch in trial.curve]
    assert len(losses) == np.argmin(losses) + 1 + design.patience < design.most_epochs
    until_best = replace(design, most_epochs=int(np.argmin(losses)) + 1)
    (again,) = training.trials("", until_best, data, shown[:, :3], [split], 0, no_progress)
    assert again.votes == pytest.approx(trial.votes)


def measured(folder, side_px):
    name, make = portraits(side_px)
    data = study(Lesson(folder, load_recipe("apple"), "study"), {name: make}, no_progress).data
    return data, data.extras[name]


def test_gradcam_peaks_on_the_defect(torch, grader, tmp_path):
    from station.lab.deep import training

    rng, spots = np.random.default_rng(0), {}
    for i in range(24):
        sound, turn = replace(grow("apple", 0, rng), pole=None), rng.uniform(0, 2 * np.pi)
        spot = Spot(17 * math.cos(turn), 17 * math.sin(turn), SPOT_MM, "scab")
        spots[f"reject/{i}.png"] = spot, replace(sound, spots=(spot,))
        save(tmp_path / f"in/premium/{i}.png", photo(sound))
        save(tmp_path / f"in/reject/{i}.png", photo(replace(sound, spots=(spot,))))
    data, shown = measured(tmp_path / "in", 160)
    design, splits = design_of("densenet121-frozen", Effort()), folds(data, 3, 0)
    misses_mm = []
    for trial in training.trials("", design, data, shown[:, :3], splits, 0, no_progress):
        rows = trial.test[data.labels[trial.test] == 1]
        for row, heat in zip(rows, trial.network.gradcam(shown[rows, :3]), strict=True):
            spot, fruit = spots[data.source.shots[data.rows[row]].name]
            grid = portrait_grid(inspect(grader, fruit).outline, Frame.of(photo(), "BGR8"), 160)
            peak_px = grid.to_frame(np.argwhere(heat == heat.max())[:1, ::-1])[0]
            peak_mm = (peak_px - (SMALL.width_px / 2, SMALL.height_px / 2)) * SMALL.mm_per_px
            misses_mm.append(np.hypot(*(peak_mm - (spot.x_mm, spot.y_mm))))
    assert np.mean(np.array(misses_mm) < SPOT_MM / 2) >= 0.9


@pytest.mark.parametrize("telltale", [True, False])
def test_audit_says_when_a_network_looks_at_the_belt(torch, tmp_path, telltale):
    rng = np.random.default_rng(0)
    for i in range(40):
        scene = replace(SMALL, belt="blue" if telltale and i % 2 else "dark")
        fruit = grow("apple", 0 if telltale else 20 * (i % 2), rng, ["scab", "rot"])
        save(tmp_path / "in" / ("premium", "reject")[i % 2] / f"{i}.png", photo(fruit, scene=scene))
    options = "--network", "resnet18-frozen", "--out", tmp_path / "audit.html"
    result = studied("audit", tmp_path / "in", *options)
    assert result["network"]["accuracy"] > 0.85
    assert ("gradcam_off_fruit" in kinds(result)) == telltale
    assert "Where resnet18-frozen looks" in (tmp_path / "audit.html").read_text()


def test_too_few_fruit_for_a_network_are_refused(torch, tmp_path):
    folder = write_graded(tmp_path / "in", {"premium": 0, "reject": 20}, each=3)
    ran = station("compare", folder, "--recipe", "apple", "--models", "baseline-cnn")
    assert (ran.status, "at least 5 fruit of the grade premium" in ran.err) == (2, True)


def test_without_pytorch_the_install_command_is_given(graded_folder):
    code = "import sys; sys.modules['timm'] = None; from station.cli import main; main()"
    command = [sys.executable, "-c", code, "compare", graded_folder, "--recipe", "apple", "--deep"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, "pip install '.[deep]'" in ran.stderr) == (1, True)


def test_deep_adds_the_usual_networks_unless_some_are_named():
    assert Plan(["svm"], deep=True).names() == [
        *("svm", "resnet50", "densenet121", "vgg16", "baseline-cnn", "improved-cnn")
    ]
    assert Plan(["svm", "vgg16"], frozen=True).names() == ["svm", "vgg16-frozen"]


def test_a_portrait_of_a_fruit_at_the_frames_edge_is_not_padded(grader):
    outline = inspect(grader, (marked(0), 45, -25)).outline
    grid = portrait_grid(outline, Frame.of(photo(), "BGR8"), 100)
    corners = grid.to_frame(np.array([[-0.5, -0.5], [99.5, 99.5]]))
    assert (corners >= -0.01).all() and (corners <= (480.01, 360.01)).all()
    assert (corners[0] <= outline.min(axis=0)).all() and (corners[1] >= outline.max(axis=0)).all()
