"""Each fruit from the photo-eye to its outlet: gather its views, grade it, schedule its paddle."""

import math
from collections.abc import Callable

import numpy as np

from station.config.line import LineConfig
from station.config.recipe import RECHECK
from station.grading.verdict import Doubt
from station.line.clocks import Odometer
from station.line.fruit import Counts, Fruit, Record, Sighting
from station.line.geometry import end_mm, plan_stroke
from station.line.messages import TAGS, Cancel, Command, Fire, Release, Result
from station.line.packhouse import Packhouse
from station.line.routing import Program

_WITH_STEM = 1.6  # the most that a stem or leaf lengthens a fruit
_DOUBTS = {Result.MISSED: Doubt.LATE, Result.REFUSED: Doubt.BOARD_REFUSED}


class Tracker:
    def __init__(
        self,
        config: LineConfig,
        program: Program,
        odometer: Odometer,
        send: Callable[[Command], None],
        finished: Callable[[Record], None],
        first_id: int,
        packhouse: Packhouse,
    ) -> None:
        self.program, self._packer, self.scales = program, packhouse.packer, packhouse.scales
        self.counts = Counts()
        self.lane_counts = [Counts() for _ in range(config.lanes)]
        self.next_id = first_id
        self.on_belt: dict[int, Fruit] = {}
        """By tag, in the order in which they were fed."""
        self.known_mm = math.inf
        """No object with a smaller coordinate can still turn up. The photo-eye misses none."""
        self.graded_s: list[float] = []
        """For each command not yet written, when the frame that completed its fruit arrived."""
        self._config, self._odometer, self._send, self._finished = config, odometer, send, finished
        self._end_mm = end_mm(config)
        self._waiting: list[Fruit] = []
        self._unweighed: list[Fruit] = []
        self._ahead: Fruit | None = None
        self._occupied_to_mm = -math.inf

    @property
    def oldest(self) -> Fruit | None:
        return next(iter(self.on_belt.values()), None)

    def enter(self, tag: int, front_mm: float) -> Fruit:
        fruit = self._count_in(Fruit(self.next_id, tag, self.program, front_mm))
        if not self._config.transfer:
            self._close_up(front_mm)
        elif len(at_station := [f for f in self.on_belt.values() if f.origin_mm is None]) > 1:
            for crowded in at_station:  # one push may take them all
                self.doubt(crowded, Doubt.CROWDED)
        return fruit

    def seat(self, lane: int, cup: int, middle_mm: float) -> Fruit:
        """A fruit has come into view in a cup. The config has made sure that a stroke has room."""
        fruit = Fruit(self.next_id, tag_of(self.next_id), self.program, middle_mm)
        fruit.lane, fruit.cup, fruit.origin_mm = lane, cup, middle_mm
        return self._count_in(fruit)

    def complete(self, fruit: Fruit, rear_mm: float) -> None:
        """The fruit's far end has passed the photo-eye."""
        fruit.rear_mm = rear_mm
        if rear_mm - fruit.front_mm > self._config.belt.max_fruit_mm:
            self.doubt(fruit, Doubt.TOUCHING)
        if not self._config.transfer:
            self._place(fruit, fruit.middle_mm, rear_mm)

    def pushed(self, tag: int, position_mm: float) -> None:
        """The transfer motor has put a fruit, or whatever lay there, on the sorting belt."""
        belt, transfer = self._config.belt, self._config.transfer
        origin_mm = position_mm + belt.fastest_mm_s * (transfer.lag_ms if transfer else 0) / 2000
        fruit = self.on_belt.get(tag)
        length_mm = belt.max_fruit_mm
        if fruit and fruit.rear_mm is not None and fruit.doubt != Doubt.CROWDED:
            length_mm = fruit.rear_mm - fruit.front_mm
        reach_mm = length_mm / 2 + self._config.slack_mm
        if fruit:
            self._close_up(origin_mm - reach_mm)
            self._place(fruit, origin_mm, origin_mm + reach_mm)
        else:
            self.obstruct(origin_mm - reach_mm, origin_mm + reach_mm)

    def not_pushed(self, tag: int) -> None:
        """A fruit's own push did not fire, so the next purge sends it to recheck."""
        if fruit := self.on_belt.get(tag):
            self.doubt(fruit, Doubt.BOARD_REFUSED)
            self._retire(fruit, RECHECK)

    def obstruct(self, from_mm: float, to_mm: float) -> None:
        """Keep the paddles off a stretch of belt that may hold something unknown."""
        self._close_up(from_mm)
        self._ahead, self._occupied_to_mm = None, max(self._occupied_to_mm, to_mm)

    def see(self, fruit: Fruit, sighting: Sighting) -> None:
        if fruit.tag not in self.on_belt:
            return
        if earlier := fruit.sightings.get(sighting.station):
            if not _same_picture(earlier, sighting):
                self.doubt(fruit, Doubt.AMBIGUOUS_FRAME)
            return
        fruit.sightings[sighting.station] = sighting
        if len(fruit.sightings) < len(self._config.stations):
            return
        if not self._grade(fruit):
            self._unweighed.append(fruit)
        elif self._config.transfer or fruit.commanded:
            self.graded_s.append(sighting.delivered_s)

    def _grade(self, fruit: Fruit) -> bool:
        """Judge a fruit that has all its views, and choose its outlet; False if it is too soon."""
        judge, weighing = fruit.program.judge, None
        if self.scales:
            cup = fruit.lane, fruit.front_mm, self._odometer.position_mm
            if not (weighing := self.scales.weighing(*cup, judge.recipe)):
                return False
        views = [view for _, seen in sorted(fruit.sightings.items()) for view in seen.views]
        # A fruit that was in doubt already was not looked at for long, however well it turned.
        rollers = self._config.rollers
        least_seen_pct = rollers.least_seen_pct if rollers and not fruit.doubt else 0
        fruit.verdict = judge.judge(views, fruit.sightings[0].surface, least_seen_pct, weighing)
        if self.scales and weighing and not fruit.doubt:
            self.scales.compare(weighing, fruit.verdict, judge.recipe)
        widest_mm = max(view.value("widest_mm") or math.inf for view in views)
        if fruit.rear_mm is not None and fruit.rear_mm - fruit.front_mm > _WITH_STEM * widest_mm:
            self.doubt(fruit, Doubt.TOUCHING)  # the photo-eye saw more than the cameras graded
        outlet = fruit.doubt or self._packer.promise(fruit.id, fruit.program, fruit.verdict)
        if self._config.transfer:
            self._send(Release(fruit.tag))
        if isinstance(outlet, Doubt):
            self.doubt(fruit, outlet)
        else:
            fruit.outlet = outlet
            if not self._schedule(fruit):
                self._waiting.append(fruit)
        return True

    def doubt(self, fruit: Fruit, doubt: Doubt) -> None:
        if fruit.doubt or self.on_belt.get(fruit.tag) is not fruit:
            return
        fruit.doubt = doubt
        if fruit.commanded and fruit.outlet:
            self._send(Cancel(self._config.outlets[fruit.outlet].by_lane[fruit.lane], fruit.tag))

    def settle(self, tag: int, result: int) -> None:
        """The board has dealt with a fruit's command."""
        if (fruit := self.on_belt.get(tag)) and fruit.commanded:
            if result == Result.FIRED:
                self._retire(fruit, fruit.outlet)
            else:
                fruit.doubt = fruit.doubt or _DOUBTS.get(Result(result))

    def advance(self) -> None:
        """Act on how far the belt has come."""
        if self._unweighed:
            self._unweighed = [fruit for fruit in self._unweighed if not self._grade(fruit)]
        if self._waiting:
            self._waiting = [fruit for fruit in self._waiting if not self._schedule(fruit)]
        while (first := self.oldest) and first.origin_mm is not None:
            if self._odometer.position_mm < first.origin_mm + self._end_mm:
                return
            self._retire(first, RECHECK)

    def void(self, all_reported: bool = False) -> None:
        """Nothing on the belt is where it was believed to be.

        With `all_reported`, the board has emptied its queue and told of all that it fired.
        """
        for fruit in list(self.on_belt.values()):
            if all_reported and fruit.outlet:
                self._packer.settle(fruit.id, fruit.outlet, weighed=False, dropped=False)
            self._retire(fruit, None)
        self._waiting.clear()
        self._unweighed.clear()
        self._ahead, self._occupied_to_mm = None, self._odometer.position_mm

    def _count_in(self, fruit: Fruit) -> Fruit:
        if fruit.tag in self.on_belt:
            self._retire(self.on_belt[fruit.tag], None)
        self.next_id += 1
        self.counts.fed += 1
        self.lane_counts[fruit.lane].fed += 1
        self.on_belt[fruit.tag] = fruit
        return fruit

    def _close_up(self, front_mm: float) -> None:
        """Something begins at `front_mm`, which bounds the room behind the fruit ahead of it."""
        if (ahead := self._ahead) and ahead.origin_mm is not None:
            ahead.room_behind_mm = min(ahead.room_behind_mm, front_mm - ahead.origin_mm)

    def _place(self, fruit: Fruit, origin_mm: float, rear_mm: float) -> None:
        fruit.origin_mm, fruit.room_ahead_mm = origin_mm, origin_mm - self._occupied_to_mm
        self._ahead, self._occupied_to_mm = fruit, max(self._occupied_to_mm, rear_mm)

    def _schedule(self, fruit: Fruit) -> bool:
        """Command the fruit's paddle or give up on it; False if it is too soon to tell."""
        if fruit.doubt or fruit.outlet is None or fruit.tag not in self.on_belt:
            return True
        if fruit.origin_mm is None:
            return False
        config, position_mm = self._config, self._odometer.position_mm
        outlet = config.outlets[fruit.outlet]
        stroke = plan_stroke(outlet, config, self._odometer.speed_mm_s)
        # The next push may drop a fruit that reaches back half its length from here.
        known_mm = position_mm - (config.belt.max_fruit_mm / 2 + config.slack_mm) * bool(
            config.transfer
        )
        if (
            fruit.room_ahead_mm < stroke.room_ahead_mm
            or fruit.room_behind_mm < stroke.room_behind_mm
        ):
            fruit.doubt = Doubt.CROWDED
        elif position_mm >= fruit.origin_mm + stroke.travel_mm:
            fruit.doubt = Doubt.LATE
        elif min(known_mm, self.known_mm) < fruit.origin_mm + stroke.room_behind_mm:
            return False
        else:
            fruit.commanded = True
            counts = self._odometer.to_counts(fruit.origin_mm + stroke.travel_mm)
            self._send(Fire(outlet.by_lane[fruit.lane], fruit.tag, counts))
        return True

    def _retire(self, fruit: Fruit, outlet: str | None) -> None:
        del self.on_belt[fruit.tag]
        carton_id = None
        if fruit.outlet and fruit.verdict:
            dropped = None if outlet is None and fruit.commanded else outlet == fruit.outlet
            carton_id = self._packer.settle(fruit.id, fruit.outlet, fruit.verdict.weighed, dropped)
        record = Record.of(fruit, outlet, carton_id)
        self.counts.add(record)
        self.lane_counts[fruit.lane].add(record)
        self._finished(record)


def tag_of(fruit_id: int) -> int:
    """The tag of a fruit that the board did not count itself."""
    return fruit_id % (TAGS - 1) + 1


def _same_picture(a: Sighting, b: Sighting) -> bool:
    return len(a.views) == len(b.views) and all(
        x is y or (x == y and np.asarray(x.features).tobytes() == np.asarray(y.features).tobytes())
        for x, y in zip(a.views, b.views, strict=True)
    )
