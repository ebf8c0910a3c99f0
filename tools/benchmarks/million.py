"""A season's faults on the virtual clock: every one that can be injected, with records on.

    python -m tools.benchmarks.million [FRUIT] [belt|rollers]

The board's counters wrap, and the wall clock jumps back a day and then forward a year.
Fruit slip, paddles jitter and the offsets are a little out. With no line named, both are run.
"""

import contextlib
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

from station.config.recipe import load_recipe
from station.line.messages import Event, Eye
from station.records.database import NO_LOT, connect
from station.records.recorder import BACKLOG, COMMIT_S, Recorder
from station.records.report import lot_report
from station.service.setup import load_setup
from station.sim.faults import NAMES, ROLLER_NAMES
from station.sim.layout import imperfect, simulated_line, simulated_rollers
from station.sim.rig import Exposure
from station.sim.stock import Stock, prepare_stock
from station.sim.virtual import Virtual, VirtualLine
from station.sim.virtual_rollers import VirtualRollers
from station.vision.view import View

RATE_PER_S = 30
_JUMPS_S = 0, -86_400, 365 * 86_400  # of the wall clock, in each third of the run
_GRAVE = "link_drop", "emergency_stop", "jam", "dead_encoder"


class _Measured:
    """Rendered 5 MP fruit, each measured once."""

    def __init__(self, stock: Stock, views: list[list[View]]) -> None:
        self.diameter_mm, self.earns = stock.diameter_mm, stock.earns
        self._which, self._views = stock.which, views

    def look(self, exposure: Exposure) -> tuple[tuple[View, ...], None]:
        which = -1 if exposure.number is None else self._which(exposure.number)
        return (self._views[exposure.station][which],), None

    def view(self, number: int) -> View:
        return self._views[0][self._which(number)]


def count_wraps(line: Virtual) -> Counter[str]:
    """Listen in on the board's events, and count each time that a counter comes round."""
    wraps, last, handle = Counter[str](), Counter[str](), line.controller.handle

    def listen(event: Event, now_s: float) -> None:
        shares = {"position": event.position / 2**32, "time": event.time_us / 2**32}
        for name, share in (
            shares | ({"tag": event.tag / 2**16} if isinstance(event, Eye) else {})
        ).items():
            wraps[name] += last[name] > 0.999 and share < 0.001
            last[name] = share  # type: ignore[assignment]
        handle(event, now_s)

    line.controller.handle = listen  # type: ignore[method-assign]
    return wraps


def measured_line(folder: Path, faults: dict[str, float], rollers: bool = False) -> Virtual:
    """On rollers, each fruit shows the one side that a belt's first camera would see."""
    recipe = load_recipe("apple")
    settings: dict[str, Any] = {"state_dir": folder, "simulation": {"faults": faults}}
    config = imperfect(simulated_line(recipe, RATE_PER_S, 1 if rollers else 2, **settings))
    setup = load_setup(config)
    stock = prepare_stock(config, folder).graded(setup.program, setup.measurers)
    harvest = _Measured(stock, stock.views(setup.measurers))
    line: Virtual
    if rollers:
        config = imperfect(simulated_rollers(recipe, RATE_PER_S, **settings))
        line = VirtualRollers(config, setup.program, harvest)
    else:
        line = VirtualLine(config, setup.program, harvest)
    line.attend()
    return line


def run(count: int, folder: Path, rollers: bool = False) -> dict[str, Any]:
    # The board is reset seldom enough that its fruit tags have time to wrap.
    names = ROLLER_NAMES if rollers else NAMES
    chances = dict.fromkeys(names, 0.003) | dict.fromkeys(_GRAVE, max(3e-4, 10 / count))
    line = measured_line(folder, chances | {"board_reset": 10 / count}, rollers)
    wraps, start_s = count_wraps(line), time.time()

    def wall_clock() -> float:
        return start_s + line.rig.now_s + _JUMPS_S[min(3 * line.rig.tally.fed // count, 2)]

    with mock.patch("time.time", wall_clock):
        recorder = Recorder(folder, line.controller.config.records)
        for record in line.sort(count):
            recorder.fruit(record)
            # The virtual clock never waits, so it can keep the recorder's thread from running.
            while recorder.backlog > BACKLOG // 2 and not recorder.trouble:
                time.sleep(COMMIT_S)
            line.controller.alarms.changes.clear()
        recorder.close()
    with contextlib.closing(connect(folder)) as db:
        recorded = lot_report(db, NO_LOT).count
    counts = line.controller.counts
    books = {n: getattr(counts, n) for n in ("fed", "delivered", "rechecked", "unaccounted")}
    return {
        "hours": round(line.rig.now_s / 3600, 1),
        "on the belt": line.rig.tally,
        "in the books": books | {"recorded": recorded},
        "faults": {name: line.rig.injected[name] for name in names},
        "wraps": dict(wraps),
    }


def failures(result: dict[str, Any]) -> list[str]:
    tally, books = result["on the belt"], result["in the books"]
    held = {
        "none is misrouted": not tally.misrouted,
        "only a fault causes a recheck": not tally.rechecked_untouched,
        "every fruit lands": tally.fed == tally.as_commanded + tally.rechecked + tally.misrouted,
        "the books balance": books["fed"]
        == books["delivered"] + books["rechecked"] + books["unaccounted"],
        "every counted fruit is recorded": books["recorded"] == books["fed"],
        "every fault struck": all(result["faults"].values()),
    }
    return [claim for claim, holds in held.items() if not holds]


def main(count: int, lines: list[str]) -> None:
    for name in lines:
        with tempfile.TemporaryDirectory() as scratch:
            outcome = run(count, Path(scratch), {"belt": False, "rollers": True}[name])
        print("\n".join([name, *(f"  {key}: {value}" for key, value in outcome.items())]))
        if failed := failures(outcome):
            sys.exit(f"It is not true that {'; nor that '.join(failed)}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2:] or ["belt", "rollers"])
