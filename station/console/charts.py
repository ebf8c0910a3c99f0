"""Charts as percentages of their box, so that they fit any screen and their text stays legible."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from station.vision.compiled import Array

_BARS, _TICKS = 40, 6
_LETTER_PCT = 3.3  # of the width of the narrowest chart
_MOST_LETTERS = 22


@dataclass(frozen=True, slots=True)
class Limit:
    left: float
    label: str
    """It is empty where neither row has room."""
    row: int
    anchor: str
    """Which part of the label is at the line: its start, middle or end."""


@dataclass(frozen=True, slots=True)
class Histogram:
    bars: list[tuple[float, float, float]]
    """Each one's left, width and height."""
    ticks: list[tuple[float, str]]
    limits: list[Limit]


def of_counts(
    counts: Mapping[float, int] | Mapping[int, int],
    width: float,
    limits: Iterable[tuple[str, float]] = (),
    span: tuple[float, float] | None = None,
    rooted: bool = False,
) -> Histogram | None:
    """`counts` are by where each bar starts. `rooted` heights show a thin tail beside a peak."""
    if not any(counts.values()):
        return None
    low, high = span or (min(counts) - width, max(counts) + 2 * width)
    low, tallest = max(low, 0), max(counts.values())

    def place(value: float) -> float:
        return round(100 * (value - low) / (high - low), 2)

    bars = [
        (place(start), 0.88 * place(low + width), round(100 * (n / tallest) ** (1 - rooted / 2), 1))
        for start, n in counts.items()
        if n
    ]
    step, names = round_step((high - low) / _TICKS), dict[float, list[str]]()
    ticks = (k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1))
    for name, value in limits:
        if low <= value < high:
            names.setdefault(place(value), []).append(name)
    return Histogram(bars, [(place(tick), f"{tick:.6g}") for tick in ticks], _labelled(names))


def _labelled(names: Mapping[float, Sequence[str]]) -> list[Limit]:
    """Each label goes in the lower of two rows in which it clears the one before."""
    limits, taken = [], [-math.inf, -math.inf]
    for left in sorted(names):
        label = ", ".join(names[left])
        label = label if len(label) <= _MOST_LETTERS else f"{label[: _MOST_LETTERS - 1]}…"
        width = _LETTER_PCT * (len(label) + 1)
        anchor = "start" if left < width / 2 else "end" if left > 100 - width / 2 else "middle"
        start = left - width * {"start": 0, "middle": 0.5, "end": 1}[anchor]
        row = next((row for row, end in enumerate(taken) if end <= start), None)
        if row is not None:
            taken[row] = start + width
        limits.append(Limit(left, "" if row is None else label, row or 0, anchor))
    return limits


def of_values(values: Array, limits: Sequence[tuple[str, float]]) -> Histogram | None:
    """It takes in every limit but a nought. The few furthest values go in the last bar."""
    if not len(values := values[~np.isnan(values)]):
        return None
    ends = [*np.quantile(values, (0, 0.99)).tolist(), *(value for _, value in limits if value)]
    width = round_step(max(max(ends) - min(ends), 0.2) / _BARS)
    low, high = (min(ends) // width - 1) * width, (max(ends) // width + 3) * width
    starts, counts = np.unique(np.minimum(values, high - width / 2) // width, return_counts=True)
    bars = dict(zip((starts * width).tolist(), counts.tolist(), strict=True))
    return of_counts(bars, width, limits, (low, high), rooted=True)


def round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def curve(values: Sequence[float | None], top: float) -> str:
    """A path in a box of 100 by 100. It breaks at each None, and a lone value is a dot."""
    last, steps = max(len(values) - 1, 1), []
    for i, value in enumerate(values):
        if value is not None:
            move = "L" if i and values[i - 1] is not None else "M"
            steps.append(f"{move}{100 * i / last:.1f},{100 - 100 * value / top:.1f}h0")
    return "".join(steps)
