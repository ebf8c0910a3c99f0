"""Work spread over the processor's cores."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

CORES = os.process_cpu_count() or 1


def keep_freed_memory() -> None:
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise it hands
    # each picture's memory back to the kernel, and page faults take a third of the time.
    np.empty(30_000_000, np.uint8)


def release_freed_memory() -> None:
    """For after a start-up, which needs far more than the work that follows."""
    ctypes.CDLL(None).malloc_trim(0)


def in_parallel[T, U](work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` on every core, in order, a few items ahead. Decoders and kernels release the GIL."""
    keep_freed_memory()
    with ThreadPoolExecutor(CORES) as pool:
        yield from pool.map(work, items, buffersize=4 * CORES)
