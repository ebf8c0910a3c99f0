"""Two neighbours that have changed cups between frames, told by the colours of their skin.

A fruit's mean colour changes as it turns, often by more than it differs from its neighbour's. But
a band of skin along the way it rolls shows the same colours in the next frame, shifted along.
"""

from collections.abc import Sequence

import numpy as np

from station.line.surveys import BAND_CELLS, BAND_COLOURS
from station.vision.compiled import Array

_MOST_SHIFT = 4  # cells, which is 60 degrees
# A swap must explain two frames this much better. Both were set on one crop of rendered apples.
_BETTER, _BEYOND_NOISE = 0.75, 4.0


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
    """Each cup whose band now suits the next cup's last one, and the next one's its own.

    The bands are those of a lane's cups in two frames. An empty one is not known.
    """
    known = [i for i, bands in enumerate(zip(before, after, strict=True)) if all(bands)]
    if len(known) < 2:
        return []
    old, new = _cells(before, known)[:, _BEFORE], _cells(after, known)[:, _AFTER]
    own = _unlike(old, new)
    stayed = own[:-1] + own[1:]
    crossed = _unlike(old[:-1], new[1:]) + _unlike(old[1:], new[:-1])
    likelier = np.flatnonzero(crossed < _BETTER * stayed - _BEYOND_NOISE).tolist()
    return [known[k] for k in likelier if known[k + 1] == known[k] + 1]


def _cells(bands: Sequence[bytes], chosen: list[int]) -> Array:
    joined = np.frombuffer(b"".join([bands[i] for i in chosen]), np.float32)
    return joined.reshape(-1, BAND_CELLS, BAND_COLOURS)


def _unlike(old: Array, new: Array) -> Array:
    """The mean difference in colour, at the shift that makes it least."""
    return np.asarray((np.abs(old - new).reshape(len(old), -1) @ _MEANS).min(axis=1))
