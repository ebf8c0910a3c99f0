"""The devices' processes, forked from one that has already loaded the libraries.

They then share that memory, and a camera restarts in a fraction of the time. They inherit its
deafness to signals too.
"""

import multiprocessing
import multiprocessing.forkserver
import signal
from collections.abc import Sequence

CONTEXT = multiprocessing.get_context("forkserver")


def start_loading(modules: Sequence[str]) -> None:
    """Return at once. The first process to be started waits until the loading is done."""
    # Ours comes last, since it freezes all that has been loaded.
    CONTEXT.set_forkserver_preload([*modules, "station.service.preload"])
    multiprocessing.forkserver.ensure_running()


def leave_signals_to_the_service() -> None:
    """Fruit on the belt still need their camera while the service winds down."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
