import subprocess
import sys

import pytest

from station.vision.pixels.frame import Frame
from station.vision.sample_fruit import sample_frame

SCRIPT = """
import sys
from station import Grader
from station.vision.warm_up import warm_up
warm_up(Grader.load("apple").measurer)
import numpy as np
from station.sim.fruit import grow
from station.sim.render import BELTS, Scene, expose, render
from station.config.calibration import Calibration
from station.records.album import Album
from station.vision.pixels.frame import Frame
from station.vision.lens_watch import LensWatch
from station.vision.optics import Optics
from station.vision.traffic import see_traffic

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("station.")]
    return sum(len(getattr(f, "signatures", ())) for m in modules for f in vars(m).values())

grader, before, rng = Grader.load("apple", 0.3), compiled(), np.random.default_rng(0)
optics, lens = Optics(Calibration(mm_per_px=0.3, camera_height_mm=400)), LensWatch(None, True)
for i in range(40):
    scene = Scene(480, 360, 0.3, list(BELTS)[i % 4])
    fruit = grow("apple", (0, 0.2, 3, 30, 0)[i % 5], rng), rng.uniform(-50, 50), 0
    pixels = expose(render(scene, fruit), "BayerRG8")
    grader.grade(pixels, "BayerRG8")
    frame = Frame.of(pixels, "BayerRG8")
    inspection = grader.judge.measurer(optics if i % 2 else None).inspect(frame)
    lens.observe(inspection, frame)
    see_traffic(inspection, frame, optics, "right")
    Album(False, False).add(i, inspection, None)
print(compiled() - before)
"""


@pytest.mark.parametrize("pixel_format", ["BayerRG8", "BayerGB12", "BGRa8"])
def test_the_sample_frame_shows_one_fruit_with_one_spot(grader, pixel_format):
    frame = Frame.of(sample_frame(480, 360, pixel_format), pixel_format)
    inspection = grader.measurer.inspect(frame)
    assert inspection.view.value("widest_mm") == pytest.approx(72, abs=1.5)
    assert len(inspection.skin.defects.found) == 1


def test_nothing_is_compiled_or_loaded_once_the_line_is_ready():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert ran.stdout == "0\n"
