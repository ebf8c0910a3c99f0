"""Fruit followed through a roller line's frames.

A camera that is triggered once a cup shows every fruit at the same places in every frame. So a
fruit is known by its cup, and the cup by where the belt was when the frame was exposed.
"""

import bisect
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from station.config.line import LineConfig
from station.config.rollers import Rollers
from station.grading.verdict import Doubt
from station.line.admission import Workload, time_to_spare_s
from station.line.alarms import Alarms, Kind, lane_name
from station.line.chain import Chain, Row
from station.line.clocks import BoardClock, Odometer
from station.line.follower import Follower
from station.line.fruit import Fruit, Sighting
from station.line.matching import Matcher, Placer
from station.line.messages import Eye, Outcome, Result
from station.line.seat import Seat
from station.line.seating import Seating, Sitter
from station.line.surveys import LayOut, LookAt, Order, Subject, Survey
from station.line.tracker import Tracker, tag_of

MOST_VIEWS = 20
_LANE_REACH = 0.75  # of the pitch: a fruit further from every lane is on another machine
_STARVED_ROWS = 50


class RollerFollower(Follower):
    def __init__(
        self,
        config: LineConfig,
        rollers: Rollers,
        tracker: Tracker,
        odometer: Odometer,
        alarms: Alarms,
        order: Callable[[Order], None],
    ) -> None:
        self._lanes = [
            Seating(lane, config, rollers, tracker, self._admit) for lane in range(config.lanes)
        ]
        self._rollers, self._tracker, self._odometer = rollers, tracker, odometer
        self._alarms, self._order = alarms, order
        station, spare_s = config.stations[0], time_to_spare_s(config)
        self._offset_mm, self._free = station.offset_mm, station.camera.trigger == "free"
        self._trigger_output = station.trigger_output
        self._matcher = Matcher[float, Survey](least_gap_s=0)  # a stray pulse triggers a frame too
        self._placer = Placer[Survey](odometer, config.placing_mm)
        self._workload, self._now_s = Workload(spare_s), 0.0
        self._least_step_mm = rollers.view_mm / MOST_VIEWS
        # Past this, a row waits no longer for its last frame.
        self._given_up_mm = config.seen_mm + config.belt.fastest_mm_s * spare_s / 2
        self._between_lanes_mm = [(a + b) / 2 for a, b in pairwise(rollers.lanes_mm)]
        self._starved_rows = [0] * config.lanes
        self.restart(eye_blocked=False)

    @property
    def off_centre_mm(self) -> list[tuple[float, float]]:
        return [lane.off_centre_mm for lane in self._lanes]

    @property
    def fault(self) -> Kind | None:
        return Kind.CUPS_LOST if self._chain.is_lost(self._odometer.position_mm) else None

    def restart(self, eye_blocked: bool) -> None:
        self._chain = Chain(self._rollers.pitch_mm, self._odometer.position_mm)
        self._placer.clear()
        self._taken_mm = self._odometer.position_mm - self._least_step_mm

    def edge(self, eye: Eye) -> None:
        self._chain.edge(eye.blocked, self._odometer.position_mm)

    def takes(self, outcome: Outcome, clock: BoardClock) -> bool:
        if outcome.output != self._trigger_output:
            return False
        if outcome.result == Result.FIRED:
            odometer = self._odometer
            self._matcher.triggered(clock.to_host(odometer.time_s), odometer.position_mm)
        return True

    def offer(self, frame: Sighting | Survey) -> None:
        if isinstance(frame, Survey):
            self._now_s = max(self._now_s, frame.exposed_s[1])
            (self._placer if self._free else self._matcher).offer(frame)
            return
        self._workload.answer(frame)
        fruit = self._tracker.on_belt.get(tag_of(frame.frame_id))
        if fruit and fruit.id == frame.frame_id:
            self._tracker.see(fruit, frame)

    def advance(self, clock: BoardClock) -> None:
        reported_to_s, _ = clock.to_host(self._odometer.time_s)
        placed = self._placer.placed(clock) if self._free else self._matcher.matches(reported_to_s)
        for position_mm, survey in placed:
            self._take_in(survey, position_mm)
        self._release_to(self._odometer.position_mm - self._given_up_mm)

    def _take_in(self, survey: Survey, position_mm: float) -> None:
        if position_mm < self._taken_mm + self._least_step_mm:
            # It is a repeat, or was overtaken, or the fruit have hardly turned since the last.
            self._order(LookAt(survey.frame_id, ()))
            return
        self._taken_mm = position_mm
        centre_mm, reach_mm = position_mm - self._offset_mm, self._rollers.view_mm / 2
        self._release_to(centre_mm - reach_mm)
        rows = [row for row in self._chain.rows if row.middle_mm <= centre_mm + reach_mm]
        for row in rows:
            row.seats = row.seats or [Seat() for _ in self._lanes]
            row.seen_to_mm = centre_mm - row.middle_mm
        lanes = deque(zip(self._lanes, self._sitters(survey, rows), strict=True))
        lanes.rotate(rows[-1].number if rows else 0)  # or an overload would always starve the last
        subjects = (
            Subject(sitter.number, fruit.id, fruit.program.judge.measured_as)
            for lane, sitters in lanes
            for fruit, sitter in lane.take_in(rows, sitters)
        )
        self._order(LookAt(survey.frame_id, tuple(subjects)))
        step_mm = self._least_step_mm if self._free else self._rollers.pitch_mm
        self._release_to(centre_mm + step_mm - reach_mm)

    def _sitters(self, survey: Survey, rows: list[Row]) -> list[list[list[Sitter]]]:
        """By lane and then by row."""
        pitch_mm, lanes_mm = self._rollers.pitch_mm, self._rollers.lanes_mm
        sitters: list[list[list[Sitter]]] = [[[] for _ in rows] for _ in lanes_mm]
        for number, place in enumerate(survey.places if rows else ()):
            i = round((rows[0].seen_to_mm - place.along_mm) / pitch_mm)
            lane = bisect.bisect_left(self._between_lanes_mm, place.across_mm)
            aside_mm = place.across_mm - lanes_mm[lane]
            if 0 <= i < len(rows) and abs(aside_mm) < _LANE_REACH * pitch_mm:
                ahead_mm = place.along_mm - rows[i].seen_to_mm
                sitters[lane][i].append(Sitter(number, place, ahead_mm, aside_mm))
        return sitters

    def _admit(self, fruit: Fruit) -> None:
        if not self._workload.admits(self._now_s):
            self._tracker.doubt(fruit, Doubt.OVERLOAD)
            self.overloaded_s = self._now_s

    def _release_to(self, middle_mm: float) -> None:
        """The rows ahead of this coordinate will be in no more frames."""
        rows = self._chain.rows
        while rows and rows[0].middle_mm < middle_mm:
            row = rows.popleft()
            for lane in self._lanes if row.seats else ():
                if fruit := lane.leave(row, rows[0] if rows else None):
                    self._order(LayOut(fruit.id))
            if self._tracker.scales and row.seen_to_mm >= 0:
                for number, seat in enumerate(row.seats):
                    if not seat.fruit and seat.width_mm is None:
                        self._tracker.scales.seen_empty(number, row.middle_mm)
            if any(seat.fruit for seat in row.seats):
                self._watch_lanes(row)

    def _watch_lanes(self, row: Row) -> None:
        for lane, seat in enumerate(row.seats):
            starved = self._starved_rows[lane] = 0 if seat.fruit else self._starved_rows[lane] + 1
            self._alarms.show(Kind.LANE_EMPTY, starved >= _STARVED_ROWS, lane_name(lane))
