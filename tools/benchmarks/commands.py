"""The benchmark's table of whole commands, each run as a user would, start-up and all."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from station.cli.shared import table
from station.config import document
from station.config.recipe import load_recipe
from station.parallel import in_parallel
from station.sim.demo import is_ready
from station.sim.fruit import grow
from station.sim.layout import simulated_line
from station.sim.render import Scene, expose, render

_STATION = sys.executable, "-m", "station"
_DISTINCT = 20
_SMALL = Scene(480, 360, 0.3)

Row = tuple[str, float, float, float | None]
"""What ran, its seconds, its peak megabytes, and the seconds that its baseline took."""


def commands() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            (what, f"{s:.2f}", f"{mb:.0f}" if mb else "", f"{s / base:.2f}x" if base else "")
            for what, s, mb, base in _rows(Path(scratch))
        ]
    return table(("Command", "s", "peak MB", "over cv2.imread"), rows)


def _rows(folder: Path) -> Iterator[Row]:
    yield "--help", *_run("--help"), None
    apple, results = ("--recipe", "apple"), ("--out", folder / "results.csv")
    for suffix, scene, counts in (
        ("jpg", Scene(), (100, 1000)),
        ("png", Scene(), (200,)),
        ("jpg", _SMALL, (1000, 10_000)),
    ):
        size = f"{scene.width_px * scene.height_px / 1e6:.1f} MP"
        photos = _photos(folder / f"{size}-{suffix}", scene, suffix, _DISTINCT)
        for count in counts:
            many = _repeated(photos, count)
            yield (
                f"replay {count} {suffix}, {size}",
                *_run("replay", many, *apple, *results),
                _imread_s(many),
            )
    for scene, count in ((Scene(), 40), (_SMALL, 100), (_SMALL, 1000)):
        size = f"{scene.width_px * scene.height_px / 1e6:.1f} MP"
        photos = _photos(folder / f"train-{size}-{count}", scene, "jpg", count)
        yield (
            f"train {count} jpg, {size}",
            *_run("train", photos, *apple, "--out", folder / "r"),
            None,
        )
    for width in (1152, 2592, 5184):
        square = _square(folder / "square.jpg", width)
        options = (
            "--square-mm",
            50,
            "--mid-height",
            "--afresh",
            "--out",
            folder / "calibration.yaml",
        )
        yield (
            f"calibrate, {0.75 * width**2 / 1e6:.0f} MP",
            *_run("calibrate", square, *options),
            None,
        )
    yield "run, until ready: a second start", _second_start_s(line := folder / "line.yaml"), 0, None
    yield "report", *_run("report", "--config", line, "--out", folder / "lot.html"), None


def _run(*arguments: object) -> tuple[float, float]:
    """A fresh `time` does the measuring, since a child's peak memory starts at its parent's."""
    start_s = time.perf_counter()
    command = ["time", "--format=%M", *_STATION, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"A failure is not a timing: {ran.stderr}")
    return time.perf_counter() - start_s, int(ran.stderr.split()[-1]) * 1024 / 1e6


def _photos(folder: Path, scene: Scene, suffix: str, count: int) -> Path:
    def save(number: int) -> None:
        grade, defect_pct = (("premium", 0), ("reject", 15))[number % 2]
        fruit = grow("apple", defect_pct, np.random.default_rng(number))
        (folder / grade).mkdir(parents=True, exist_ok=True)
        picture = expose(render(scene, fruit), "BGR8", number)
        cv2.imwrite(str(folder / grade / f"{number}.{suffix}"), picture)

    list(in_parallel(save, range(count)))
    return folder


def _repeated(photos: Path, count: int) -> Path:
    originals, folder = sorted(photos.glob("*/*")), photos.with_name(f"{photos.name}-{count}")
    folder.mkdir()
    for number in range(count):
        original = originals[number % len(originals)]
        os.link(original, folder / f"{number}{original.suffix}")
    return folder


def _imread_s(folder: Path) -> float:
    """On every core, and in a process that has already started."""
    start_s = time.perf_counter()
    list(in_parallel(lambda path: cv2.imread(str(path)) is None, folder.iterdir()))
    return time.perf_counter() - start_s


def _square(path: Path, width: int) -> Path:
    picture = np.full((width * 3 // 4, width, 3), 220, np.uint8)
    corners = cv2.boxPoints(((width / 2, width * 0.375), (width / 3, width / 3), 17))
    cv2.fillConvexPoly(picture, np.round(16 * corners).astype(np.int32), (25,) * 3, cv2.LINE_AA, 4)
    cv2.imwrite(str(path), expose(picture, "BGR8"))
    return path


def _second_start_s(path: Path) -> float:
    """Of the simulated line with its console, so it includes rendering the fruit."""
    config = simulated_line(
        load_recipe("apple"), 5, state_dir=path.parent / "state", console={"port": 8974}
    )
    document.write(path, config)
    for _ in range(2):
        start_s = time.perf_counter()
        with subprocess.Popen(
            [*_STATION, "run", "--config", path], stderr=subprocess.DEVNULL
        ) as run:
            while not is_ready(config):
                if run.poll() is not None:
                    raise SystemExit("The service did not start.")
                time.sleep(0.02)
            took_s = time.perf_counter() - start_s
            run.terminate()
    return took_s
