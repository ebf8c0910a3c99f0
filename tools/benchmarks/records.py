"""Time the console's pages and reports with five million fruit stored.

python -m tools.benchmarks.records [MILLIONS]
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from station.cli.shared import table
from station.config.line import Console
from station.config.recipe import load_recipe
from station.console.app import make_app
from station.records.database import FIGURES, connect
from station.records.preview import preview
from station.records.versions import Versions
from station.sim.demo import running
from station.sim.layout import simulated_line

LOT = 100_000
_FILL = f"""
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?),
made AS (SELECT i, CASE i % 7 WHEN 0 THEN 'reject' WHEN 1 THEN 'second' WHEN 2 THEN 'first'
    ELSE 'premium' END AS grade, 60 + i * 37 % 250 / 10.0 AS mm FROM n)
INSERT INTO fruit SELECT i, i, 1 + (i - 1) / {LOT}, i, 1, '', '', 'graded', grade, 0.9, grade,
    iif(mm < 75, 'medium', 'large'), grade, 1, iif(i % 500, grade, 'recheck'),
    iif(i % 500, NULL, 'crowded'), 0, mm, {", ".join(["mm / 20"] * (len(FIGURES) - 1))},
    'defects cover 6.2%; first allows 5%', NULL, 1, 2, NULL FROM made
"""


def slowest_ms(action: Callable[[], object]) -> str:
    times_s = []
    for _ in range(3):
        start_s = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - start_s)
    return f"{1000 * max(times_s):.0f}"


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        state_dir, recipe = Path(folder), load_recipe("apple")
        config = simulated_line(recipe, 5, state_dir=state_dir)
        with contextlib.closing(connect(state_dir, create=True)) as db:
            with db:
                db.execute(_FILL, (count,))
                lots = [(i + 1,) for i in range(count // LOT)]
                db.executemany(
                    "INSERT INTO lots VALUES (?, 'grower', 'variety', 'apple', 1, 2)", lots
                )
            with running(config, None):
                client = make_app(config, Console()).test_client()

                def get(path: str) -> None:
                    if client.get(path).status_code != 200:
                        raise SystemExit(f"{path} failed, and a failure is not a timing.")

                pages = (
                    "/",
                    "/fruit",
                    "/fruit?lot=2&show=grade:reject",
                    "/fruit?show=doubt:late",
                    "/fruit/77",
                )
                rows = [
                    (p, slowest_ms(partial(get, p)))
                    for p in (*pages, "/reports/2", "/reports/2.csv")
                ]
                outlets = Versions(state_dir).about(1).outlets
                rows.append(("preview", slowest_ms(partial(preview, db, 2, recipe, outlets, True))))
    print(table((f"{count:,} fruit, in lots of {LOT:,}", "slowest of 3, ms"), rows))


if __name__ == "__main__":
    main(round(1e6 * float(sys.argv[1] if len(sys.argv) > 1 else 5)))
