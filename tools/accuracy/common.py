"""What the sections share: which photographs to judge by, and how."""

import functools
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from station import Grader
from station.config.recipe import RECHECK
from station.grading.verdict import Verdict
from station.images.pictures import Picture, read_picture
from station.learn.train import Trained
from station.parallel import in_parallel
from station.vision.compiled import Array
from tools.build_models.photographs import SETS, Health, Photograph, photographs

Figures = dict[str, float]

APPLE_MM_PER_PX = 0.126
GOOD_BOXES = "premium", "first"


@functools.cache
def photos_of(data: Path, folder: str) -> list[Photograph]:
    assert folder in (each.folder for each in SETS)
    return photographs(data, [folder])


def held_out(data: Path, folder: str, health: Health | None = None) -> list[Photograph]:
    """The fifth of a set that no shipped model learned from."""
    return [p for p in photos_of(data, folder) if p.held_out and health in (None, p.health)]


def verdict_of(grader: Grader, *views: Picture) -> Verdict:
    return grader.grade_views([view.pixels for view in views], views[0].pixel_format)


def verdicts_of(grader: Grader, data: Path, photos: Iterable[Photograph]) -> list[Verdict]:
    return list(in_parallel(lambda p: verdict_of(grader, read_picture(data / p.name)), photos))


def outlet_of(verdict: Verdict) -> str:
    return RECHECK if verdict.doubt or verdict.grade is None else verdict.grade


def sent_pct(verdicts: Sequence[Verdict], *outlets: str) -> float:
    return pct(outlet_of(verdict) in outlets for verdict in verdicts)


def pct(truths: Iterable[object]) -> float:
    return 100 * float(np.mean([bool(truth) for truth in truths]))


def iou(a: Array, b: Array) -> float:
    return float((a & b).sum() / (a | b).sum())


def linked(data: Path, photos: Iterable[Photograph], folder: Path) -> Path:
    """These photographs as a folder of their own, with their groups."""
    rows = ["file\tgroup"]
    for photo in photos:
        name = photo.name.removeprefix(f"{photo.set.folder}/")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to((data / photo.name).resolve())
        rows.append(f"{name}\t{photo.fruit}")
    (folder / "groups.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def loaded(trained: Trained) -> Grader:
    with tempfile.TemporaryDirectory() as folder:
        trained.save(Path(folder))
        return Grader.load(Path(folder))
