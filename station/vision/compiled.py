"""The one way that pixel loops are compiled, and the array types that they use.

Between frames, other work pushes this code out of the processor's caches. Each call to a NumPy
ufunc then costs tens of microseconds, whatever its size. So the frame path keeps its arithmetic
in a few kernels, and its values in NamedTuples, which kernels can take and return.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from station.vision.editions import clear_out, edition

type Array = NDArray[Any]
type Bytes = NDArray[np.uint8]
type Floats = NDArray[np.float32]


# Sums may be reordered so that they vectorise, but NaN keeps its meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# Inlining lets numba drop the counting of references to each row that a loop passes on. It also
# makes a kernel round alike whether it was just compiled or was loaded from disk.
_OPTIONS = {"forceinline": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel[FunctionT: Callable[..., object]](function: FunctionT) -> FunctionT:
    """Compile on first use and keep the result on disk."""
    # numba notices a change only in a kernel's own file, and not in those of the kernels that it
    # calls. It names its files after the function, so a change in those starts it afresh.
    function.__qualname__ += f"_{edition(function.__module__)}"
    compiled = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    clear_out(compiled.stats.cache_path, function.__module__.rpartition(".")[0])
    return cast("FunctionT", compiled)


def is_on_disk(compiled: Any) -> bool:
    return any(Path(compiled.stats.cache_path).glob(f"*.{compiled.__qualname__}-*.nbi"))


def inlined[FunctionT: Callable[..., object]](function: FunctionT) -> FunctionT:
    """A part of some kernels. It compiles sooner than one, having no way in from Python."""
    return cast("FunctionT", register_jitable(**_OPTIONS)(function))


def _prefetch(_: object, array: Any, index: Any) -> tuple[Any, Callable[..., None]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        to_read, soon, as_data = map(ir.IntType(32), (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[soon.type] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [address, to_read, soon, as_data])

    return numba.void(array, index), emit


prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
"""In a kernel, start fetching the element at a flat index. One out of bounds does no harm.

A new frame is in no cache, and the processor cannot guess which parts of it will be read.
"""
