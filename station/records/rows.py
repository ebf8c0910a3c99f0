"""A fruit as the database holds it."""

import json
import sqlite3
import zlib
from collections.abc import Sequence

import numpy as np

from station.line.fruit import Record
from station.records.database import FIGURES, NO_LOT
from station.records.totals import UNSTORED, add_to_totals
from station.vision.compiled import Array
from station.vision.features.catalogue import VERSION
from station.vision.view import View

type Timed = tuple[Record, float]

_ROLLING_VIEWS = 3  # a third of a turn apart, they show nearly all that the rest do
_COLUMNS = (
    *("id", "lot_id", "time", "version", "recipe_version", "model_version", "status"),
    *("model_grade", "confidence", "grade", "size_class", "commanded", "confirmed", "outlet"),
    *("doubt", "cut", *FIGURES, "reason", "own_kinds", "lane", "views", "seen_pct"),
    *("colour_band", "weighed", "estimate_g", "carton_id"),
)
_NAMES = ", ".join(_COLUMNS)


def add_fruit(db: sqlite3.Connection, fruit: Sequence[Timed], table: str = "fruit") -> None:
    marks = ", ".join("?" * len(_COLUMNS))
    db.executemany(f"INSERT INTO {table} ({_NAMES}) VALUES ({marks})", (_row(*f) for f in fruit))


def count_fruit(db: sqlite3.Connection, fruit: Sequence[Timed], sign: int = 1) -> None:
    """Put them in their lots' totals alone, which takes no more room however many they are."""
    if fruit:
        db.execute(f"CREATE TEMP TABLE IF NOT EXISTS counted ({_NAMES})")
        add_fruit(db, fruit, "counted")
        add_to_totals(db, UNSTORED, "counted WHERE true", sign=sign)
        db.execute("DELETE FROM counted")


def add_views(db: sqlite3.Connection, fruit: Sequence[Timed]) -> None:
    rows = (
        (
            record.fruit_id,
            sighting.station + slot,
            view.measured_as,
            VERSION,
            _packed(view.features),
        )
        for record, _ in fruit
        for sighting in record.sightings
        for slot, i in enumerate(views_to_keep(sighting.views) if sighting.surface else [0])
        if (view := sighting.views[i]).features is not None
    )
    db.executemany("INSERT INTO views VALUES (?, ?, ?, ?, ?)", rows)


def views_to_keep(views: Sequence[View]) -> list[int]:
    """Which of a rolling fruit's: the most marked, and a few spread evenly from it."""
    count = len(views)
    worst = max(range(count), key=lambda i: views[i].value("defect_pct") or 0)
    return sorted({(worst + n * count // _ROLLING_VIEWS) % count for n in range(_ROLLING_VIEWS)})


def _packed(features: Array) -> bytes:
    """Most of a vector is NaN or nought, so it deflates well, and loses nothing."""
    return zlib.compress(features.astype("<f4").tobytes(), 1)


def unpacked(stored: bytes) -> Array:
    return np.frombuffer(zlib.decompress(stored), "<f4")


def _row(record: Record, at: float) -> tuple[object, ...]:
    verdict, program = record.verdict, record.program
    confirmed = record.commanded is not None and record.outlet == record.commanded
    return (
        *(record.fruit_id, program.lot_id or NO_LOT, at, program.number, program.judge.version),
        *(program.judge.model.version, verdict.status, verdict.model_grade, verdict.confidence),
        *(verdict.grade, verdict.size_class, record.commanded, confirmed, record.outlet),
        *(record.doubt and record.doubt.value, any(s.views[0].cut for s in record.sightings)),
        *(getattr(verdict, name) for name in FIGURES),
        record.reason,
        json.dumps(dict(verdict.own_kinds_pct)) if verdict.own_kinds_pct else None,
        *(record.lane + 1, record.views, verdict.seen_pct),
        *(verdict.colour_band, verdict.weighed, verdict.estimate_g, record.carton_id),
    )
