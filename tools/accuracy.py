"""Reproduce every figure in docs/accuracy.md.

python -m tools.accuracy DATA_FOLDER [SECTION ...] [--outlines FOLDER]
"""

import argparse
import csv
import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.config.recipe import load_recipe
from station.grading.model import Strangeness, calibrated
from station.grading.verdict import GRADED, Doubt, Verdict
from station.images.folder import Folder
from station.images.groups import read_groups
from station.images.pictures import Picture, read_picture, write_png
from station.learn import doubt, fitting
from station.learn.dataset import Dataset, exposed
from station.learn.train import FOLDS, Lesson, Prepared, evaluate, prepare
from station.vision.compiled import Array
from station.vision.drawing import DEFECT, annotated, label_image
from station.vision.features.catalogue import Feature
from station.vision.measure import Inspection

Figures = dict[str, float]

APPLE_MM_PER_PX = 0.126
LABELLED = {
    "lemons": ("lemon", None),
    "fresh-rotten/apple": ("apple", ["fresh", "rotten"]),
    "fresh-rotten/orange": ("orange", ["fresh", "rotten"]),
    "fresh-rotten/banana": ("apple", ["fresh", "rotten"]),
    "apple-ripeness": ("apple", ["100%", "80%", "60%", "40%", "20%"]),
}
DARK_BELT = {
    "citrus": "orange",
    "mangoes": "apple",
    "golden-apples": "apple",
    "royal-apples": "apple",
}
_SPOTS_BGR = ((12, 14, 18), (18, 28, 48), None)  # black, brown, and the skin at half its brightness


def pictures(folder: Path) -> Iterator[tuple[str, Picture]]:
    for shot in Folder(folder).shots:
        yield shot.name, read_picture(folder / shot.name)


def verdict_of(grader: Grader, *views: Picture) -> Verdict:
    return grader.grade_views([view.pixels for view in views], views[0].pixel_format)


@functools.cache
def prepared(data: Path, name: str) -> Prepared:
    base, grades = LABELLED[name]
    return prepare(Lesson(data / name, load_recipe(base), "trained", grades))


def grading(data: Path) -> Figures:
    """Percent right under five-fold cross-validation by group; an ungraded image is wrong."""
    figures, images = {}, {}
    for name in LABELLED:
        ready, scores = prepared(data, name), []
        for seed in range(10 if name == "apple-ripeness" else 3):
            splits = fitting.folds(ready.data, FOLDS, seed)
            votes = fitting.cross_validate(ready.data, splits, ready.features, seed)
            scores.append(evaluate(ready.data, votes, FOLDS, ready.recipe.segmentation.clusters))
        figures[name], images[name] = (
            100 * float(np.mean([s.accuracy for s in scores])),
            scores[0].images,
        )
    three = [name for name in LABELLED if name.startswith("fresh")]
    pooled = np.average([figures[name] for name in three], weights=[images[name] for name in three])
    return figures | {"fresh-rotten, all three": float(pooled)}


def empty(data: Path) -> Figures:
    grader = Grader.load("lemon")
    statuses = [verdict_of(grader, p).status for _, p in pictures(data / "lemons-empty")]
    return {"called empty, %": 100 * statuses.count("empty") / len(statuses)}


def rot(data: Path) -> Figures:
    graders = Grader.load("apple"), Grader.load("orange")
    fruit, defect, grades, rotten = [], [], [], []
    for name, picture in pictures(data / "rot" / "images"):
        grader = graders[int(Path(name).stem) > 40]
        inspection = grader.measurer.inspect(picture.frame)
        labels = label_image(inspection, picture.frame)
        mask = read_picture(data / "rot" / "masks" / name).pixels
        true_fruit, true_rot = mask.max(axis=2) > 127, mask[..., 0] > 127
        fruit.append(_iou(labels > 0, true_fruit))
        defect.append(_iou(labels == DEFECT, true_rot))
        grades.append(grader.judge.judge([inspection.view]).grade)
        rotten.append(true_rot.sum() > 0.1 * true_fruit.sum())
    return {
        "fruit IoU": float(np.mean(fruit)),
        "defect IoU": float(np.mean(defect)),
        "graded premium": grades.count("premium"),
        "rejected of those over 10% rot, %": 100
        * float(np.mean(np.array(grades)[rotten] == "reject")),
    }


