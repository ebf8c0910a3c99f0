"""What many tests share: rendered pictures, made-up views, and ways to run a command."""

import contextlib
import csv
import io
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest

from station.cli import main
from station.sim.fruit import Fruit, Spot, grow
from station.sim.render import Scene, expose, render
from station.vision.pixels.frame import Frame

SMALL = Scene(480, 360, 0.3)


def needs(present, reason):
    """Skip without a peer or the photographs, except in CI, which has them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    return Path(os.environ.get("STATION_TEST_DATA", default)).resolve()


def marked(defect_pct, kind="scab", **settings):
    """A round fruit with one spot that covers this much of it."""
    diameter_mm = settings.get("diameter_mm", 75)
    spots = (Spot(4, -3, diameter_mm * (defect_pct / 100) ** 0.5, kind),) if defect_pct else ()
    return Fruit(spots=spots, **settings)


def photo(*fruit, scene=SMALL, seed=0):
    """A BGR8 picture."""
    return expose(render(scene, *fruit), "BGR8", seed)


def inspect(grader, *fruit, scene=SMALL):
    return grader.measurer.inspect(Frame.of(photo(*fruit, scene=scene), "BGR8"))


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())
    return path


def write_graded(folder, defect_pcts, each, species="apple", scene=SMALL):
    rng = np.random.default_rng(0)
    for grade, defect_pct in defect_pcts.items():
        for i in range(each):
            save(folder / grade / f"{i}.png", photo(grow(species, defect_pct, rng), scene=scene))
    return folder


@dataclass
class Ran:
    status: int
    out: str
    err: str


def station(*arguments):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["station", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Ran(ended.value.code, out.getvalue(), err.getvalue())


def replayed(folder, out, *options, recipe="apple"):
    ran = station("replay", folder, "--recipe", recipe, "--out", out, *options)
    assert ran.status == 0, ran.err
    with out.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def eventually(condition, seconds=60):
    """Wait for a condition to hold. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result
