"""Rebuild the shipped networks and forests, and their cards. It needs the `deep` extra.

python -m tools.build_models DATA_FOLDER [--out FOLDER] [--open-only] [--leave-out SET ...]
"""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from station.config import shipped
from station.config.recipe import MODEL_FILE
from station.files import write_whole
from station.learn.card import CARD_FILE
from station.parallel import in_parallel
from station.vision.networks import FINDER_FILE, SKIN_FILE
from tools.build_models import architecture, forests, teacher, training
from tools.build_models.card import networks_card
from tools.build_models.close_ups import CloseUps
from tools.build_models.labels import known_of, model_labels, wound_boxes
from tools.build_models.lessons import Lesson
from tools.build_models.photographs import SETS, photographs, thinned
from tools.build_models.scenes import load_scene

SEED = 0


@dataclass(frozen=True)
class Effort:
    pictures: int
    """The most of each set's sound fruit, and of its bad ones."""
    teacher_steps: int
    skin_steps: int
    finder_steps: int
    forest_examples: int


FULL = Effort(400, 2000, 14_000, 12_000, 6000)
TINY = Effort(3, 10, 4, 4, 160)


def label(data: Path, folders: list[str], effort: Effort) -> list[Lesson]:
    shapes, boxes = model_labels(), wound_boxes(data)
    usable = [photo for photo in photographs(data, folders) if not photo.held_out]
    chosen = thinned(usable, effort.pictures, keep=shapes)
    scenes = list(in_parallel(lambda photo: load_scene(data, photo), chosen))
    names = (scene.photo.name for scene in scenes)
    known = [
        known_of(scene, shapes.get(name, []), boxes.get(name, []), data)
        for scene, name in zip(scenes, names, strict=True)
    ]
    torch.manual_seed(SEED)
    return teacher.teach(scenes, known, teacher.patch_features(scenes), effort.teacher_steps)


def build_networks(lessons: list[Lesson], out: Path, effort: Effort) -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        skin = pool.submit(training.train_skin, lessons, effort.skin_steps, SEED)
        finder = pool.submit(training.train_finder, lessons, effort.finder_steps, SEED)
        write_whole(out / SKIN_FILE, skin.result())
        write_whole(out / FINDER_FILE, finder.result())
    card = networks_card(
        lessons, architecture.BACKBONE, teacher.BACKBONE, effort.skin_steps, effort.finder_steps
    )
    write_whole(out / CARD_FILE, card.encode())


def build_forests(lessons: list[Lesson], out: Path, effort: Effort) -> None:
    networks, count = out / shipped.NETWORKS.name, effort.forest_examples
    # A forest is for white light, so that it can go by the skin's colour where the network cannot.
    close_ups = CloseUps(lessons, count // 4, SEED + 1, white_light=True)
    trained = {
        name: forests.train_gate(name, close_ups, networks, count) for name in forests.FORESTS
    }
    if any(lesson.folder == "lemons" for lesson in lessons):
        trained[forests.LEMON] = forests.train_lemon(close_ups, networks, count // 2)
    for name, forest in trained.items():
        write_whole(out / name / MODEL_FILE, forest.model)
        write_whole(out / name / CARD_FILE, forest.card.encode())
        print(f"{name}: {forest.evaluation.headline}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=shipped.MODELS)
    parser.add_argument("--open-only", action="store_true", help="only sets that state a licence")
    every = [each.folder for each in SETS]
    parser.add_argument("--leave-out", nargs="+", default=[], choices=every, metavar="SET")
    parser.add_argument("--tiny", action="store_true", help="try every step, to no useful end")
    arguments = parser.parse_args()
    effort, start_s = TINY if arguments.tiny else FULL, time.monotonic()
    folders = [
        each.folder
        for each in SETS
        if each.folder not in arguments.leave_out
        and (each.source.licence or not arguments.open_only)
    ]

    def done(what: str) -> None:
        print(f"{what} after {(time.monotonic() - start_s) / 60:.1f} min", file=sys.stderr)

    lessons = label(arguments.data, folders, effort)
    done(f"Labelled {len(lessons)} pictures")
    build_networks(lessons, arguments.out / shipped.NETWORKS.name, effort)
    done("Trained the networks")
    build_forests(lessons, arguments.out, effort)
    done("Trained the forests")


if __name__ == "__main__":
    main()
