"""A labelled folder, measured just as the line would measure it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from station.config.recipe import Recipe
from station.errors import InputError
from station.images.camera import FolderCamera
from station.images.folder import Folder, Shot
from station.images.groups import GROUPS_FILE, path_key, read_groups
from station.images.labels import shot_grades
from station.images.pictures import Picture
from station.parallel import in_parallel
from station.vision.compiled import Array
from station.vision.measure import Inspection, Measurer
from station.vision.view import View

BY_FILE = "file"
_EXPOSURES = (0.8, 1.2)


type Extra = Callable[[Inspection, Picture, Measurer], Array]


class Progress(Protocol):
    def __call__(self, items: Iterable[Any], total: int, description: str) -> Iterable[Any]: ...


def no_progress(items: Iterable[Any], total: int, description: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Labelled:
    """The images of a folder with one subfolder for each grade."""

    root: Path
    grades: list[str]
    shots: list[Shot]
    labels: Array
    """Each shot's grade, as its place in `grades`."""
    groups: Array
    """Shots that share a number show the same fruit."""
    grouped_by: str


@dataclass(frozen=True)
class Dataset:
    """The images in which a fruit was found."""

    source: Labelled
    rows: Array
    """Each one's place in `source`."""
    vectors: Array
    """(images, 3, features): as taken, then darker and turned, then brighter and flipped."""
    touching: Array
    left_out: list[str]
    extras: dict[str, Array] = field(default_factory=dict)
    """Whatever else `measure` was asked to take from each image."""

    @classmethod
    def of_vectors(cls, grades: list[str], rows: Sequence[tuple[Array, int, int]]) -> Dataset:
        """Views with no file. A row has a view's features, its label and its fruit's number."""
        vectors, labels, groups = map(np.array, zip(*rows, strict=True))
        shots = [Shot(f"fruit {group}", 0, None) for group in groups]
        source = Labelled(Path(), grades, shots, labels, groups, "fruit")
        return cls(source, np.arange(len(rows)), vectors[:, None], np.zeros(len(rows), bool), [])

    def subset(self, rows: Array) -> Dataset:
        return Dataset(self.source, self.rows[rows], self.vectors[rows], self.touching[rows], [])

    @property
    def labels(self) -> Array:
        return self.source.labels[self.rows]

    @property
    def groups(self) -> Array:
        return self.source.groups[self.rows]


def read_labelled(root: Path, order: Sequence[str] | None, base: Recipe) -> Labelled:
    folder = Folder(root)
    order = None if order is None else [path_key(name) for name in order]
    names = shot_grades(folder, base.grades if order is None else order)
    grades = _ordered(sorted(set(names)), order, base)
    group_of, grouped_by = fruit_numbers(folder)
    groups = np.array([group_of[shot.name] for shot in folder.shots])
    labels = np.array([grades.index(name) for name in names])
    return Labelled(root, grades, folder.shots, labels, groups, grouped_by)


def fruit_numbers(folder: Folder) -> tuple[dict[str, int], str]:
    """By each image's name, a number that the images of one fruit share; and what says so."""
    path = max((p for p in folder.root.iterdir() if p.name.lower() == GROUPS_FILE), default=None)
    listed = read_groups(path) if path else None
    if listed is not None:
        folder.absent(listed)
    numbers = {s.name: i for i, shots in enumerate(folder.fruit(listed)) for s in shots}
    return numbers, GROUPS_FILE if listed else BY_FILE


def measure(
    source: Labelled,
    camera: FolderCamera,
    progress: Progress = no_progress,
    extras: Mapping[str, Extra] | None = None,
) -> Dataset:
    taken: dict[str, dict[str, Array]] = {name: {} for name in extras or {}}

    def views(shot: Shot) -> list[View]:
        inspection, picture = camera.inspect(shot)
        if picture is None or inspection.view.features is None:
            return [inspection.view]
        measurer = camera.measurer(shot)
        for name, extra in (extras or {}).items():
            taken[name][shot.name] = extra(inspection, picture, measurer)
        others = [measurer.inspect(other.frame).view for other in _variants(picture, measurer)]
        return [
            inspection.view,
            *(v if v.features is not None else inspection.view for v in others),
        ]

    measured = list(progress(in_parallel(views, source.shots), len(source.shots), "Measuring"))
    rows = np.array([i for i, seen in enumerate(measured) if seen[0].features is not None], int)
    left_out = [
        seen[0].problem or f"{shot.name}: no fruit in view"
        for shot, seen in zip(source.shots, measured, strict=True)
        if seen[0].features is None
    ]
    for label, grade in enumerate(source.grades):
        if len(set(source.groups[rows][source.labels[rows] == label])) < 2:
            why = f" For one, {left_out[0]}." if left_out else ""
            raise InputError(f"The grade {grade} needs pictures of at least two fruit.{why}")
    vectors = np.array([[view.features for view in measured[i]] for i in rows])
    touching = np.array([measured[i][0].touching for i in rows])
    names = [source.shots[row].name for row in rows]
    stacked = {name: np.array([each[shot] for shot in names]) for name, each in taken.items()}
    return Dataset(source, rows, vectors, touching, left_out, stacked)


def exposed(picture: Picture, gain: float) -> Picture:
    pixels = picture.pixels.reshape(len(picture.pixels), -1)
    scaled = cv2.addWeighted(pixels, gain, pixels, 0, 0)
    cv2.threshold(scaled, picture.frame.full_scale, 0, cv2.THRESH_TRUNC, scaled)
    return replace(picture, pixels=scaled.reshape(picture.pixels.shape))


def _variants(picture: Picture, measurer: Measurer) -> Iterator[Picture]:
    """The same fruit under other light and lying another way, which must not change its grade."""
    # Turning would change a mosaic's pattern, and take a frame out from under its settings.
    calibrated = measurer.optics and measurer.optics.calibration.frame_px
    fixed = picture.pixels.ndim == 2 or calibrated or measurer.region
    turned = cv2.transpose(picture.pixels), cv2.flip(picture.pixels, 0)
    for gain, pixels in zip(_EXPOSURES, (picture.pixels,) * 2 if fixed else turned, strict=True):
        yield exposed(replace(picture, pixels=pixels), gain)


def _ordered(found: list[str], order: Sequence[str] | None, base: Recipe) -> list[str]:
    if len(found) < 2:
        raise InputError(f"Training needs two grades or more, but there is only {found[0]}.")
    if order is not None:
        if sorted(order) != found:
            raise InputError(f"--grades must list each subfolder once: {', '.join(found)}.")
        return list(order)
    if not set(found) <= set(base.grades):
        raise InputError(
            f"Recipe {base.name} does not say which of {', '.join(found)} is best. "
            "List them from best to worst with --grades."
        )
    return [grade for grade in base.grades if grade in found]
