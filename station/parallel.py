"""Work spread over the processor's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_freed_memory() -> None:
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise it hands
    # each picture's memory back to the kernel, and page faults take a third of the time.
    np.empty(30_000_000, np.uint8)


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` on every core, in order, a few items ahead. Decoders and kernels release the GIL."""
    keep_freed_memory()
    with ThreadPoolExecutor(CORES) as pool:
        running: deque[Future[U]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 4 * CORES:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
