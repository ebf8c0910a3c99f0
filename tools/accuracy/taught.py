"""Recipes from `station train --sound-only`."""

import csv
import tempfile
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.config.recipe import load_recipe
from station.images.pictures import Picture, read_picture, write_png
from station.learn.sound import train_sound
from station.learn.train import Lesson
from station.vision.compiled import Array
from tools.accuracy.common import (
    GOOD_BOXES,
    Figures,
    held_out,
    iou,
    linked,
    loaded,
    pct,
    photos_of,
    sent_pct,
    verdict_of,
    verdicts_of,
)
from tools.accuracy.marks import labels_of
from tools.build_models.photographs import Health, Photograph

_CASTS_BGR = {"blue": (1.25, 0.9, 0.55), "amber": (0.5, 0.8, 1.1), "green": (0.65, 1.05, 0.6)}
_TAUGHT = 60


def cups(data: Path) -> Figures:
    photos = photos_of(data, "cups")
    with tempfile.TemporaryDirectory() as scratch:
        folder = linked(data, [p for p in photos if not p.held_out], Path(scratch))
        grader = loaded(train_sound(Lesson(folder, load_recipe("orange"), "limes")))
    return limes_of(grader, data, held_out(data, "cups"))


def limes_of(grader: Grader, data: Path, photos: list[Photograph]) -> Figures:
    """How these limes in cups are outlined, and what is made of every bare cup."""
    with (data / "cups/circles.csv").open(newline="", encoding="utf-8") as stream:
        circles = {f"cups/{row['file']}": row for row in csv.DictReader(stream)}
    overlaps = []
    for photo in (p for p in photos if p.name in circles):
        labels = labels_of(grader, data / photo.name)
        x, y, radius = (int(circles[photo.name][key]) for key in ("x", "y", "radius"))
        overlaps.append(
            iou(labels > 0, cv2.circle(np.zeros_like(labels), (x, y), radius, (1,), -1) > 0)
        )
    bare = verdicts_of(grader, data, [p for p in photos_of(data, "cups") if p.species is None])
    return {
        "limes outlined at 0.85 or better, %": pct(overlap >= 0.85 for overlap in overlaps),
        "least IoU": min(overlaps),
        "bare cups called empty, %": pct(verdict.status == "empty" for verdict in bare),
    }


def colour_cast(data: Path, folder: str = "fresh-rotten/apple", casts: int = 3) -> Figures:
    """Taught on sound apples under a strong cast, which is put on afterwards, and shown others."""
    sound = [p for p in photos_of(data, folder) if p.health == Health.SOUND and not p.held_out]
    figures = {}
    for name, gains in list(_CASTS_BGR.items())[:casts]:
        with tempfile.TemporaryDirectory() as scratch:
            for i, photo in enumerate(sound[:: max(len(sound) // _TAUGHT, 1)]):
                write_png(Path(scratch) / f"{i}.png", _cast(data / photo.name, gains))
            taught = loaded(train_sound(Lesson(Path(scratch), load_recipe("apple"), "mine")))
        for who, grader in (("shipped", Grader.load("apple")), ("taught", taught)):
            good, bad = (
                [verdict_of(grader, Picture(_cast(data / p.name, gains), "BGR8")) for p in photos]
                for photos in (
                    held_out(data, folder, Health.SOUND),
                    held_out(data, folder, Health.BAD),
                )
            )
            whole = [verdict for verdict in good if verdict.doubt not in ("cut", "touching")]
            figures[f"{name}, {who}: sound and whole to a good box, %"] = sent_pct(
                whole, *GOOD_BOXES
            )
            figures[f"{name}, {who}: rotten to premium, %"] = sent_pct(bad, "premium")
    return figures


def _cast(path: Path, gains: tuple[float, float, float]) -> Array:
    return cv2.transform(read_picture(path).pixels, np.diag(gains))