def sound_apples(data: Path) -> Figures:
    grader = Grader.load("apple", mm_per_px=APPLE_MM_PER_PX)
    royal = [verdict_of(grader, picture) for _, picture in pictures(data / "royal-apples")]
    defects = np.array([verdict.defect_pct for verdict in royal], float)
    russet = verdict_of(grader, read_picture(data / "golden-apples" / "Golden_03_3.JPG"))
    return {
        "median defect_pct": float(np.median(defects)),
        "under 2% defects, %": 100 * float(np.mean(defects < 2)),
        "first or better, %": 100
        * float(np.mean([v.grade in ("premium", "first") for v in royal])),
        "rechecked, %": 100 * float(np.mean([v.doubt is not None for v in royal])),
        "Golden_03_3 russet, mm2": russet.defect_mm2 or 0,
    }


def spots(data: Path, rounds: int = 3) -> Figures:
    """Percent of painted spots that are found at their place, with their area within a quarter.

    Half lie anywhere within 0.7 radii of the middle, and half 7 to 12 mm from a stem or calyx.
    """
    grader, rng = Grader.load("apple", mm_per_px=APPLE_MM_PER_PX), np.random.default_rng(1)
    found: dict[str, list[bool]] = {}
    for folder in ("royal-apples", "golden-apples"):
        for _, picture in pictures(data / folder):
            clean = grader.measurer.inspect(picture.frame)
            assert clean.crop and clean.defects and clean.outline is not None
            middle, grid = clean.outline.mean(axis=0), clean.crop.grid
            radius = clean.crop.radius * grid.step_px
            found_pole = clean.defects.pole
            pole = (
                grid.to_frame(np.array([[found_pole.x, found_pole.y]]))[0] if found_pole else None
            )
            for diameter_mm, near in itertools.product((2, 4, 8) * rounds, (False, True)):
                size = diameter_mm / APPLE_MM_PER_PX
                place = _place(rng, middle, radius, pole, size, near)
                if place is None:
                    continue
                painted = _with_spot(picture.pixels, place, size, _SPOTS_BGR[rng.integers(3)])
                after = grader.measurer.inspect(Picture(painted, "BGR8").frame)
                added = (after.view.value("defect_mm2") or 0) - (
                    clean.view.value("defect_mm2") or 0
                )
                facing = np.sqrt(1 - (np.hypot(*(place - middle)) / radius) ** 2)
                true_mm2 = np.pi * diameter_mm**2 / 4 / facing
                right = bool(abs(_area_mm2_at(after, place, size) / true_mm2 - 1) <= 0.25)
                for key in ("all", f"{diameter_mm} mm", "near a pole" if near else "anywhere"):
                    found.setdefault(key, []).append(right)
                found.setdefault("by the change in defect_mm2", []).append(
                    abs(added / true_mm2 - 1) <= 0.25
                )
    return {f"{key}, %": 100 * float(np.mean(hits)) for key, hits in sorted(found.items())}


