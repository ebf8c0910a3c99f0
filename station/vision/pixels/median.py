"""The 3x3 median filter, as a kernel that others can call."""

import numpy as np

from station.vision.compiled import Bytes, inlined, kernel


@kernel
def median_filtered(planes: Bytes) -> Bytes:
    """Each plane as cv2.medianBlur gives it, except that its top and bottom rows stay as they are.

    With each column of three sorted, the median of nine is the middle one of the highest low,
    the middle middle and the lowest high.
    """
    _, height, width = planes.shape
    filtered, inner = planes.copy(), max(height - 2, 0) * width
    columns = np.zeros((3, inner + 2), np.uint8)
    lows, middles, highs = columns[0], columns[1], columns[2]
    for plane in range(len(planes)):
        flat, out = planes[plane].ravel(), filtered[plane].ravel()[width:]
        here, below = flat[width:], flat[2 * width :]
        for i in range(inner):
            a, b, c = flat[i], here[i], below[i]
            lows[i + 1], middles[i + 1], highs[i + 1] = min(a, b, c), _middle(a, b, c), max(a, b, c)
        for i in range(inner):
            out[i] = _of_columns(lows, middles, highs, i, i + 1, i + 2)
        for first in range(
            1, inner + 1, width
        ):  # a row's ends repeat, and do not wrap to the next row
            last = first + width - 1
            out[first - 1] = _of_columns(lows, middles, highs, first, first, min(first + 1, last))
            out[last - 1] = _of_columns(lows, middles, highs, max(last - 1, first), last, last)
    return filtered


@inlined
def _of_columns(lows: Bytes, middles: Bytes, highs: Bytes, a: int, b: int, c: int) -> np.uint8:
    low, high = max(lows[a], lows[b], lows[c]), min(highs[a], highs[b], highs[c])
    return _middle(low, _middle(middles[a], middles[b], middles[c]), high)


@inlined
def _middle(a: np.uint8, b: np.uint8, c: np.uint8) -> np.uint8:
    return max(min(a, b), min(max(a, b), c))
