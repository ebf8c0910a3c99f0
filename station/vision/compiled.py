"""The one way that pixel loops are compiled, and the array types that they use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])

# Sums may be reordered so that they vectorise, but NaN keeps its meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: FunctionT) -> FunctionT:
    """Compile on first use and keep the result on disk.

    numba notices a change only in a kernel's own file, so a kernel calls no kernel of another.
    """
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast("FunctionT", compiler(function))
