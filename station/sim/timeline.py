"""Things to do when a rising quantity, time or belt travel, reaches a value."""

import heapq
import itertools
import math
from collections.abc import Callable


class Timeline:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()

    @property
    def next(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def at(self, value: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._heap, (value, next(self._order), action))

    def run_to(self, value: float) -> None:
        while self._heap and self._heap[0][0] <= value:
            heapq.heappop(self._heap)[2]()
