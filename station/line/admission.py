"""Under overload, which fruit the cameras measure.

Cameras that each dropped what they could not reach would drop different fruit, and a fruit needs
every view. So the controller chooses, and tells them all.
"""

import math
from collections import deque

from station.config.camera import CameraConfig
from station.config.line import LineConfig
from station.line.clocks import Window
from station.line.fruit import Sighting

_BACKLOG_SHARE = 0.6  # of the time to spare: the rest is for a frame that takes longer than most
_MEMORY = 0.95
_BUSIEST = 0.95  # of a camera's time: the rest lets it catch up
_MOST_REFUSALS = 1024


def time_to_spare_s(config: LineConfig) -> float:
    """How long a frame may wait and still leave time to command the first motor."""
    if config.transfer:
        return config.transfer.timeout_ms / 1000
    travel_mm = min(o.offset_mm for o in config.outlets.values()) - config.seen_mm
    return 0.75 * travel_mm / config.belt.fastest_mm_s


def stale_look_s(config: LineConfig) -> float:
    """On rollers, a look that has waited this long is dropped, to leave time for laying out."""
    return time_to_spare_s(config) / 2


class Backlog:
    """The controller's reckoning of the frames that one camera has yet to measure."""

    def __init__(self, spare_s: float) -> None:
        self._spare_s, self._frame_s = spare_s, 0.0
        self._triggered_s: deque[float] = deque()

    def add(self, when_s: Window) -> None:
        self._triggered_s.append(when_s[0])

    def answer(self, sighting: Sighting) -> None:
        """Any earlier frame is then lost, and no longer waits."""
        took_s = min(sighting.took_s, self._spare_s / 4)  # one stall says little of the next frame
        self._frame_s = _MEMORY * self._frame_s + (1 - _MEMORY) * took_s
        self._forget(sighting.exposed_s[1])

    def is_full(self, now_s: float) -> bool:
        self._forget(now_s - self._spare_s)
        return len(self._triggered_s) * self._frame_s > _BACKLOG_SHARE * self._spare_s

    def _forget(self, until_s: float) -> None:
        while self._triggered_s and self._triggered_s[0] <= until_s:
            self._triggered_s.popleft()


class Workload:
    """On rollers every frame shows many fruit, so time is shared out by fruit and not by frame.

    A fruit's work is spread over its whole passage. So it is reckoned when the fruit is admitted,
    and not once a backlog has built up, when it would be too late for all those in view.
    """

    def __init__(self, spare_s: float) -> None:
        self._spare_s, self._fruit_s = spare_s, 0.0
        self._answers, self._busy_until_s = 0, -math.inf

    def answer(self, sighting: Sighting) -> None:
        self._answers += 1
        share = max(1 / self._answers, 1 - _MEMORY)
        self._fruit_s += share * (min(sighting.took_s, self._spare_s) - self._fruit_s)

    def admits(self, now_s: float) -> bool:
        if admitted := self._busy_until_s - now_s <= _BACKLOG_SHARE * self._spare_s:
            self._busy_until_s = max(self._busy_until_s, now_s) + self._fruit_s / _BUSIEST
        return admitted


class Triage:
    """A camera's side of it: whether a frame is worth measuring."""

    def __init__(self, spare_s: float, camera: CameraConfig) -> None:
        self._stale_s = spare_s + camera.delay_ms[1] / 1000
        self._refused: deque[Window] = deque(maxlen=_MOST_REFUSALS)

    def refuse(self, when_s: Window) -> None:
        self._refused.append(when_s)

    def wants(self, exposed_s: Window, now_s: float) -> bool:
        while self._refused and self._refused[0][1] < exposed_s[0]:
            self._refused.popleft()
        next_refused_s = self._refused[0][0] if self._refused else math.inf
        # A real camera's frames are timed from when its queue was last empty. Dropping all that
        # may be stale empties it, so that those that follow can be matched to their fruit again.
        return exposed_s[1] < next_refused_s and now_s - exposed_s[0] <= self._stale_s
