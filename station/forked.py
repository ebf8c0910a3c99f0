"""Work in forked processes, for when it has too much Python in it for threads to share.

Two threads that look at fruit lose a third of their time to the interpreter's lock.
"""

import contextlib
import ctypes
import gc
import math
import mmap
import os
import signal
import weakref
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Concatenate, NoReturn, Protocol

import numpy as np
from numpy.typing import NDArray

from station.parallel import CORES

COPIES = min(CORES, 6)  # one process that hands out work can keep no more busy
_CLOSE_ON_EXEC = 1


@dataclass(frozen=True)
class Shelved:
    """Where an array lies. Its place is reused once the process that put it there drops this."""

    offset: int
    shape: tuple[int, ...]
    dtype: str


class Shelf:
    """Arrays that processes forked after this is made can read, with no copy through a pipe."""

    def __init__(self) -> None:
        # Some builds of Python lack os.memfd_create, and /dev/shm may be small.
        self.fd, self._end = ctypes.CDLL(None).memfd_create(b"station-frames", _CLOSE_ON_EXEC), 0
        self._free: dict[int, list[int]] = defaultdict(list)
        self._maps: dict[int, mmap.mmap] = {}
        weakref.finalize(self, os.close, self.fd)

    def put(self, array: NDArray[Any]) -> Shelved:
        if not (free := self._free[array.nbytes]):
            free.append(self._end)
            self._end += math.ceil(array.nbytes / mmap.PAGESIZE) * mmap.PAGESIZE
            os.ftruncate(self.fd, self._end)
        shelved = Shelved(free.pop(), array.shape, array.dtype.str)
        weakref.finalize(shelved, free.append, shelved.offset)
        self.get(shelved)[:] = array
        return shelved

    def get(self, shelved: Shelved) -> NDArray[Any]:
        if (offset := shelved.offset) not in self._maps:
            size = math.prod(shelved.shape) * np.dtype(shelved.dtype).itemsize
            self._maps[offset] = mmap.mmap(self.fd, size, offset=offset)
        return np.ndarray(shelved.shape, shelved.dtype, self._maps[offset])


class Copy[T](Protocol):
    """An object at work elsewhere. Its methods are called in the order of asking."""

    def call[U, **P](
        self, method: Callable[Concatenate[T, P], U], /, *args: P.args, **named: P.kwargs
    ) -> Future[U]: ...


class Forked[T]:
    """Make it before any thread starts. It ends when it is closed, or when this process dies."""

    def __init__(self, target: T, shelf: Shelf, patience_s: float | None = None) -> None:
        self._pipe, far_end = Pipe()
        self._pid, self._patience_s = os.fork(), patience_s
        if not self._pid:
            _serve(target, far_end, shelf)
        far_end.close()
        self._asking = ThreadPoolExecutor(1, "forked")

    def call[U, **P](
        self, method: Callable[Concatenate[T, P], U], /, *args: P.args, **named: P.kwargs
    ) -> Future[U]:
        return self._asking.submit(self._ask, (method, args, named))

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        self._asking.shutdown(cancel_futures=True)
        self._pipe.close()
        os.waitpid(self._pid, 0)

    def _ask(self, request: object) -> Any:
        try:
            self._pipe.send(request)
            if not self._pipe.poll(self._patience_s):
                os.kill(self._pid, signal.SIGKILL)
            answer, error = self._pipe.recv()
        except EOFError, ConnectionError:
            raise ChildProcessError("A process that measures fruit has frozen or ended.") from None
        if error:
            raise error
        return answer


def _serve(target: object, pipe: Connection, shelf: Shelf) -> NoReturn:
    try:
        gc.freeze()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Whoever waits on the parent's pipes must not find them held open by this.
        first, second = sorted((pipe.fileno(), shelf.fd))
        for low, high in ((2, first), (first, second), (second, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(low + 1, high)
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                method, args, named = pipe.recv()
                try:
                    pipe.send((method(target, *args, **named), None))
                except Exception as error:  # noqa: BLE001 (it is raised where it was asked for)
                    pipe.send((None, error))
    finally:
        os._exit(0)