def sizes(data: Path) -> Figures:
    folder, grader = data / "golden-apples", Grader.load("apple", mm_per_px=APPLE_MM_PER_PX)
    groups, shown = read_groups(folder / "groups.csv"), dict(pictures(folder))
    with (folder / "measurements.csv").open(newline="") as stream:
        truth = list(csv.DictReader(stream))
    views = [
        [shown[name] for name in sorted(shown) if groups[name] == row["group"]] for row in truth
    ]
    ends, all_four = ([verdict_of(grader, *fruit[:n]) for fruit in views] for n in (2, 4))

    def pairs(verdicts: list[Verdict], figure: str) -> tuple[Array, Array]:
        both = np.array(
            [(getattr(v, figure), row[figure]) for v, row in zip(verdicts, truth, strict=True)],
            float,
        )
        return tuple(both[~np.isnan(both[:, 0])].T)

    def rms_mm(verdicts: list[Verdict], figure: str) -> float:
        seen, true = pairs(verdicts, figure)
        return float(np.sqrt(np.mean((seen * (seen @ true) / (seen @ seen) - true) ** 2)))

    seen, true = pairs(all_four, "weight_g")
    curves = [
        np.polyfit(np.log(np.delete(seen, i)), np.log(np.delete(true, i)), 1)
        for i in range(len(seen))
    ]
    curved = np.exp([np.polyval(curve, np.log(g)) for curve, g in zip(curves, seen, strict=True)])
    others_factor = (true.sum() - true) / (seen.sum() - seen)
    one_fruit = [
        verdict.status == GRADED and verdict.doubt != Doubt.TOUCHING
        for name, recipe in DARK_BELT.items()
        for verdict in map(
            functools.partial(verdict_of, Grader.load(recipe)), dict(pictures(data / name)).values()
        )
    ]
    return {
        "graded as one fruit, %": 100 * float(np.mean(one_fruit)),
        "diameter from views 1 and 2, mm RMS": rms_mm(ends, "diameter_mm"),
        "diameter from four views, mm RMS": rms_mm(all_four, "diameter_mm"),
        "height, mm RMS": rms_mm(all_four, "height_mm"),
        "weight by one factor, mean error leaving one out, %": 100
        * float(np.abs(seen * others_factor / true - 1).mean()),
        "the same with a factor and an exponent, %": 100 * float(np.abs(curved / true - 1).mean()),
        "weighed over estimated weight": float(true.sum() / seen.sum()),
    }


def steadiness(data: Path) -> Figures:
    """Percent of held-out lemons whose grade changes, and how true their confidence is."""
    ready = prepared(data, "lemons")
    lemons, measurer = ready.data, Grader.load("lemon").measurer
    changes: dict[str, Callable[[Picture], Picture]] = {
        "20% darker": functools.partial(exposed, gain=0.8),
        "20% brighter": functools.partial(exposed, gain=1.2),
        "a quarter turn": lambda picture: Picture(np.rot90(picture.pixels), picture.pixel_format),
    }
    changed = dict.fromkeys(changes, 0)
    votes = np.empty((len(lemons.rows), 2))
    for train, test in fitting.folds(lemons, FOLDS, 0):
        fitted = fitting.fit(lemons, train, ready.features, 0)
        votes[test] = fitted.votes(lemons.vectors[test, 0])
        shots = [lemons.source.shots[row] for row in lemons.rows[test]]
        originals = [read_picture(lemons.source.root / shot.name) for shot in shots]
        for name, change in changes.items():
            vectors = [
                measurer.inspect(change(picture).frame).view.features for picture in originals
            ]
            seen = np.array([vector is not None for vector in vectors])
            after = fitted.votes(np.array([vector for vector in vectors if vector is not None]))
            changed[name] += len(test) - int((after.argmax(1) == votes[test][seen].argmax(1)).sum())
    probabilities = calibrated(votes, doubt.fit_sharpening(votes, lemons.labels))
    error = doubt.expected_calibration_error(probabilities, lemons.labels)
    figures = {f"{name}, %": 100 * count / len(lemons.rows) for name, count in changed.items()}
    return figures | {"calibration error, points": 100 * error}


def strangers(data: Path) -> Figures:
    """Percent that a trained recipe finds unfamiliar: its own kind held out, and others."""
    figures = {}
    others = {
        "lemons": (
            "royal-apples",
            "citrus",
            "mangoes",
            "fresh-rotten/orange/fresh",
            "fresh-rotten/banana/fresh",
        ),
        "fresh-rotten/orange": ("golden-apples", "royal-apples", "fresh-rotten/banana/fresh"),
        "fresh-rotten/apple": ("fresh-rotten/banana/fresh",),
    }
    for name, folders in others.items():
        own, measurer = prepared(data, name).data, Grader.load(LABELLED[name][0]).measurer
        features, strange = prepared(data, name).features, 0
        for train, test in fitting.folds(own, FOLDS, 0):
            strange += int(_strange(own.subset(train), features, own.vectors[test, 0]).sum())
        figures[f"{name}: own kind, %"] = 100 * strange / len(own.rows)
        for folder in folders:
            vectors = [measurer.inspect(p.frame).view.features for _, p in pictures(data / folder)]
            found = np.array([vector for vector in vectors if vector is not None])
            figures[f"{name}: {folder}, %"] = 100 * float(_strange(own, features, found).mean())
    return figures


