"""The whole service in real time, with faults and a watched console, and its memory meanwhile.

python -m tools.benchmarks.soak [MINUTES] [belt|rollers|packhouse]

It fails if a fruit is misrouted, a carton is wrong, most fruit are rechecked, or the memory is too
much or still rising.
"""

import contextlib
import os
import re
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from station.cli.shared import table
from station.config.line import LineConfig
from station.config.recipe import load_recipe
from station.sim.demo import running, watch
from station.sim.faults import NAMES, ROLLER_NAMES, WEIGHER_NAMES
from station.sim.layout import imperfect, simulated_line, simulated_packhouse, simulated_rollers

RATE_PER_S, PORT = 30, 8972
MOST_MB = 900
_MOST_GROWTH = 0.03  # over the run's second half
_SETTLED_MINUTES = 10  # in a shorter run, the caches and queues are still filling
_SAMPLES = 10
_MAPPING = re.compile(r"^[0-9a-f]+-[0-9a-f]+ (.*)\n(?:.*\n)*?Pss: +(\d+)", re.MULTILINE)


def descendants(pid: int) -> Iterator[int]:
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)


def pss_mb(pid: int) -> float:
    """Without the simulator's prepared frames."""
    mappings = _MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text())
    return sum(int(kb) for what, kb in mappings if not what.endswith((".npy", ".rgb"))) * 1024 / 1e6


def memory_mb() -> list[int]:
    """By process, in the order of their family tree."""
    found = []
    for pid in descendants(os.getpid()):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            found.append(round(pss_mb(pid)))
    return found


def line_config(name: str, folder: str) -> LineConfig:
    recipe = load_recipe("apple")
    lines = {
        "belt": (partial(simulated_line, recipe), NAMES),
        "rollers": (partial(simulated_rollers, recipe), ROLLER_NAMES),
        "packhouse": (partial(simulated_packhouse), ROLLER_NAMES + WEIGHER_NAMES),
    }
    if name not in lines:
        sys.exit(f"There is no line {name!r}. Use one of: {', '.join(lines)}.")
    layout, faults = lines[name]
    # A change of speed lasts, and would leave the line below its rate for most of the run.
    chances = {fault: 1e-4 for fault in faults if fault != "speed_change"}
    settings: dict[str, Any] = {
        "state_dir": folder,
        "console": {"port": PORT},
        "records": {"pictures_mb": 50},  # so that old pictures are dropped too
        "simulation": {"faults": chances},
    }
    return imperfect(layout(RATE_PER_S, **settings))


def failures(landed: dict[str, Any], totals_mb: list[int], minutes: float) -> list[str]:
    growth = totals_mb[-1] / totals_mb[len(totals_mb) // 2] - 1
    faults = {
        f"{landed['misrouted']} fruit were misrouted": landed["misrouted"],
        f"{landed['cartons']['wrong']} cartons were wrong": landed["cartons"]["wrong"],
        "most fruit were rechecked": landed["as_commanded"] <= landed["rechecked"],
        f"the memory reached {max(totals_mb)} MB": max(totals_mb) > MOST_MB,
        f"the memory grew by {growth:.0%} in the second half": (
            minutes >= _SETTLED_MINUTES and growth > _MOST_GROWTH
        ),
    }
    return [fault for fault, happened in faults.items() if happened]


def main(minutes: float, name: str) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `station` command does
    rows: list[tuple[object, ...]] = []
    totals_mb: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        config = line_config(name, folder)
        with running(config, None):
            start_s = time.monotonic()
            for turn, status in enumerate(watch(config, attended=True)):
                if turn % 4 == 0:
                    page = ("", "fruit", "metrics")[turn % 3]
                    urllib.request.urlopen(f"http://127.0.0.1:{PORT}/{page}").read()
                minute, landed = (time.monotonic() - start_s) / 60, status["simulation"]
                if minute >= len(rows) * minutes / _SAMPLES:
                    each = memory_mb()
                    totals_mb.append(sum(each))
                    listed = " ".join(map(str, each))
                    rows.append((f"{minute:.1f}", status["fed"], sum(each), listed))
                if len(rows) > _SAMPLES or landed["misrouted"]:
                    break
    print(table(("minute", "fruit", "PSS, MB", "by process"), rows))
    print(landed, status["rechecks_by_cause"], f"p99 {status['latency_p99_ms']} ms")
    if failed := failures(landed, totals_mb, minutes):
        sys.exit(f"The soak FAILED: {'; '.join(failed)}.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30, sys.argv[2] if sys.argv[2:] else "belt")
