"""The weigh bridge under a chain of cups, no two of which weigh the same."""

import random
from collections import defaultdict

from station.config.packing import Weigher

_CUP_G = 235, 265
_NOISE_G = 0.3
_DIRT_G = 10, 30


class Bridge:
    def __init__(self, weigher: Weigher, lanes: int, seed: int) -> None:
        self._random = random.Random(f"weigher {seed}")
        self.zero_g = 0.0
        self.dirt_g: dict[tuple[int, int], float] = defaultdict(float)
        """By lane and cup."""
        self.tares_g = [
            [self._random.uniform(*_CUP_G) for _ in range(weigher.cups)] for _ in range(lanes)
        ]

    def soil(self, lane: int, cup: int) -> None:
        self.dirt_g[lane, cup] += self._random.uniform(*_DIRT_G)

    def reading_g(self, lane: int, cup: int, load_g: float) -> float:
        empty_g = self.zero_g + self.tares_g[lane][cup] + self.dirt_g[lane, cup]
        return self._random.gauss(empty_g + load_g, _NOISE_G)
