"""Time whole commands, each run as a user would run it, start-up and all. It needs GNU `time`.

python -m tools.benchmarks.commands [SECTION ...] [--fruit 5000000] [--seasons FOLDER]
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from station.cli.shared import table
from station.config import document
from station.config.line import LineConfig
from station.config.recipe import load_recipe
from station.parallel import in_parallel
from station.records.folder import ASIDE, DATABASE
from station.sim.demo import is_ready
from station.sim.layout import simulated_line
from station.sim.stock import MOST_FRUIT
from tools.accuracy.balls import MM_PER_PX, Scene
from tools.benchmarks import inputs, records
from tools.benchmarks.soak import descendants

_STATION = sys.executable, "-m", "station"
_APPLE = "--recipe", "apple"
_TEACH = """import pathlib, sys; from station.console.work import retrain
retrain(pathlib.Path(sys.argv[1], "candidate"), pathlib.Path(sys.argv[1]), int(sys.argv[2]))"""
_FRUIT = 25_000, 250_000


class Took(NamedTuple):
    s: float
    processor_s: float
    peak_mb: float | None = None


class Row(NamedTuple):
    what: str
    took: Took
    note: str = ""


@dataclass(frozen=True)
class Bench:
    folder: Path
    fruit: Sequence[int] = _FRUIT
    """The size of each season."""
    seasons: Path | None = None
    """Where they are kept between runs."""

    @cached_property
    def small(self) -> Path:
        inputs.photographs(self.folder / "small", inputs.SMALL, 600, ("jpg",))
        return self.folder / "small/jpg"

    @cached_property
    def large(self) -> Path:
        inputs.photographs(self.folder / "large", inputs.LARGE, 20, ("jpg", "png"))
        return self.folder / "large/jpg"

    def line(self, name: str, **settings: Any) -> tuple[LineConfig, Path]:
        config = simulated_line(load_recipe("apple"), 5, state_dir=self.folder / name, **settings)
        document.write(path := self.folder / f"{name}.yaml", config, keep_none=True)
        return config, path


def replay(bench: Bench) -> Iterator[Row]:
    small, large, png = bench.small, bench.large, bench.large.with_name("png")
    for photos, what, count, drawn in (
        *((small, "JPEG of 0.2 MP", count, ()) for count in (1, 1000, 10_000)),
        (small, "JPEG of 0.2 MP", 500, ("--masks",)),
        (small, "JPEG of 0.2 MP", 500, ("--pictures",)),
        *((large, "JPEG of 5 MP", count, ()) for count in (1, 200)),
        (large, "JPEG of 5 MP", 200, ("--masks", "--pictures")),
        (png, "PNG of 5 MP", 50, ()),
    ):
        folder = inputs.linked(photos, count)
        options = [part for option in drawn for part in (option, bench.folder / option)]
        took = _station("replay", folder, *_APPLE, "--out", bench.folder / "results.csv", *options)
        note = f"{took.s / _imread_s(folder):.1f}x imread" if count > 1 else ""
        yield Row(" ".join([f"replay, {count:,} {what}", *drawn]), took, note)


def video(bench: Bench) -> Iterator[Row]:
    """A phone's film has many frames of each fruit, and a line camera's has few."""
    path, out = bench.folder / "film.mp4", bench.folder / "results.csv"
    for scene, lengths in (
        (Scene(width_px=1920, cups=6, views=90, turn_deg=5), (3, 12)),
        (Scene(width_px=1920, cups=12, views=30, turn_deg=15), (8,)),
        (Scene(width_px=1920, cups=24, views=15, turn_deg=25), (10,)),
    ):
        for repeats in lengths:
            fruit, seconds = inputs.film(path, scene, repeats)
            took = _station("replay", path, *_APPLE, "--mm-per-px", MM_PER_PX, "--out", out)
            if (rows := len(out.read_text("utf-8").splitlines()) - 1) != fruit:
                raise SystemExit(f"{rows} rows for {fruit} fruit are not a timing.")
            what = f"replay, {seconds:.0f} s of 1080p: {fruit} fruit in {scene.views} frames each"
            yield Row(what, took, f"{seconds / took.s:.1f}x real time")


def first_use(bench: Bench) -> Iterator[Row]:
    """Each starts with no compiled kernel."""
    photo = inputs.linked(bench.small, 1), *_APPLE, "--out", bench.folder / "results.csv"
    for what, arguments in (
        ("replay of a picture", ("replay", *photo)),
        ("demo of one fruit", ("demo", "--no-console", "--rate", 1, "--seconds", 1)),
    ):
        empty = f"NUMBA_CACHE_DIR={tempfile.mkdtemp(dir=bench.folder)}"
        yield Row(f"the first {what}", _timed("env", empty, *_STATION, *arguments))


def train(bench: Bench) -> Iterator[Row]:
    options = *_APPLE, "--out", bench.folder / "trained"
    for photos, size, count in (
        (bench.small, 0.2, 60),
        (bench.small, 0.2, 600),
        (bench.large, 5, 20),
    ):
        took = _station("train", inputs.linked(photos, count), *options)
        yield Row(f"train, {count} JPEG of {size} MP", took)
    for photos, size, count in ((bench.small, 0.2, 300), (bench.large, 5, 10)):
        took = _station("train", inputs.linked(photos, count, "premium"), *options, "--sound-only")
        yield Row(f"train, {count} JPEG of {size} MP --sound-only", took)
    folder, masks = inputs.linked(bench.small, 60), ("--masks", bench.folder / "labels")
    _station("replay", folder, *_APPLE, "--out", bench.folder / "results.csv", *masks)
    yield Row("train, 60 JPEG of 0.2 MP --masks", _station("train", folder, *options, *masks))


def teach(bench: Bench) -> Iterator[Row]:
    """The console's job, which has a process to itself; and its recipe editor."""
    for graded, marked in ((30, 0), (500, 0), (100, 15)):
        state_dir = bench.folder / f"taught-{graded}"
        version = inputs.taught_line(state_dir, bench.small, graded, marked)
        took = _timed(sys.executable, "-c", _TEACH, state_dir, version)
        yield Row(f"teach, {graded} graded fruit and {marked} marked", took)
    with records.console_requests(records.LOT) as requests:
        took = Took(*records.slowest_s(requests[records.PREVIEW]))
    yield Row(f"preview a recipe, in a lot of {records.LOT:,}", took)


