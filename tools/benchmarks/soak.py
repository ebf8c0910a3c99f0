"""The whole service in real time, with faults and a watched console, and its memory meanwhile.

python -m tools.benchmarks.soak [MINUTES] [belt|rollers]
"""

import os
import re
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from station.cli.shared import table
from station.config.recipe import load_recipe
from station.sim.demo import running, watch
from station.sim.faults import NAMES, ROLLER_NAMES
from station.sim.layout import imperfect, simulated_line, simulated_rollers

RATE_PER_S, PORT = 30, 8972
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


def main(minutes: float, rollers: bool) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `station` command does
    rows: list[tuple[object, ...]] = []
    # A change of speed lasts, and would leave the line below its rate for most of the run.
    faults = set(ROLLER_NAMES if rollers else NAMES) - {"speed_change"}
    simulation = {"faults": dict.fromkeys(faults, 1e-4)}
    with tempfile.TemporaryDirectory() as folder:
        config = (simulated_rollers if rollers else simulated_line)(
            load_recipe("apple"),
            RATE_PER_S,
            state_dir=folder,
            console={"port": PORT},
            records={"pictures_mb": 50},  # so that old pictures are dropped too
            simulation=simulation,
        )
        config = imperfect(config)
        with running(config, None):
            start_s = time.monotonic()
            for turn, status in enumerate(watch(config, attended=True)):
                if turn % 4 == 0:
                    page = ("", "fruit", "metrics")[turn % 3]
                    urllib.request.urlopen(f"http://127.0.0.1:{PORT}/{page}").read()
                if (minute := (time.monotonic() - start_s) / 60) >= len(rows) * minutes / _SAMPLES:
                    each = [round(pss_mb(pid)) for pid in descendants(os.getpid())]
                    rows.append(
                        (f"{minute:.1f}", status["fed"], sum(each), " ".join(map(str, each)))
                    )
                if len(rows) > _SAMPLES:
                    break
    print(table(("minute", "fruit", "PSS, MB", "by process"), rows))
    print(status["simulation"], status["rechecks_by_cause"], f"p99 {status['latency_p99_ms']} ms")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30, sys.argv[2:] == ["rollers"])
