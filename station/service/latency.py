"""Time from a fruit's last frame to its command, in fixed memory."""

import numpy as np

_STEP_S = 1e-4
_STEPS = 10_000


class Latency:
    def __init__(self) -> None:
        self._counts = np.zeros(_STEPS, np.int64)

    def add(self, seconds: float) -> None:
        self._counts[min(max(int(seconds / _STEP_S), 0), _STEPS - 1)] += 1

    def percentile_ms(self, percent: float) -> float | None:
        """Rounded up to a tenth of a millisecond. A second or more reads as 1000."""
        running = self._counts.cumsum()
        if not running[-1]:
            return None
        return round(
            (int(running.searchsorted(running[-1] * percent / 100)) + 1) * _STEP_S * 1000, 1
        )
