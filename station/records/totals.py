"""The totals of fruit that have no row of their own. A lot's report adds them to those that do."""

import sqlite3
from collections.abc import Sequence

THINNED, UNSTORED = "thinned", "unstored"
UNACCOUNTED = "unaccounted"
# Each histogram's title, the width of a bar, and where its last bar begins.
HISTOGRAMS = {
    "diameter_mm": ("Diameter, mm", 2, 400),
    "weight_g": ("Weight, g", 20, 5000),
    "defect_pct": ("Defects, % of skin", 1, 20),
}


def lines_of(fruit: str, sign: int = 1) -> str:
    """A query shaped like the table `totals`, less its cause. `fruit` is `TABLE WHERE ...`."""
    return f"""SELECT lot_id, coalesce(outlet, '{UNACCOUNTED}') AS outlet,
        coalesce(grade, 'ungraded') AS grade, coalesce(size_class, '') AS size_class,
        coalesce(doubt, '') AS doubt, {sign} * count(*) AS count,
        {sign} * sum(weight_g) AS weight_g, min(diameter_mm) AS least_mm,
        {sign} * sum(weighed) AS weighed
        FROM {fruit} GROUP BY 1, 2, 3, 4, 5"""


def bars_of(fruit: str, figure: str, sign: int = 1) -> str:
    """A query shaped like the table `bars`."""
    _, width, last = HISTOGRAMS[figure]
    return f"""SELECT lot_id, '{figure}' AS figure,
        min(CAST({figure} / {width} AS INTEGER) * {width}, {last}) AS start,
        {sign} * count(*) AS count FROM {fruit} AND {figure} IS NOT NULL GROUP BY 1, 3"""


def add_to_totals(
    db: sqlite3.Connection, cause: str, fruit: str, values: Sequence[object] = (), sign: int = 1
) -> None:
    """With a `sign` of -1, take them out again."""
    lines = f"""INSERT INTO totals SELECT *, '{cause}' FROM ({lines_of(fruit, sign)}) WHERE true
        ON CONFLICT DO UPDATE SET count = count + excluded.count,
        weighed = weighed + excluded.weighed,
        weight_g = coalesce(weight_g + excluded.weight_g, weight_g, excluded.weight_g),
        least_mm = coalesce(min(least_mm, excluded.least_mm), least_mm, excluded.least_mm)"""
    db.execute(lines, values)
    for figure in HISTOGRAMS:
        bars = f"""INSERT INTO bars {bars_of(fruit, figure, sign)}
            ON CONFLICT DO UPDATE SET count = count + excluded.count"""
        db.execute(bars, values)
    if sign < 0:
        db.execute("DELETE FROM totals WHERE count = 0")
        db.execute("DELETE FROM bars WHERE count = 0")
