"""Two neighbours that have changed cups between frames, told by the colours of their skin.

A fruit's mean colour changes as it turns, often by more than it differs from its neighbour's. But
a band of skin along the way it rolls shows the same colours in the next frame, shifted along.
"""

from collections.abc import Sequence

import numpy as np

from station.line.surveys import BAND_CELLS, BAND_COLOURS
from station.vision.compiled import Array

_MOST_SHIFT = 4  # cells, which is 60 degrees
# A swap must explain two frames this much better. These were set on one crop of rendered apples.
_BETTER, _BETTER_ALONE, _BEYOND_NOISE = 0.75, 0.5, 4.0


def _overlaps() -> tuple[Array, Array, Array]:
    """Each pair of cells that some shift lays together, and the matrix of each shift's mean."""
    before, after = np.indices((BAND_CELLS, BAND_CELLS)).reshape(2, -1)
    near = abs(after - before) <= _MOST_SHIFT
    before, after = before[near], after[near]
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
    laid = np.repeat((after - before)[:, None] == shifts, BAND_COLOURS, axis=0)
    return before, after, (laid / laid.sum(axis=0)).astype(np.float32)


_BEFORE, _AFTER, _MEANS = _overlaps()


def swapped(before: Sequence[bytes], after: Sequence[bytes]) -> list[int]:
    """Each cup whose fruit has changed places with the next cup's.

    The bands are those of a lane's cups in two frames. An empty one is not known, as for a cup
    that has just come into view. Its neighbour's band must then bear a swap out alone.
    """
    both = [i for i, bands in enumerate(zip(before, after, strict=True)) if all(bands)]
    firsts = [i for i in both if before[i] != after[i] and i + 1 < len(after) and after[i + 1]]
    if not firsts:
        return []
    pairs = [(i, i) for i in both] + [(i, i + 1) for i in firsts]
    pairs += [(i + 1, i) for i in firsts if before[i + 1]]
    old, new = _cells([before[i] for i, _ in pairs]), _cells([after[j] for _, j in pairs])
    unlike = dict(zip(pairs, _unlike(old[:, _BEFORE], new[:, _AFTER]).tolist(), strict=True))

    def is_swap(i: int) -> bool:
        stayed, crossed = unlike[i, i], unlike[i, i + 1]
        if not before[i + 1]:
            return bool(crossed < _BETTER_ALONE * stayed - _BEYOND_NOISE)
        stayed, crossed = stayed + unlike[i + 1, i + 1], crossed + unlike[i + 1, i]
        return bool(crossed < _BETTER * stayed - _BEYOND_NOISE)

    return list(filter(is_swap, firsts))


def _cells(bands: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(bands), np.float32).reshape(-1, BAND_CELLS, BAND_COLOURS)


def _unlike(old: Array, new: Array) -> Array:
    """The mean difference in colour, at the shift that makes it least."""
    return np.asarray((np.abs(old - new).reshape(len(old), -1) @ _MEANS).min(axis=1))
