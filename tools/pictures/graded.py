"""Rendered fruit, as station measures and draws them."""

import csv
import functools
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.grading.verdict import Verdict
from station.images.video import Video
from station.sim.fruit import Fruit, Spot
from station.sim.render import Scene, render, truth
from station.vision.compiled import Bytes
from station.vision.drawing import annotated
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.stages import with_stages
from tools.pictures import practice
from tools.pictures.paper import WIDTH_PX, Panel, in_a_row

_SCENE = Scene(1000, 1000, mm_per_px=0.11, belt="blue")
_APPLE = Fruit(
    74, (200, 190, 70), (180, 45, 38), 0.45, aspect=0.95, stem=True, pole=(0.3, -0.35), seed=3
)
_SLAT_PITCH_PX, _STEEL_BGR = 290, (175, 172, 168)
_BARE_PX = 110  # of the video, above its lanes and below them
_SCAB, _CUT, _ROT = Spot(14, 14, 7, "scab"), Spot(-8, 14, 11, "cut"), Spot(-15, -5, 17, "rot")


def _seen(bgr: Bytes) -> tuple[Inspection, Frame, Verdict]:
    grader, frame = Grader.load("apple", _SCENE.mm_per_px), Frame.of(bgr, "BGR8")
    return grader.measurer.inspect(frame), frame, grader.grade(bgr, "BGR8")


def _shot(fruit: Fruit, exposure: float = 1) -> Bytes:
    return np.ascontiguousarray(render(replace(_SCENE, exposure=exposure), fruit)[..., ::-1])


def _outcome(verdict: Verdict) -> str:
    return f"rechecked as {verdict.doubt}" if verdict.doubt else f"graded {verdict.grade}"


def exposures() -> Bytes:
    """One sound apple in a good picture and three bad ones, each with what becomes of it."""
    good = _shot(_APPLE)
    shots = {
        "Good": good,
        "Too dark": _shot(_APPLE, exposure=0.13),
        "Glaring": _shot(replace(_APPLE, gloss=0.6), exposure=2.2),
        "Blurred": np.asarray(cv2.GaussianBlur(good, (0, 0), 16), np.uint8),
    }
    return in_a_row([Panel(bgr, name, _outcome(_seen(bgr)[2])) for name, bgr in shots.items()])


def grades() -> Bytes:
    """An apple with no defect, and with one of each kind."""
    panels = []
    for name, spots in {"Sound": (), "Scab": (_SCAB,), "A cut": (_CUT,), "Rot": (_ROT,)}.items():
        inspection, frame, verdict = _seen(_shot(replace(_APPLE, spots=spots)))
        title = f"{name}: {verdict.doubt or verdict.grade}"
        panels.append(Panel(annotated(inspection, frame), title, verdict.reason))
    return in_a_row(panels)


def stages() -> Bytes:
    return _tiles(_seen(_shot(replace(_APPLE, spots=(_SCAB, _ROT))))[0])


def finder() -> Bytes:
    """The first three stages, for a fruit on slats that are as unlike the belt as it is."""
    bgr = _shot(_APPLE)
    slats = np.arange(_SCENE.width_px) % _SLAT_PITCH_PX < _SLAT_PITCH_PX / 3
    bgr[slats & (truth(_SCENE, _APPLE) == 0)] = _STEEL_BGR
    inspection, _, _ = _seen(bgr)
    if not inspection.overview or inspection.overview.odds is None:
        raise SystemExit("The finder was not needed for this picture. Draw a harder one.")
    sheet = _tiles(inspection)
    side = len(sheet) // 2
    return sheet[:side, : 3 * side]


def _tiles(inspection: Inspection) -> Bytes:
    return with_stages(np.zeros((0, 0, 3), np.uint8), inspection)


def unrolled() -> Bytes:
    return _replayed()[0]


def video_frame() -> Bytes:
    frame = _replayed()[1][_BARE_PX:-_BARE_PX]
    zoom = WIDTH_PX / frame.shape[1]
    return np.asarray(cv2.resize(frame, None, None, zoom, zoom, cv2.INTER_AREA), np.uint8)


@functools.cache
def _replayed() -> tuple[Bytes, Bytes]:
    """From the practice video: the sheet of a fruit with several marks, and a graded frame."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        practice.film(folder / "lot.mp4")
        command = [sys.executable, "-m", "station", "replay", str(folder / "lot.mp4")]
        command += ["--recipe=apple", f"--mm-per-px={practice.MM_PER_PX}", f"--pictures={folder}"]
        command += [f"--out={folder / 'lot.csv'}", f"--video={folder / 'graded.mp4'}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with (folder / "lot.csv").open(encoding="utf-8") as rows:
            marked = [row for row in csv.DictReader(rows) if row["outlet"] == "second"]
        number = int(max(marked, key=lambda row: float(row["defect_count"]))["fruit_id"])
        sheet = cv2.imread(folder / f"lot-{number:04}.png")
        (middle,) = Video(folder / "graded.mp4").samples(1)
        return np.asarray(sheet, np.uint8), middle.pixels
