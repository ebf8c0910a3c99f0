"""Counts of the values on the skin, and what is read from them."""

import numpy as np

from station.vision.compiled import Array, Bytes, inlined, kernel


@inlined
def count_of(counts: Array) -> int:
    total = 0
    for level in range(len(counts)):
        total += counts[level]
    return total


@kernel
def percentiles(counts: Array, shares: Array) -> Array:
    """For each row of `counts`, the level below which each of the ascending `shares` lies.

    Levels are interpolated within their bins.
    """
    levels = np.zeros((len(counts), len(shares)))
    for k, row in enumerate(counts):
        total, level, below = count_of(row), 0, 0
        for i in range(len(shares) if total else 0):
            wanted = shares[i] * total
            while level < len(row) - 1 and (below + row[level] < wanted or not row[level]):
                below += row[level]
                level += 1
            levels[k, i] = level - 0.5 + (wanted - below) / row[level]
    return levels


@inlined
def sampled_counts(values: Array, mask: Bytes, low: float, high: float, step: int) -> Array:
    """256 bins from `low` to `high`, of every `step`-th pixel of every `step`-th row."""
    counts = np.zeros(256, np.int32)
    scale, start = np.float32(256 / (high - low)), np.float32(low)
    for y in range(step // 2, mask.shape[0], step):
        for x in range(step // 2, mask.shape[1], step):
            if mask[y, x]:
                counts[min(max(int((np.float32(values[y, x]) - start) * scale), 0), 255)] += 1
    return counts


@kernel
def otsu(counts: Array) -> tuple[int, float]:
    """The split with the most variance between classes: its lower one's last level, and the
    upper one's share."""
    total = moment = 0.0
    for level in range(len(counts)):
        total += counts[level]
        moment += level * counts[level]
    best, most, above, below, below_moment = 0, 0.0, 0.0, 0.0, 0.0
    for level in range(len(counts) - 1):
        below += counts[level]
        below_moment += level * counts[level]
        if 0 < below < total:
            between = (moment * below - below_moment * total) ** 2 / (below * (total - below))
            if between > most:
                best, most, above = level, between, 1 - below / total
    return best, above
