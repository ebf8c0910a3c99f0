"""Fruit followed along a belt, from the photo-eye past each camera to any transfer push."""

import math
from collections.abc import Callable

from station.config.line import LineConfig
from station.grading.verdict import Doubt
from station.line.admission import Backlog, time_to_spare_s
from station.line.clocks import BoardClock, Odometer, Window
from station.line.follower import Follower, Triggered
from station.line.free_run import FreeRun
from station.line.fruit import Fruit, Sighting
from station.line.geometry import least_gap_s
from station.line.matching import Matcher
from station.line.messages import NO_FRUIT, Command, Eye, Fire, Outcome, Result
from station.line.surveys import Survey
from station.line.tracker import Tracker


class BeltFollower(Follower):
    def __init__(
        self,
        config: LineConfig,
        tracker: Tracker,
        odometer: Odometer,
        send: Callable[[Command], None],
        tell: Callable[[Triggered], None],
    ) -> None:
        self._config, self._tracker, self._odometer = config, tracker, odometer
        self._send, self._tell = send, tell
        stations = config.stations
        self._matchers = [Matcher[Fruit, Sighting](least_gap_s(config)) for _ in stations]
        self._backlogs = [Backlog(time_to_spare_s(config)) for _ in stations]
        free = [i for i, station in enumerate(stations) if station.camera.trigger == "free"]
        self._free_runs = {i: FreeRun(i, config, tracker, odometer) for i in free}
        self._admitting = next((i for i in range(len(stations)) if i not in free), None)
        self._stations = {station.trigger_output: i for i, station in enumerate(stations)}
        self._cleared, self._purging = True, False
        """Whether nothing unknown waits for the transfer push, and if it is being pushed off."""

    def restart(self, eye_blocked: bool) -> None:
        self._cleared, self._purging = self._config.transfer is None, False
        for free_run in self._free_runs.values():
            free_run.restart()
        if eye_blocked:
            clear_mm = self._odometer.position_mm + self._config.belt.max_fruit_mm
            self._tracker.obstruct(-math.inf, clear_mm)

    def edge(self, eye: Eye) -> None:
        position_mm = self._odometer.position_mm
        if eye.blocked:
            fruit = self._tracker.enter(eye.tag, position_mm)
            if not self._cleared:
                self._tracker.doubt(fruit, Doubt.CROWDED)
        elif known := self._tracker.on_belt.get(eye.tag):
            self._tracker.complete(known, position_mm)
        else:
            self._tracker.obstruct(position_mm, position_mm)

    def takes(self, outcome: Outcome, clock: BoardClock) -> bool:
        fired, transfer = outcome.result == Result.FIRED, self._config.transfer
        if (station := self._stations.get(outcome.output)) is not None:
            if fired:
                fruit = self._tracker.on_belt.get(outcome.tag)
                self._on_trigger(station, fruit, clock.to_host(self._odometer.time_s))
        elif not transfer or outcome.output != transfer.output:
            return False
        elif not fired:
            self._cleared = self._purging = False
            self._tracker.not_pushed(outcome.tag)
        else:
            self._tracker.pushed(outcome.tag, self._odometer.position_mm)
            self._cleared |= outcome.tag == NO_FRUIT
        return True

    def offer(self, frame: Sighting | Survey) -> None:
        assert isinstance(frame, Sighting)
        if frame.traffic is None:
            self._backlogs[frame.station].answer(frame)
            self._matchers[frame.station].offer(frame)
        else:
            self._free_runs[frame.station].offer(frame)

    def advance(self, clock: BoardClock) -> None:
        reported_to_s, _ = clock.to_host(self._odometer.time_s)
        for matcher in self._matchers:
            for fruit, sighting in matcher.matches(reported_to_s):
                self._tracker.see(fruit, sighting)
        for free_run in self._free_runs.values():
            free_run.advance(clock)

    def before_feeding(self) -> None:
        """Push off whatever was left at or on its way to the last station."""
        config = self._config
        if config.transfer and not (self._cleared or self._purging):
            travel_mm = config.stations[-1].offset_mm + config.belt.max_fruit_mm
            position = self._odometer.to_counts(self._odometer.position_mm + travel_mm)
            self._send(Fire(config.transfer.output, NO_FRUIT, position))
            self._purging = True

    def _on_trigger(self, station: int, fruit: Fruit | None, when_s: Window) -> None:
        full = [backlog.is_full(when_s[1]) for backlog in self._backlogs]
        if fruit and station == self._admitting and any(full):
            self._tracker.doubt(fruit, Doubt.OVERLOAD)
            self.overloaded_s = when_s[1]
        if wanted := not (fruit and fruit.doubt == Doubt.OVERLOAD):
            self._backlogs[station].add(when_s)
        self._matchers[station].triggered(when_s, fruit)
        self._tell(Triggered(station, when_s, wanted))
