"""A lot as the live page shows it: its report, and what else its totals and latest fruit say."""

import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass

from station.config.recipe import OWN_KIND, RECHECK
from station.records.browse import unless_damaged
from station.records.report import Report, bars_in, histogram, lot_report
from station.records.totals import COLOURS, DEFECT_KINDS, LANE

TREND_S = 15 * 60
_RATE_S = 10
_STEPS = 30
_LEAST_STEP_S = 2
_MOST_FRUIT = 27_000  # a quarter of an hour at 30 a second. A faster line's trend is shorter.


@dataclass(frozen=True, slots=True)
class Moment:
    per_minute: float
    rejected_pct: float
    rechecked_pct: float


@dataclass(frozen=True, slots=True)
class Summary:
    report: Report
    colours: dict[str, dict[int, int]]
    """A histogram for each of the figures in COLOURS."""
    defects: dict[str, int]
    """How many fruit have any of each kind, by the name of its figure."""
    lanes: dict[int, Counter[str]]
    """Each lane's fruit, by outlet."""
    trend: list[Moment]
    trend_s: float
    """How long ago the trend begins."""


def summary(db: sqlite3.Connection, lot_id: int, reject: str | None, now: float) -> Summary:
    defects, lanes = dict[str, int](), defaultdict[int, Counter[str]](Counter)
    bars = bars_in(db, lot_id, [*COLOURS, *DEFECT_KINDS, OWN_KIND, LANE])
    for figure, counts in bars.items():
        if figure in DEFECT_KINDS or figure.startswith(OWN_KIND):
            defects[figure] = counts[True]
        for lane, count in counts.items() if figure.startswith(LANE) else ():
            lanes[lane][figure.removeprefix(LANE)] = count
    return Summary(
        lot_report(db, lot_id),
        {figure: histogram(bars[figure], width) for figure, width in COLOURS.items()},
        defects,
        dict(sorted(lanes.items())),
        *_trend(db, lot_id, reject, now),
    )


def rate_per_s(db: sqlite3.Connection, now: float) -> float:
    """Of all lots, over the last few seconds."""
    query = """SELECT count(*), min(time)
        FROM (SELECT time FROM fruit ORDER BY seq DESC LIMIT 3000) WHERE time BETWEEN ? AND ?"""
    count, since = next(iter(unless_damaged(db, query, now - _RATE_S, now)), (0, 0))
    return float((count - 1) / max(now - since, 0.1)) if count > 1 else 0


def _trend(
    db: sqlite3.Connection, lot_id: int, reject: str | None, now: float
) -> tuple[list[Moment], float]:
    latest = f"""(SELECT time, grade, outlet FROM fruit WHERE lot_id = :lot
        ORDER BY seq DESC LIMIT {_MOST_FRUIT})"""
    first = f"""SELECT time FROM fruit WHERE seq = (SELECT min(seq) FROM
        (SELECT seq FROM fruit WHERE lot_id = ? ORDER BY seq DESC LIMIT {_MOST_FRUIT}))"""
    (began,) = db.execute(first, (lot_id,)).fetchone() or (now,)
    step_s = max(min(now - began, TREND_S) // _STEPS, _LEAST_STEP_S)
    # Only whole steps are shown, each on a fixed grid, so that the past does not flicker.
    end = int(now // step_s)
    start = int(max(began, now - TREND_S) // step_s) + 1
    query = f"""SELECT CAST(time / :step AS INTEGER), count(*),
        total(grade = :reject AND outlet != :recheck), total(outlet = :recheck)
        FROM {latest} WHERE time >= :since GROUP BY 1"""
    values = {"lot": lot_id, "step": step_s, "reject": reject, "recheck": RECHECK}
    moments = {
        step: Moment(60 * count / step_s, 100 * rejected / count, 100 * rechecked / count)
        for step, count, rejected, rechecked in db.execute(
            query, values | {"since": start * step_s}
        )
    }
    trend = [moments.get(step, Moment(0, 0, 0)) for step in range(start, end)]
    return trend if moments else [], len(trend) * step_s
