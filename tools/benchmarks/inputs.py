"""Made-up inputs for the commands' benchmark: rendered photographs, and used state folders."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from station import Grader
from station.config.line import Records
from station.images.video import write_video
from station.line.fruit import Record, Sighting
from station.line.routing import Program
from station.parallel import in_parallel
from station.records import lessons
from station.records.album import Album
from station.records.budgets import GOOD, add_pictures
from station.records.database import connect
from station.records.folder import DATABASE, FORMAT_1_STATE
from station.records.rows import add_fruit, add_views
from station.records.versions import Versions
from station.sim.fruit import grow
from station.sim.layout import own_outlets
from station.sim.render import Scene, expose, render
from station.vision.compiled import Array
from station.vision.pixels.frame import Frame
from tools.accuracy import balls
from tools.benchmarks.records import add_lots

SMALL, LARGE = Scene(480, 360, 0.3), Scene()
GRADES = {"premium": 0, "reject": 15}
"""The percentage of each one's skin that is defective."""

_FILM_ROWS, _FILM_RATE = 1080, 30
_RELEASE = "5df49c4"
_CREATE = (
    "import pathlib, sys, station.records.database as d; d.connect(pathlib.Path(sys.argv[1]), True)"
)
# 0.1.0 kept 206 floats for each of two views: here they are noise, and some noughts. Its budget
# for pictures was 2 GB, which over five million fruit is one of 12 kB for every thirtieth.
_VIEWS_AND_PICTURES = """CREATE TEMP TRIGGER seen AFTER INSERT ON fruit BEGIN
    INSERT INTO views SELECT new.id, column1, '', 1, CAST(randomblob(700) || zeroblob(124) AS BLOB)
        FROM (VALUES (0), (1));
    INSERT INTO pictures SELECT new.id, 0, 0, 12000, 176, 176, '', '', randomblob(12000)
        WHERE new.id % 30 = 0;
END"""


def _apple(scene: Scene, number: int) -> tuple[str, Array]:
    grade = list(GRADES)[number % len(GRADES)]
    fruit = grow("apple", GRADES[grade], np.random.default_rng(number))
    return grade, expose(render(scene, fruit), "BGR8", number)


def photographs(folder: Path, scene: Scene, count: int, suffixes: Sequence[str] = ("jpg",)) -> None:
    """Different apples, as `SUFFIX/GRADE/NUMBER.SUFFIX`."""

    def save(number: int) -> None:
        grade, picture = _apple(scene, number)
        for suffix in suffixes:
            (folder / suffix / grade).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / suffix / grade / f"{number}.{suffix}"), picture)

    list(in_parallel(save, range(count)))


def linked(photos: Path, count: int, grade: str = "*") -> Path:
    """A new folder of this many of them, in their subfolders, and repeated if there are fewer."""
    originals = sorted(photos.glob(f"{grade}/*"), key=lambda path: int(path.stem))
    folder = Path(tempfile.mkdtemp(dir=photos.parent))
    for number in range(count):
        original = originals[number % len(originals)]
        (folder / original.parent.name).mkdir(exist_ok=True)
        os.link(original, folder / original.parent.name / f"{number}{original.suffix}")
    return folder


def film(path: Path, scene: balls.Scene, repeats: int) -> tuple[int, float]:
    """Two lanes of balls in 1080p, over and over. Return how many pass, and in how many seconds."""
    passing, frames = scene.balls(), []
    for frame in scene.frames(passing):
        spare = _FILM_ROWS - len(frame)
        frames.append(np.pad(frame, ((spare // 2, spare - spare // 2), (0, 0), (0, 0)), "edge"))
    write_video(path, frames * repeats, _FILM_RATE)
    return len(passing) * repeats, len(frames) * repeats / _FILM_RATE


def square(path: Path, width: int) -> Path:
    picture = np.full((width * 3 // 4, width, 3), 220, np.uint8)
    corners = cv2.boxPoints(((width / 2, width * 0.375), (width / 3, width / 3), 17))
    cv2.fillConvexPoly(picture, np.round(16 * corners).astype(np.int32), (25,) * 3, cv2.LINE_AA, 4)
    cv2.imwrite(str(path), expose(picture, "BGR8"))
    return path


def taught_line(state_dir: Path, photos: Path, graded: int, marked: int) -> int:
    """A line has sorted these, of `SMALL`, and people disagree with it. Return its version.

    Of the first `graded`, they put every fifth premium fruit down to first. On the first `marked`
    that have a defect, they say that it is a bruise.
    """
    grader, album = Grader.load("apple", SMALL.mm_per_px), Album(keeps_raw=False, free=False)
    program = Versions(state_dir).keep(
        Program(grader.judge, own_outlets(grader.judge.recipe)), "", ""
    )
    with contextlib.closing(connect(state_dir, create=True)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for n, path in enumerate(sorted(photos.glob("*/*"), key=lambda path: int(path.stem)), 1):
            seen = grader.measurer.inspect(Frame.of(np.asarray(cv2.imread(str(path))), "BGR8"))
            verdict, sightings = (
                grader.judge.judge([seen.view]),
                (Sighting(0, (0, 0), 0, (seen.view,)),),
            )
            fruit = [(Record(n, program, sightings, verdict, None, verdict.grade, None), 0.0)]
            album.add(n, seen, None)  # type: ignore[arg-type]
            picture = album.kept(n, raw=False).snapshots[0]
            with db:
                add_fruit(db, fruit)
                add_views(db, fruit)
                add_pictures(db, [(n, 0, GOOD, picture)], Records())
            if n <= graded:
                lessons.correct(db, n, "first" if n % 10 == 1 else path.parent.name, "engineer")
            if marked and picture.defects:
                lessons.mark(db, n, 0, picture.defects, "damage", "engineer")
                marked -= 1
    return program.number


def season_of_0_1_0(state_dir: Path, count: int) -> None:
    """The release's own code creates the database, so this needs the project's history."""
    state_dir.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", _RELEASE, "station"])
        subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
        subprocess.run(
            [sys.executable, "-c", _CREATE, state_dir.resolve()], cwd=release, check=True
        )
    with contextlib.closing(sqlite3.connect(state_dir / DATABASE)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        with db:
            db.execute(_VIEWS_AND_PICTURES)
            add_lots(db, count, "")
        db.execute("PRAGMA journal_mode = WAL")
    (state_dir / FORMAT_1_STATE).write_text("{format: 1, belt_levels: {}}")
