"""The fruit that a live simulation feeds, with their frames prepared ahead."""

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from station.config.line import LineConfig
from station.config.recipe import RECHECK
from station.grading.verdict import Doubt
from station.images.folder import Folder, Shot
from station.images.pictures import Picture, read_picture
from station.line.routing import Program
from station.parallel import in_parallel
from station.sim.fruit import grow
from station.sim.render import Scene, expose, render
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.view import View

SCENE = Scene()
PIXEL_FORMAT = "BayerRG8"
MAX_PHOTOGRAPHED = 200
_PHOTOGRAPHED_MM = 30.0  # what the photo-eye sees; a fruit's size comes from its pictures
# Each is well inside a grade, as most real fruit are.
_DEFECT_PCTS = (0, 0, 0, 0, 0, 0, 0, 0.15, 1.5, 2, 2.5, 3, 3.5, 7, 7.5, 8, 15, 20)


@functools.lru_cache(maxsize=64)
def _shuffled(count: int, seed: int) -> list[int]:
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return order


@dataclass(frozen=True)
class Stock:
    """A few fruit that are fed over and over, in a seeded order."""

    diameters_mm: Sequence[float]
    frames: Sequence[Sequence[tuple[Path, str]]]
    """By station: each fruit's frame and its pixel format, then the bare belt's."""
    seed: int
    outlets: Sequence[str] = ()

    def which(self, number: int) -> int:
        lap, place = divmod(number, len(self.diameters_mm))
        return _shuffled(len(self.diameters_mm), self.seed * 1_000_003 + lap)[place]

    def diameter_mm(self, number: int) -> float:
        return self.diameters_mm[self.which(number)]

    def earns(self, number: int) -> str:
        return self.outlets[self.which(number)]

    def views(self, measurers: Sequence[Measurer]) -> list[list[View]]:
        """What each station makes of each fruit, and last of the bare belt."""
        return [
            [m.inspect(Frame.of(np.load(path, mmap_mode="r"), kind)).view for path, kind in frames]
            for m, frames in zip(measurers, self.frames, strict=True)
        ]

    def graded(self, program: Program, measurers: Sequence[Measurer]) -> "Stock":
        """With the outlet that each fruit's own frames earn, found with no line involved."""
        *fruit, _ = zip(*self.views(measurers), strict=True)
        outlets = [program.outlet_for(program.judge.judge(views)) for views in fruit]
        return replace(self, outlets=[RECHECK if isinstance(o, Doubt) else o for o in outlets])


def prepare_stock(config: LineConfig, folder: Path) -> Stock:
    """Write the frames into `folder`, so that neither rendering nor decoding limits the rate."""
    simulation, stations = config.simulation, len(config.stations)
    if simulation.pictures:
        root = simulation.pictures
        photographed = Folder(root).fruit()[:MAX_PHOTOGRAPHED]
        diameters = [_PHOTOGRAPHED_MM] * len(photographed)

        def picture(which: int, station: int) -> Picture:
            shots = photographed[which]
            shot: Shot = next((s for s in shots if s.station == station), shots[0])
            return read_picture(root / shot.name, shot.raw_format)

    else:
        rng = np.random.default_rng(simulation.seed)
        fruit = [grow(simulation.fruit, defect_pct, rng) for defect_pct in _DEFECT_PCTS]
        diameters = [one.diameter_mm for one in fruit]

        def picture(which: int, station: int) -> Picture:
            # Each station sees another side, as badly marked as the first.
            turned = replace(
                fruit[which], seed=fruit[which].seed + station, angle=which + 2 * station
            )
            placed = turned, which % 5 - 2.0, which % 7 - 3.0
            return Picture(expose(render(SCENE, placed), PIXEL_FORMAT, which), PIXEL_FORMAT)

    def save(job: tuple[int, int]) -> tuple[Path, str]:
        station, which = job
        if which < len(diameters):
            shown = picture(which, station)
        else:
            shown = Picture(expose(render(SCENE), PIXEL_FORMAT), PIXEL_FORMAT)
        path = folder / f"{station}-{which}.npy"
        np.save(path, np.ascontiguousarray(shown.pixels))
        return path, shown.pixel_format

    each = len(diameters) + 1
    saved = list(in_parallel(save, [(s, i) for s in range(stations) for i in range(each)]))
    frames = [saved[s * each : (s + 1) * each] for s in range(stations)]
    return Stock(diameters, frames, simulation.seed)
