"""Rebuild the shipped models and their cards.

    python -m tools.build_models DATA_FOLDER [RECIPE ...]

DATA_FOLDER holds `lemons/`, with `good/`, `bad/` and `groups.csv`.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from station.cli.shared import progress
from station.config import shipped
from station.config.recipe import MODEL_FILE, Recipe, load_recipe
from station.files import write_whole
from station.learn.card import CARD_FILE
from station.learn.train import Lesson, train
from station.parallel import in_parallel
from station.sim.fruit import SPECIES, grow
from station.sim.render import BELTS, Scene, expose, render

RENDERED = 1000
MISSHAPEN = 0.08  # lobes this high keep a fruit out of the two best grades
LEMON_NOTE = (
    "Trained on part of the Lemon Quality Dataset by Yusuf Emir (MIT licence, in `LICENSE.data`), "
    "with its labels: 300-pixel photographs on concrete in daylight. A group is a run of ten "
    "files, which stands in for one fruit. Under your own lights, train on your own lemons."
)
STARTER_NOTE = (
    "**A starter, trained on rendered fruit only.** The figures below are for rendered fruit, "
    "and say nothing of real ones. It uses only physical features that carry over to real fruit. "
    "A rendered fruit's grade is the best that the recipe's limit on defects allows it{also}. "
    "Replace it with `station train` once you have graded photographs."
)


def render_set(recipe: Recipe, folder: Path) -> None:
    grades, uses = list(recipe.grades), recipe.features or ()
    limits = [limit.max_defect_pct or 100 for limit in recipe.grades.values()]
    bands = [(0, 0), (0, 0.5), (0.5, 2), (0.5, 5), (5, 10), (5, 10), (10, 20), (10, 45)]

    def draw(number: int) -> None:
        rng = np.random.default_rng(number)
        defect_pct = rng.uniform(*bands[number % len(bands)])
        fruit = grow(recipe.name, defect_pct, rng)
        rank = int(np.searchsorted(limits, defect_pct))
        if "shape_score" in uses:
            misshapen = rng.random() < 0.1
            lumpiness = rng.uniform(MISSHAPEN, 0.13) if misshapen else rng.uniform(0, 0.055)
            fruit, rank = replace(fruit, lumpiness=lumpiness), max(rank, 2 * misshapen)
        if "green_pct" in uses and rng.random() < 0.08:
            fruit, rank = (
                replace(fruit, blush=(95, 130, 30), blush_share=rng.uniform(0.55, 1.3)),
                max(rank, 2),
            )
        scene = Scene(400, 300, fruit.diameter_mm / 230, str(rng.choice(list(BELTS))))
        picture = render(replace(scene, exposure=rng.uniform(0.55, 1.05)), fruit).astype(np.float32)
        # Real cameras differ in white balance and in how vivid they make a colour.
        grey = picture.mean(axis=2, keepdims=True)
        picture = (grey + (picture - grey) * rng.uniform(0.65, 1.25)) * rng.uniform(0.95, 1.05, 3)
        path = folder / grades[rank] / f"{number}.bmp"
        path.parent.mkdir(exist_ok=True)
        cv2.imwrite(str(path), expose(np.clip(picture, 0, 255).astype(np.uint8), "BGR8", number))

    for _ in progress(in_parallel(draw, range(RENDERED)), RENDERED, f"Rendering {recipe.name}"):
        pass


def build(name: str, data: Path) -> None:
    recipe, out = load_recipe(name), shipped.MODELS / name
    with tempfile.TemporaryDirectory() as scratch:
        if name == "lemon":
            folder, note = data / "lemons", LEMON_NOTE
            write_whole(out / "LICENSE.data", (folder / "LICENSE").read_bytes())
        else:
            faults = {"shape_score": "misshapen", "green_pct": "mostly green"}
            also = " or ".join(fault for f, fault in faults.items() if f in (recipe.features or ()))
            folder = Path(scratch)
            note = STARTER_NOTE.format(also=f", and second at best if it is {also}")
            render_set(recipe, folder)
        trained = train(Lesson(folder, recipe, name, features=recipe.features, note=note), progress)
    write_whole(out / MODEL_FILE, trained.model)
    write_whole(out / CARD_FILE, trained.card.encode())
    print(f"{name}: {trained.evaluation.headline}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=[*SPECIES, "lemon"])
    arguments = parser.parse_args()
    for recipe_name in arguments.recipes:
        build(recipe_name, arguments.data)
