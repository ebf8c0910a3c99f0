"""When each camera must change to a new program's way of measuring."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from station.config.line import LineConfig
from station.line.clocks import Odometer
from station.line.tracker import Tracker
from station.vision.measure import Measurer


@dataclass(frozen=True, slots=True)
class Switch:
    """A camera has seen the last fruit of the old program."""

    station: int
    measurer: Measurer


class Changeover:
    """Fruit on the belt keep their program, so a camera further along it changes later."""

    def __init__(self, config: LineConfig, tracker: Tracker, odometer: Odometer) -> None:
        self._config, self._tracker, self._odometer = config, tracker, odometer
        self._planned: list[deque[tuple[int, Measurer]]] = [deque() for _ in config.stations]

    def plan(self, first_id: int, measurers: Sequence[Measurer]) -> None:
        for planned, measurer in zip(self._planned, measurers, strict=True):
            planned.append((first_id, measurer))

    def due(self) -> list[Switch]:
        switches = []
        for station, planned in enumerate(self._planned):
            while planned and planned[0][0] <= self._next_id_at(station):
                switches.append(Switch(station, planned.popleft()[1]))
        return switches

    def _next_id_at(self, station: int) -> int:
        """The next fruit that this camera will see."""
        if self._config.rollers:  # its camera keeps both measurers, and is told which to use
            return self._tracker.next_id
        passed_mm = self._odometer.position_mm - self._config.stations[station].offset_mm
        for fruit in self._tracker.on_belt.values():
            lost = fruit.middle_mm + self._config.belt.max_fruit_mm < passed_mm
            if station not in fruit.sightings and not lost:
                return fruit.id
        return self._tracker.next_id
