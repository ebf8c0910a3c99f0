import importlib.util
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from station import Grader, InputError
from station.config import shipped
from station.config.recipe import load_recipe
from station.grading.model import Model
from station.sim.fruit import Fruit
from station.vision.pixels.frame import Frame
from tests.support import needs, photo
from tools.accuracy.unseen import left_out
from tools.build_models.batches import FinderBatches, SkinBatches
from tools.build_models.labels import model_labels
from tools.build_models.photographs import photographs
from tools.build_models.stand_ins import rendered


def test_no_held_out_fruit_is_labelled_or_learned_from(data):
    photos = photographs(data)
    kept_out = {p.name for p in photos if p.held_out}
    assert 0.1 < len(kept_out) / len(photos) < 0.3
    assert model_labels().keys() <= {p.name for p in photos} - kept_out
    assert not [p for p in photos if p.name.startswith(("hard-cases", "apple-ripeness"))]


def test_a_tiny_build_makes_networks_and_forests_that_run(data, tmp_path):
    needs(importlib.util.find_spec("timm"), "the `deep` extra is not installed: run `make deep`")
    command = [sys.executable, "-m", "tools.build_models", data, "--tiny", "--open-only"]
    subprocess.run([*command, "--out", tmp_path], cwd=Path(__file__).parents[1], check=True)
    card = (tmp_path / "networks/card.md").read_text()
    assert ("FruitNet" in card, "None stated" in card) == (True, False)

    measurer = replace(Grader.load("apple").measurer, networks=tmp_path / "networks")
    view = measurer.inspect(Frame.of(photo(Fruit()), "BGR8")).view
    forest = tmp_path / "apple/forest.onnx"
    assert Model(forest).probabilities(view.features[None]).sum() == pytest.approx(1)
    with pytest.raises(InputError, match="trained with another skin network"):
        Grader(load_recipe("apple").model_copy(update={"model": str(forest)}))
    assert {"cups", "lemons"} & {*left_out(tmp_path / "networks")} == {"cups"}


def test_a_batch_is_the_same_whichever_process_deals_it():
    lessons = [rendered(rng) for rng in np.random.default_rng(0).spawn(3)]
    for kind in (SkinBatches, FinderBatches):
        in_order, skipping = kind(lessons, 2, seed=0), kind(lessons, 2, seed=0)
        first, second = in_order(0)["pictures"], in_order(1)["pictures"]
        assert np.array_equal(skipping(1)["pictures"], second)
        assert not np.array_equal(first, second)


def test_a_build_is_judged_on_every_picture_of_a_set_that_it_left_out(data, tmp_path):
    models = shutil.copytree(shipped.MODELS, tmp_path / "models")
    assert left_out(models / "networks") == []
    card = models / "networks/card.md"
    card.write_text(card.read_text().replace("| `royal-apples` |", ""))
    command = [sys.executable, "-m", "tools.accuracy", data, "unseen", "--models", models]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    assert re.findall(r"(\S+), sound: pictures +(\d+)", printed) == [("royal-apples", "32")]
