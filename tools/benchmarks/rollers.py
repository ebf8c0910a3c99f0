"""What each stage of a roller line costs on one core, for four lanes of rendered apples.

python -m tools.benchmarks.rollers
"""

import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from station.cli.shared import table
from station.config.recipe import load_recipe
from station.parallel import keep_freed_memory
from station.service.field import lanes_box, place_of
from station.service.setup import load_setup
from station.service.turntable import FRUIT_SHARE
from station.sim.cups import ROLL, Shown
from station.sim.layout import simulated_rollers
from station.sim.stock import prepare_stock
from station.vision.rolling.look import Look, look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import survey
from station.vision.warm_up import warm_up

LANES, ROWS = 4, 40


class Stopwatch:
    def __init__(self) -> None:
        self.spent_s: dict[str, list[float]] = defaultdict(list)

    def __call__[T, **P](
        self, stage: str, work: Callable[P, T], *args: P.args, **named: P.kwargs
    ) -> T:
        start_s = time.thread_time()
        result = work(*args, **named)
        self.spent_s[stage].append(time.thread_time() - start_s)
        return result


def stages(folder: Path) -> Stopwatch:
    config = simulated_rollers(load_recipe("apple"), 60, LANES, simulation={"count": LANES * ROWS})
    setup, stock, timed = load_setup(config), prepare_stock(config, folder), Stopwatch()
    (measurer,), (station,), rollers = setup.measurers, config.stations, config.rollers
    optics = measurer.optics
    assert rollers and optics
    warm_up(measurer, rolling=True)
    sensor, pitch_mm = stock.sensors[0](), rollers.pitch_mm
    fruit_px = FRUIT_SHARE * pitch_mm / optics.least_mm_per_px()
    half = math.floor(rollers.view_mm / 2 / pitch_mm)
    looks: dict[tuple[int, int], list[Look]] = defaultdict(list)
    for middle in range(-half, ROWS + half):
        shown = []
        for row in range(max(middle - half, 0), min(middle + half + 1, ROWS)):
            for lane, across_mm in enumerate(rollers.lanes_mm):
                number, along_mm = row * LANES + lane, (middle - row) * pitch_mm
                turned = ROLL * along_mm / (stock.diameters_mm[number] / 2)
                shown.append(Shown(number, along_mm, across_mm, turned))
        frame = timed("Drawing a frame, in the simulator", sensor, (0.0, shown)).frame
        box = lanes_box(rollers, frame, optics, station)
        fruit = timed("Surveying a frame", survey, measurer, frame, fruit_px, box)
        seen = timed("Measuring a frame's fruit", look_at, measurer, frame, fruit)
        for found, look in zip(fruit, seen, strict=True):
            place = timed("Placing a view", place_of, found, frame, optics, "right")
            cup = middle - round(place.along_mm / pitch_mm), int(place.across_mm // pitch_mm)
            looks[cup].append(look)
        for cup in [cup for cup in looks if cup[0] == middle - half]:
            mapped = timed("Mapping a fruit", lay_out, looks.pop(cup))
            timed("Judging a fruit", setup.program.judge.judge, mapped.views, mapped.surface)
    return timed


def main() -> None:
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        spent_s = stages(Path(folder)).spent_s
    rows = [
        (stage, f"{1000 * fmean(each):.2f}", f"{1000 * sum(each) / LANES / ROWS:.1f}")
        for stage, each in spent_s.items()
    ]
    print(table(("Stage", "ms each", "ms a fruit"), rows))


if __name__ == "__main__":
    main()
