"""A labelled folder measured for study, and kept so that the next study starts at once."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from station.files import replacing
from station.images.camera import FolderCamera
from station.images.folder import Folder, calibration_of
from station.images.labels import shot_grades
from station.learn.dataset import Dataset, Extra, Labelled, Progress, measure
from station.learn.train import Lesson, Prepared, prepare

_ARRAYS = "rows", "vectors", "touching"
_KEPT_STUDIES = 20


def study(lesson: Lesson, extras: Mapping[str, Extra], progress: Progress) -> Prepared:
    """A study does not care which grade is best, so the grades need not be listed."""
    names = set(shot_grades(Folder(lesson.folder), lesson.grades or lesson.base.grades))
    if lesson.grades is None and not names <= lesson.base.grades.keys():
        lesson = replace(lesson, grades=sorted(names, key=lambda name: (name == "reject", name)))

    def cached(
        source: Labelled, camera: FolderCamera, progress: Progress, own: Mapping[str, Extra]
    ) -> Dataset:
        return cached_measure(source, camera, progress, {**own, **extras})

    return prepare(lesson, progress, cached)


def cached_measure(
    source: Labelled, camera: FolderCamera, progress: Progress, extras: Mapping[str, Extra]
) -> Dataset:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "station"
    path = folder / f"{_key(source, camera, extras)}.npz"
    if path.exists():
        with np.load(path, allow_pickle=False) as kept:
            rows, vectors, touching = (kept[name] for name in _ARRAYS)
            taken = {name: kept[name] for name in extras}
            return Dataset(source, rows, vectors, touching, kept["left_out"].tolist(), taken)
    data = measure(source, camera, progress, extras)
    arrays = {name: getattr(data, name) for name in _ARRAYS} | data.extras
    with replacing(path) as draft, draft.open("wb") as stream:
        np.savez(stream, allow_pickle=False, left_out=np.array(data.left_out, str), **arrays)
    for old in sorted(folder.glob("*.npz"), key=os.path.getmtime)[:-_KEPT_STUDIES]:
        old.unlink(missing_ok=True)
    return data


def _key(source: Labelled, camera: FolderCamera, extras: Mapping[str, Extra]) -> str:
    """It changes with any image, any setting, and station's own code."""
    code = sorted(Path(__file__).parents[1].rglob("*.py"))
    files = [*code, *((source.root / shot.name).absolute() for shot in source.shots)]
    stamps = [
        (str(path), (status := path.stat()).st_size, status.st_mtime_ns)
        for path in files
        if path.exists()
    ]
    scales = [calibration_of(shot, camera.calibration) for shot in source.shots]
    settings = camera.measurer(source.shots[0]).version, sorted(extras), scales
    return hashlib.sha256(ascii((stamps, settings)).encode()).hexdigest()[:24]
