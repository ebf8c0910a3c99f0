"""Time the console's pages and reports with five million fruit stored.

python -m tools.benchmarks.records [MILLIONS]
"""

import contextlib
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from station.cli.shared import table
from station.config.line import Console
from station.config.recipe import load_recipe
from station.console.app import make_app, warm_up
from station.console.recipe_form import fields_of
from station.grading.judge import Judge
from station.records.database import FIGURES, connect
from station.records.tally import tally
from station.records.versions import Versions
from station.sim.demo import running
from station.sim.fruit import Fruit
from station.sim.layout import simulated_line
from station.sim.render import Scene, expose, render

LOT, PICTURED, TAUGHT, EVENTS = 100_000, 20_000, 1000, 200_000
PER_S = 30
PREVIEW = "a preview"
PAGES = (
    *("/", "/bar", "/lots", "/lots?q=nobody", "/reports/2", "/reports/2.csv"),
    *("/fruit", "/fruit?lot=2&show=grade:reject", "/fruit?show=doubt:late", "/fruit/77"),
    *("/recipe", "/recipe/versions", "/recipe/versions/1", "/teach", "/teach?order=marked"),
    *("/log", "/log?q=nothing", "/setup", "/setup/new-fruit", "/setup/cameras/1"),
)
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
_JITTER = "abs(random() % 100000) / 1e6"  # or the rows would deflate as no measured ones do


def add_lots(db: sqlite3.Connection, count: int, model: str) -> None:
    """To records of any format. The last lot is open, and has been sorted up to this moment."""
    columns = {name for (name,) in db.execute("SELECT name FROM pragma_table_info('fruit')")}
    figures, lots = [name for name in FIGURES if name in columns], -(-count // LOT)
    db.execute(
        f"""{_NUMBERS.format(count)},
        made AS (SELECT i, CASE i % 7 WHEN 0 THEN 'reject' WHEN 1 THEN 'second' WHEN 2 THEN 'first'
            ELSE 'premium' END AS grade, 60 + i * 37 % 250 / 10.0 AS mm FROM n)
        INSERT INTO fruit (seq, id, lot_id, time, version, recipe_version, model_version, status,
            model_grade, confidence, grade, size_class, commanded, confirmed, outlet, doubt, cut,
            {", ".join(figures)}, reason)
        SELECT i, i, 1 + (i - 1) / {LOT}, ? - ({count} - i) / {PER_S}.0, 1, '', ?, 'graded',
            'premium', 0.6 + i % 40 / 100.0, grade, iif(mm < 75, 'medium', 'large'), grade, 1,
            iif(i % 500, grade, 'recheck'), iif(i % 500, NULL, 'crowded'), 0,
            mm, {", ".join([f"mm / 2 - 30 + {_JITTER}"] * (len(figures) - 1))},
            'defects cover 6.2%; first allows 5%'
        FROM made""",
        (time.time(), model),
    )
    db.execute(
        f"""{_NUMBERS.format(lots)} INSERT INTO lots
        SELECT i, 'grower', 'variety', 'apple', i, iif(i < {lots}, i + 1, NULL) FROM n"""
    )


def fill(db: sqlite3.Connection, count: int, model: str) -> None:
    jpeg = cv2.imencode(".jpg", expose(render(Scene(176, 176, 0.45), Fruit()), "BGR8"))[1].tobytes()
    add_lots(db, count, model)
    db.execute(
        f"""{_NUMBERS.format(2 * PICTURED)} INSERT INTO pictures
        SELECT {count} - (i - 1) / 2, i % 2, 0, 0, 176, 176, '', '', ? FROM n""",
        (jpeg,),
    )
    db.execute(
        f"""{_NUMBERS.format(TAUGHT)} INSERT INTO corrections
        SELECT {count} - 11 * i, 'first', 'operator', 0 FROM n"""
    )
    db.execute(
        f"""{_NUMBERS.format(EVENTS)} INSERT INTO events (time, kind, code, who, text)
        SELECT i, 'action', 'stop', 'operator', 'Stopped the feeder, in lot 1 with apple.' FROM n"""
    )
    while tally(db):  # as the line would have done while it sorted them
        pass


def slowest_s(action: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and in the console's own processor time, which other programs do not add to."""
    times_s = []
    for _ in range(3):
        start_s, used_s = time.perf_counter(), time.process_time()
        action()
        times_s.append((time.perf_counter() - start_s, time.process_time() - used_s))
    clock_s, processor_s = map(max, zip(*times_s, strict=True))
    return clock_s, processor_s


@contextlib.contextmanager
def console_requests(count: int) -> Iterator[dict[str, Callable[[], None]]]:
    """Each page, and a preview of an edited recipe, on a line that has stored this many fruit."""
    with tempfile.TemporaryDirectory() as folder:
        state_dir, recipe = Path(folder), load_recipe("apple")
        config = simulated_line(recipe, 5, state_dir=state_dir, simulation={"count": 1})
        with contextlib.closing(connect(state_dir, create=True)) as db, db:
            fill(db, count, Judge(recipe).model.version)
        with running(config, None):
            warm_up(app := make_app(config, Console(), "token"))
            client = app.test_client()
            client.get("/login?token=token")
            settings = Versions(state_dir).settings(1)
            assert settings
            edit = fields_of(settings)
            edit["max_defect_pct-1"], edit["version"] = "3", "1"
            edit["csrf"] = client.get("/bar").text.split('data-csrf="')[1].split('"')[0]

            def ask(path: str, **options: object) -> None:
                if client.open(path, **options).status_code != 200:  # type: ignore[arg-type]
                    raise SystemExit(f"{path} failed, and a failure is not a timing.")

            preview = partial(ask, "/recipe", method="POST", data=edit)
            yield {path: partial(ask, path) for path in PAGES} | {PREVIEW: preview}


def main(count: int) -> None:
    with console_requests(count) as requests:
        rows = [
            (name, *(f"{1000 * s:.0f}" for s in slowest_s(request)))
            for name, request in requests.items()
        ]
    print(
        table((f"{count:,} fruit, in lots of {LOT:,}", "slowest of 3, ms", "processor, ms"), rows)
    )


if __name__ == "__main__":
    main(round(1e6 * float(sys.argv[1] if len(sys.argv) > 1 else 5)))
