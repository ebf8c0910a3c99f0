"""A season of 43 million fruit in small: fewer fruit, and the default budgets shrunk to match.

    python -m tools.benchmarks.season [FRUIT]

The records are those of rendered fruit on the simulated line, with enough stand-in pictures to
fill their budget. It runs on to a season and a quarter, to show that the file has stopped growing.
"""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from station.config.line import Records
from station.line.fruit import Record
from station.records.album import Snapshot
from station.records.budgets import GOOD, add_pictures, thin
from station.records.database import connect
from station.records.folder import DATABASE
from station.records.report import Report, lot_report
from station.records.rows import add_fruit, add_views
from station.records.standing import start_lot
from tools.benchmarks.million import measured_line

SEASON = 43_000_000
_LOTS = 20
_COMMITS_IN_A_LOT = 50
_PICTURE = Snapshot(1, 1, "", "", bytes(12_000))


@dataclass(frozen=True)
class Result:
    budgets_mb: float
    sizes_mb: list[float]
    """After each quarter of a season."""
    rows_kept: int
    vectors_kept: int
    wrong_reports: int
    """Lots whose figures are not those that they would have had with nothing thinned."""


def run(records: Sequence[Record], count: int, folder: Path) -> Result:
    names = "pictures_mb", "features_mb", "fruit_mb"
    shrunk = {name: getattr(Records(), name) * count / SEASON for name in names}
    budgets, at_once = Records(**shrunk), count // _LOTS // _COMMITS_IN_A_LOT
    stream, sizes_mb, whole = enumerate(itertools.cycle(records), 1), [], {}
    with (
        contextlib.closing(connect(folder, create=True)) as db,
        contextlib.closing(connect(folder / "unthinned", create=True)) as unthinned,
    ):
        db.execute("PRAGMA synchronous = OFF")
        for lot in range(1, _LOTS * 5 // 4 + 1):
            for each in (db, unthinned):
                start_lot(each, "grower", "variety", "apple")
            program = replace(records[0].program, lot_id=lot)
            for _ in range(_COMMITS_IN_A_LOT):
                batch = itertools.islice(stream, at_once)
                fruit = [
                    (replace(r, fruit_id=i, program=program), i / 10 + 1.8e9) for i, r in batch
                ]
                add_fruit(unthinned, fruit)
                with db:
                    add_fruit(db, fruit)
                    add_views(db, fruit)
                    add_pictures(
                        db, [(r.fruit_id, 0, GOOD, _PICTURE) for r, _ in fruit[::50]], budgets
                    )
                    thin(db, budgets)
            unthinned.commit()
            whole[lot] = _figures(lot_report(unthinned, lot))
            unthinned.execute("DELETE FROM fruit")
            if lot % (_LOTS // 4) == 0:
                db.execute("PRAGMA wal_checkpoint")
                sizes_mb.append((folder / DATABASE).stat().st_size / 1e6)
        wrong = sum(_figures(lot_report(db, lot)) != figures for lot, figures in whole.items())
        query = "SELECT (SELECT count(*) FROM fruit), count(DISTINCT fruit_id) FROM views"
        rows, vectors = db.execute(query).fetchone()
    return Result(sum(shrunk.values()), sizes_mb, rows, vectors, wrong)


def _figures(report: Report) -> object:
    return report.lines, report.rechecks, report.histograms


if __name__ == "__main__":
    fruit_count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        sample = list(measured_line(Path(scratch), {}).sort(400))
        result = run(sample, fruit_count, Path(scratch))
    scale = SEASON / fruit_count
    print(result)
    print(
        f"Scaled to a season: {result.sizes_mb[3] * scale / 1000:.1f} GB, with the rows of "
        f"{result.rows_kept * scale / 1e6:.0f} million fruit and the vectors of "
        f"{result.vectors_kept * scale / 1e6:.1f} million."
    )
    if result.wrong_reports:
        sys.exit(f"{result.wrong_reports} reports changed.")
