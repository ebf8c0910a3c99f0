"""Each lot's totals: of fruit that have no row of their own, and of rows that have been tallied."""

import sqlite3
from collections.abc import Sequence

from station.config.recipe import OWN_KIND

THINNED, UNSTORED, TALLIED = "thinned", "unstored", "tallied"
UNACCOUNTED = "unaccounted"
# Each histogram's title, the width of a bar, and where its last bar begins.
HISTOGRAMS = {
    "diameter_mm": ("Diameter, mm", 2, 400),
    "weight_g": ("Weight, g", 20, 5000),
    "defect_pct": ("Defects, % of skin", 1, 20),
}
COLOURS = {"blush_pct": 5, "green_pct": 5}
"""The width of a bar."""
DEFECT_KINDS = "decay_pct", "damage_pct", "blemish_pct"
LANE, VERSION = "lane:", "version"


def _bar(figure: str, width: int, last: int) -> tuple[str, str]:
    return f"'{figure}'", f"min(CAST({figure} / {width} AS INTEGER) * {width}, {last})"


# The SQL for the name that each figure's bars are stored under, and for where a fruit's bar starts.
_BARS = {
    **{figure: _bar(figure, width, last) for figure, (_, width, last) in HISTOGRAMS.items()},
    **{figure: _bar(figure, width, 100 - width) for figure, width in COLOURS.items()},
    **{figure: (f"'{figure}'", f"{figure} > 0") for figure in DEFECT_KINDS},
    OWN_KIND: (f"'{OWN_KIND}' || key", "value > 0"),
    LANE: (f"'{LANE}' || coalesce(outlet, '{UNACCOUNTED}')", "lane"),
    VERSION: (f"'{VERSION}'", VERSION),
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
    """A query shaped like the table `bars`, less its cause."""
    name, start = _BARS[figure]
    if figure == OWN_KIND:
        fruit = f"(SELECT * FROM {fruit}), json_each(own_kinds) WHERE true"
    return f"""SELECT lot_id, {name} AS figure, {start} AS start, {sign} * count(*) AS count
        FROM {fruit} AND ({start}) IS NOT NULL GROUP BY 1, 2, 3"""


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
    for figure in _BARS:
        bars = f"""INSERT INTO bars SELECT *, '{cause}' FROM ({bars_of(fruit, figure, sign)})
            WHERE true ON CONFLICT DO UPDATE SET count = count + excluded.count"""
        db.execute(bars, values)
    if sign < 0:
        db.execute("DELETE FROM totals WHERE count = 0")
        db.execute("DELETE FROM bars WHERE count = 0")