def draw_outlines(data: Path, out: Path) -> None:
    for name, recipe in DARK_BELT.items():
        measurer = Grader.load(recipe).measurer
        frames = [picture.frame for _, picture in pictures(data / name)]
        tiles = [cv2.resize(annotated(measurer.inspect(f), f), (180, 180)) for f in frames]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % 10)
        sheet = np.vstack([np.hstack(tiles[i : i + 10]) for i in range(0, len(tiles), 10)])
        write_png(out / f"{name}.png", sheet)


def _strange(data: Dataset, features: list[Feature], vectors: Array) -> Array:
    """Which of `vectors` a model trained on `data` finds unfamiliar."""
    tests = map(Strangeness, doubt.fit_familiar(data, fitting.folds(data, FOLDS, 0), features))
    by_grade = np.array([test(vectors) > test.limit for test in tests])
    grades = fitting.fit(data, np.arange(len(data.rows)), features, 0).votes(vectors).argmax(axis=1)
    return np.asarray(by_grade[grades, np.arange(len(vectors))])


def _area_mm2_at(inspection: Inspection, place: Array, size: float) -> float:
    assert inspection.crop and inspection.defects
    grid = inspection.crop.grid
    (x, y), reach = grid.from_frame(np.array([place], np.float32))[0], size / 2 / grid.step_px + 1
    near = [p.skin_area for p in inspection.defects.patches if np.hypot(p.x - x, p.y - y) < reach]
    return sum(near) * (grid.step_px * APPLE_MM_PER_PX) ** 2


def _iou(a: Array, b: Array) -> float:
    return float((a & b).sum() / (a | b).sum())


def _place(
    rng: np.random.Generator,
    middle: Array,
    radius: float,
    pole: Array | None,
    size: float,
    near: bool,
) -> Array | None:
    for _ in range(50 if pole is not None or not near else 0):
        turn = rng.uniform(0, 2 * np.pi)
        reach = (
            rng.uniform(7, 12) / APPLE_MM_PER_PX + size / 2
            if near
            else radius * np.sqrt(rng.random())
        )
        place = (pole if near else middle) + reach * np.array([np.cos(turn), np.sin(turn)])
        clear = pole is None or np.hypot(*(place - pole)) > 7 / APPLE_MM_PER_PX + size / 2
        if clear and np.hypot(*(place - middle)) < 0.7 * radius:
            return np.asarray(place)
    return None


def _with_spot(bgr: Array, place: Array, size: float, colour: tuple[int, ...] | None) -> Array:
    left, top = (place - size).astype(int)
    painted = bgr.copy()
    box = painted[top : top + 2 * int(size), left : left + 2 * int(size)]
    ys, xs = np.indices(box.shape[:2]) + 0.5
    cover = np.clip(
        (size / 2 - np.hypot(xs + left - place[0], ys + top - place[1])) / 3 + 0.5, 0, 1
    )
    box[:] = box + cover[..., None] * ((box * 0.5 if colour is None else np.array(colour)) - box)
    return painted


SECTIONS = {
    section.__name__: section
    for section in (grading, empty, rot, sound_apples, spots, sizes, steadiness, strangers)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--outlines", type=Path, help="draw the dark-belt sets' outlines here")
    arguments = parser.parse_args()
    for section_name in arguments.sections:
        print(section_name)
        for label, figure in SECTIONS[section_name](arguments.data).items():
            print(f"  {label:56}{figure:8.3f}" if "IoU" in label else f"  {label:56}{figure:8.2f}")
    if arguments.outlines:
        draw_outlines(arguments.data, arguments.outlines)
