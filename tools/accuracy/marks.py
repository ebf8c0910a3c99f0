"""How truly fruit and defects are outlined."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from station import Grader
from station.images.pictures import Picture, read_picture
from station.vision.compiled import Array, Bytes
from station.vision.drawing import DEFECT, label_image
from station.vision.measure import Inspection
from tools.accuracy.common import APPLE_MM_PER_PX, Figures, iou, pct, photos_of
from tools.build_models.labels import rot_masks, wound_boxes
from tools.build_models.photographs import Photograph

_SPOTS_BGR = ((12, 14, 18), (18, 28, 48), None)  # black, brown, and the skin at half its brightness
_PARTS = {"held out": True, "learned from": False}


def labels_of(grader: Grader, path: Path) -> Bytes:
    frame = read_picture(path).frame
    return label_image(grader.measurer.inspect(frame), frame)


def rot(data: Path) -> Figures:
    return _by_part(rot_of, data, "rot/images")


def wounds(data: Path) -> Figures:
    return _by_part(wounds_of, data, "damaged-apples")


def _by_part(
    figures_of: Callable[[Path, list[Photograph]], Figures], data: Path, folder: str
) -> Figures:
    figures: Figures = {}
    for part, kept_out in _PARTS.items():
        photos = [p for p in photos_of(data, folder) if p.held_out == kept_out]
        figures |= {f"{part}: {name}": value for name, value in figures_of(data, photos).items()}
    return figures


def rot_of(data: Path, photos: list[Photograph]) -> Figures:
    graders = {name: Grader.load(name) for name in ("apple", "orange")}

    def overlaps(photo: Photograph) -> tuple[float, float]:
        labels = labels_of(graders[str(photo.species)], data / photo.name)
        fruit, rotten = rot_masks(data, photo.name)
        return iou(labels > 0, fruit), iou(labels == DEFECT, rotten)

    of_fruit, of_rot = np.mean(list(map(overlaps, photos)), axis=0)
    return {"fruit IoU": of_fruit, "rot IoU": of_rot}


def wounds_of(data: Path, photos: list[Photograph]) -> Figures:
    grader, boxes, covered, outside = Grader.load("apple"), wound_boxes(data), [], []
    for photo in photos:
        labels = labels_of(grader, data / photo.name)
        unboxed = labels > 0
        for left, top, right, bottom in boxes.get(photo.name, ()):
            covered.append((labels[top:bottom, left:right] == DEFECT).mean() >= 0.1)
            unboxed[top:bottom, left:right] = False
        outside.append(pct(labels[unboxed][::10] == DEFECT))
    return {
        "boxes": len(covered),
        "boxes a tenth covered, %": pct(covered),
        "defects on the skin outside them, %": float(np.mean(outside)),
    }


def spots(data: Path, rounds: int = 3) -> Figures:
    """Percent of painted spots that are found at their place, with their area within a quarter.

    Half lie anywhere within 0.7 radii of the middle, and half 7 to 12 mm from a stem or calyx.
    """
    grader, rng = Grader.load("apple", mm_per_px=APPLE_MM_PER_PX), np.random.default_rng(1)
    found: dict[str, list[bool]] = {}
    for folder in ("royal-apples", "golden-apples"):
        for photo in photos_of(data, folder):
            picture = read_picture(data / photo.name)
            clean = grader.measurer.inspect(picture.frame)
            assert clean.crop and clean.skin and clean.outline is not None
            middle, grid = clean.outline.mean(axis=0), clean.crop.grid
            radius = clean.crop.radius * grid.step_px
            found_pole = clean.skin.pole
            pole = (
                grid.to_frame(np.array([[found_pole.x, found_pole.y]]))[0] if found_pole else None
            )
            for diameter_mm, near in itertools.product((1.5, 2, 4, 8) * rounds, (False, True)):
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


def _area_mm2_at(inspection: Inspection, place: Array, size: float) -> float:
    assert inspection.crop and inspection.skin
    grid = inspection.crop.grid
    (x, y), reach = grid.from_frame(np.array([place], np.float32))[0], size / 2 / grid.step_px + 1
    near = [
        p.skin_area for _, p in inspection.skin.defects.found if np.hypot(p.x - x, p.y - y) < reach
    ]
    return sum(near) * (grid.step_px * APPLE_MM_PER_PX) ** 2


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
