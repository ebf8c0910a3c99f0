"""Charts as percentages of their box, so that they fit any screen and their text stays legible."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from station.vision.compiled import Array

_BARS, _TICKS = 40, 6
_LABEL_PCT = 22  # of the width: the room that a limit's label needs


@dataclass(frozen=True, slots=True)
class Histogram:
    bars: list[tuple[float, float, float]]
    """Each one's left, width and height."""
    ticks: list[tuple[float, str]]
    limits: list[tuple[float, str]]
    """A label is empty where it would run into the one before."""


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
    step, marks, labelled = round_step((high - low) / _TICKS), [], -math.inf
    ticks = (k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1))
    for name, value in sorted(limits, key=lambda limit: limit[1]):
        if low <= value < high:
            roomy = place(value) - labelled >= _LABEL_PCT
            labelled = place(value) if roomy else labelled
            marks.append((place(value), name * roomy))
    return Histogram(bars, [(place(tick), f"{tick:.6g}") for tick in ticks], marks)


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


def curve(values: Sequence[float], top: float) -> str:
    """The points of a polyline in a box of 100 by 100."""
    last = max(len(values) - 1, 1)
    return " ".join(f"{100 * i / last:.1f},{100 - 100 * v / top:.1f}" for i, v in enumerate(values))
