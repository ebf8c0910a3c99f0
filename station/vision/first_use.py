"""The first use of all compiles the kernels. A second process takes half of them.

numba compiles on one core, and keeps each kernel on disk. So while this process works through
finding a fruit, the other starts from a crop, and each then loads what the other has made.
"""

import contextlib
import gc
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from station.config import shipped
from station.parallel import CORES
from station.vision.compiled import is_on_disk
from station.vision.features.colour import colour_features
from station.vision.features.shape import measure_shape
from station.vision.finding.crop import crop_fruit, crop_of
from station.vision.finding.locate import by_contrast
from station.vision.finding.outline import POINTS, edge_width_px, refine
from station.vision.networks import SKIN_FILE
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Grid
from station.vision.quality import flaw_of
from station.vision.sample_fruit import RADIUS, sample_frame
from station.vision.skin.defects import find_defects
from station.vision.skin.kinds import Kind
from station.vision.skin.network import CELLS, NEUTRAL, chances_of, read_skin
from station.vision.skin.poles import find_pole
from station.vision.skin.shading import PIGMENTS, correct_shading
from station.vision.skin.spots import crisp_spots

_SIDE_PX = 128


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """Unless they are on disk, compile what every fruit needs, during and after this block."""
    if CORES == 1 or is_on_disk(crisp_spots):
        yield
        return
    # If it fails, its half is compiled here when it is first needed.
    command, quiet = [sys.executable, "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdin=quiet, stderr=quiet):
        yield
        _find_a_fruit()


def _find_a_fruit() -> None:
    frame = Frame.of(sample_frame(_SIDE_PX, _SIDE_PX, "RGB8"), "RGB8")
    box = frame.box_of(None)
    located = by_contrast(frame, box, 1, None)[0].fruit
    assert located
    outline, _ = refine(frame, located, box)
    edge_width_px(frame, outline, measure_shape(outline).widest)
    crop = crop_fruit(frame, outline, 1.0)
    flaw_of(crop, 0, _SIDE_PX, 0)
    colour_features(crop)
    reading = read_skin(crop.unfiltered, crop.fruit, shipped.NETWORKS / SKIN_FILE, NEUTRAL)
    find_pole(chances_of(reading.scores), crop)


def _read_its_skin() -> None:
    planes = np.ascontiguousarray(sample_frame(_SIDE_PX, _SIDE_PX, "RGB8").transpose(2, 0, 1))
    angles = np.linspace(0, 2 * np.pi, POINTS, endpoint=False, dtype=np.float32)
    outline = _SIDE_PX * (1 / 2 + RADIUS * np.column_stack([np.cos(angles), np.sin(angles)]))
    crop = crop_of(Grid(0.0, 0.0, 1.0, _SIDE_PX, _SIDE_PX), planes, outline)
    shading = correct_shading(crop, PIGMENTS["none"])
    chances = np.zeros((len(Kind), CELLS, CELLS), np.float32)
    chances[Kind.DECAY] = 1
    find_defects(crop, shading, chances, None, ())


if __name__ == "__main__":
    gc.disable()  # collecting the compiler's garbage would take a tenth of the time
    _read_its_skin()