def season(bench: Bench) -> Iterator[Row]:
    config, path = bench.line("season")
    state_dir, line, copy = config.state_dir, ("--config", path), bench.folder / "copy.zip"
    for count in bench.fruit:
        kept = bench.seasons / str(count) if bench.seasons else state_dir
        if not kept.exists():
            inputs.season_of_0_1_0(kept, count)
        if kept != state_dir:
            shutil.copytree(kept, state_dir)
        os.sync()
        of = f"{count:,} fruit in {_size(state_dir / DATABASE)}"
        took = _station("upgrade", *line)
        yield Row(f"upgrade, {of}", took, f"a copy of {_size(state_dir / ASIDE / 'format-1.zip')}")
        shutil.rmtree(state_dir / ASIDE)
        yield Row(f"report, {of}", _station("report", *line))
        took = _station("backup", *line, "--out", copy)
        yield Row(f"backup, {of}", took, f"a copy of {_size(copy)}")
        shutil.rmtree(state_dir)
        yield Row(f"restore, {of}", _station("restore", copy, *line))
        shutil.rmtree(state_dir)
        copy.unlink()


def start(bench: Bench) -> Iterator[Row]:
    """A simulated line renders its fruit as it starts. With only one, it is like a real line."""
    yield Row("--help", _station("--help"))
    for count in (MOST_FRUIT, 1):
        config, path = bench.line("line", console={"port": 8974}, simulation={"count": count})
        with _running(config, path) as took:
            yield Row(f"run, until ready with its console and {count} simulated fruit", took)
            if count == 1:
                yield Row("ctl status", _station("ctl", "status", "--config", path))
    yield Row("check", _station("check", "--config", path))
    yield Row("report", _station("report", "--config", path, "--out", bench.folder / "lot.html"))


def calibrate(bench: Bench) -> Iterator[Row]:
    options = "--square-mm", 50, "--mid-height", "--afresh", "--out", bench.folder / "scale.yaml"
    for width in (1152, 5184):
        took = _station("calibrate", inputs.square(bench.folder / "square.jpg", width), *options)
        yield Row(f"calibrate, {0.75 * width**2 / 1e6:.0f} MP", took)


SECTIONS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    section.__name__: section
    for section in (start, first_use, replay, video, train, teach, season, calibrate)
}


def tables(
    names: Sequence[str], fruit: Sequence[int] = _FRUIT, seasons: Path | None = None
) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        # No row is to include compiling.
        subprocess.run([sys.executable, "-m", "station.cli.precompile"], check=True)
        bench = Bench(Path(scratch), fruit, seasons)
        for name in names:
            rows = [
                (what, f"{s:.2f}", f"{processor_s:.2f}", f"{mb:.0f}" if mb else "", note)
                for what, (s, processor_s, mb), note in SECTIONS[name](bench)
            ]
            yield table((name, "s", "processor s", "peak MB", ""), rows)


def commands() -> str:
    return "\n\n".join(tables(list(SECTIONS)))


def _station(*arguments: object) -> Took:
    return _timed(*_STATION, *arguments)


def _timed(*command: object) -> Took:
    """A fresh `time` does the measuring, since a child's peak memory starts at its parent's."""
    start_s = time.perf_counter()
    ran = subprocess.run(
        ["time", "--format=%U %S %M", *map(str, command)], capture_output=True, text=True
    )
    if ran.returncode:
        raise SystemExit(f"A failure is not a timing: {ran.stderr}")
    user_s, system_s, peak_kib = map(float, ran.stderr.split()[-3:])
    return Took(time.perf_counter() - start_s, user_s + system_s, peak_kib * 1024 / 1e6)


@contextlib.contextmanager
def _running(config: LineConfig, path: Path) -> Iterator[Took]:
    start_s, command = time.perf_counter(), [*_STATION, "run", "--config", str(path)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        try:
            while not is_ready(config):
                if run.poll() is not None:
                    raise SystemExit("The service did not start.")
                time.sleep(0.05)
            yield Took(time.perf_counter() - start_s, _processor_s(run.pid))
        finally:
            run.terminate()


def _processor_s(pid: int) -> float:
    """Of a running process and its descendants, with those that have ended."""
    stats = (Path(f"/proc/{each}/stat").read_text() for each in (pid, *descendants(pid)))
    ticks = (int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15])
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def _imread_s(folder: Path) -> float:
    """At full size, on every core, and in a process that has already started."""
    start_s = time.perf_counter()
    list(in_parallel(lambda path: cv2.imread(str(path)) is None, folder.glob("*/*")))
    return time.perf_counter() - start_s


def _size(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--fruit", type=int, nargs="+", default=_FRUIT, help="in each season")
    parser.add_argument("--seasons", type=Path, help="a folder that keeps them between runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)}: use {', '.join(SECTIONS)}")
    for made in tables(arguments.sections or list(SECTIONS), arguments.fruit, arguments.seasons):
        print(made, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
