"""An action that is sent twice is done once, and both senders are told how it went."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any

_REMEMBERED = 500


class Once:
    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def do[T](self, key: Hashable, action: Callable[[], T]) -> T:
        """A repeat waits for the first. One that failed is forgotten, so it can be tried again."""
        mine: Future[T] = Future()
        with self._lock:
            outcome: Future[T] = self._outcomes.setdefault(key, mine)
            if len(self._outcomes) > _REMEMBERED:
                del self._outcomes[next(iter(self._outcomes))]
        if outcome is mine:
            try:
                mine.set_result(action())
            except Exception as error:  # noqa: BLE001 - it is raised again below, for each sender
                with self._lock:
                    self._outcomes.pop(key, None)
                mine.set_exception(error)
        return outcome.result()
