"""The whole machine around the controller: feeder, belt, sensors, board, motors and cable.

It has no clock. Its owner advances it, on the virtual clock or in step with the real one, and
everything inside happens at its exact time either way.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from station.config.line import LineConfig
from station.config.recipe import RECHECK
from station.line.clocks import WRAP, Window
from station.sim.belt import Belt, Body
from station.sim.board import SimulatedBoard
from station.sim.board_rules import BoardRules
from station.sim.cable import Cable, Receiver
from station.sim.crew import Crew
from station.sim.cups import Shown
from station.sim.faults import Faults
from station.sim.plc import EVENT_DEPTH, QUEUE_DEPTH, SimulatedPlc
from station.sim.tally import Earned, Tally
from station.sim.timeline import Timeline

_TRIGGERED_REACH_MM = 30.0  # a fruit further off centre than this is not the frame's subject
_NUDGE = 1e-7  # mm past a target, so that rounding cannot leave the belt just short of it
_READOUT_S = 0.0003
_FRAME_RATE = 30.0
_FREE_REACH_MM = 250.0
_PATIENCE_S, _ASK_AGAIN_S = 3.0, 0.05  # for word of what a fruit that has landed had earned


class Harvest(Protocol):
    """The fruit to be fed, by number."""

    def diameter_mm(self, number: int) -> float: ...

    def earns(self, number: int) -> Earned | None:
        """The outlet that its own frames earn, or None if that is not known yet."""


@dataclass(frozen=True, slots=True)
class Exposure:
    station: int
    number: int | None
    """The fruit that the frame shows, or None for the bare belt."""
    time_s: float
    in_view: tuple[tuple[float, int], ...] = ()
    """In free run, each fruit nearby: how far past the middle it is, and its number."""
    shown: tuple[Shown, ...] = ()
    cup_mm: float = 0
    """On rollers: each fruit in the picture, and how far some cup is past its middle."""

    @property
    def window_s(self) -> Window:
        return self.time_s - 1e-5, self.time_s + 1e-5


class Rig:
    def __init__(
        self,
        config: LineConfig,
        harvest: Harvest,
        to_host: Callable[[bytes], None],
        to_camera: Callable[[Exposure], None],
        make_board: Callable[..., BoardRules] | None = None,
    ) -> None:
        self.now_s = 0.0
        self.timers = Timeline()
        self.belt = self._make_belt(config, self._landed)
        self.tally, self.landings, self.injected = Tally(), Counter[str](), Counter[str]()
        self.supply = math.inf if config.simulation.count is None else config.simulation.count
        """How many fruit there are to feed."""
        self.running_wired = True
        """Whether the drive tells the board that the belt runs."""
        self.on_landing: Callable[[Body], None] = lambda body: None
        self._config, self._harvest = config, harvest
        self._to_host, self._to_camera = to_host, to_camera
        self._faults = Faults.named(config.simulation.faults, config.rollers is not None)
        self._random = random.Random(config.simulation.seed)
        self._jitter = random.Random(f"jitter {config.simulation.seed}")
        fed_every_mm = config.belt.speed_mm_s / config.simulation.rate_per_s
        self._pitch_mm = config.rollers.pitch_mm if config.rollers else fed_every_mm
        self._fruit_per_frame = self._pitch_mm / fed_every_mm / len(config.stations)
        self._triggers = {s.trigger_output: i for i, s in enumerate(config.stations)}
        self._lags_s = {paddle.output: paddle.outlet.lag_ms / 1000 for paddle in config.paddles}
        if transfer := config.transfer:
            self._lags_s[transfer.output] = transfer.lag_ms / 1000
        self._moved_s = dict.fromkeys(self._lags_s, 0.0)
        self._cable = Cable(config.board, self.timers, self._random)
        self._received, self._stirred = b"", True
        """Whether the board has news that is not the belt's travel."""
        self._mm_per_count = config.belt.mm_per_count
        self._until_s: dict[str, float] = {}  # when each lasting fault ends
        self._boots = 0
        self._encoder_mm, self._troubled_to_mm = 0.0, -math.inf
        self._set_speed_mm_s = config.belt.speed_mm_s
        plc = config.board.plc
        self._make_board = make_board or (partial(SimulatedPlc, plc) if plc else SimulatedBoard)
        self.crew = Crew(config, self._for_crew)
        self._boot()
        for i, station in enumerate(config.stations):
            if station.camera.trigger == "free":
                self._run_free(i, 1 / (station.camera.frame_rate or _FRAME_RATE))
        self.belt.marks.at(self._pitch_mm, self._feed)

    def write(self, data: bytes) -> None:
        """Bytes from the host."""
        self._carry(data, self._reach_board)

    def next_event_s(self) -> float:
        return max(min(self.timers.next, self._physics_due_s()), self.now_s)

    def advance(self, until_s: float) -> None:
        physics_s, marks = self._physics_due_s(), self.belt.marks
        while (next_s := max(min(self.timers.next, physics_s), self.now_s)) <= until_s:
            mark_mm = marks.next
            self._move_to(next_s)
            marks.run_to(self.belt.position_mm)
            self.timers.run_to(next_s)
            # Most events are the host's or the cable's, of which the board knows nothing.
            if self._stirred or next_s >= physics_s or marks.next != mark_mm:
                self._run_board()
                physics_s = self._physics_due_s()
        self._move_to(until_s)

    def _physics_due_s(self) -> float:
        """When the board next has something to do, or the belt reaches its next mark."""
        belt, mm_per_count = self.belt, self._mm_per_count
        board_s, counts = self.board.due()
        if belt.speed_mm_s <= 0:
            return board_s
        target_mm = belt.marks.next
        if not self._under("dead_encoder"):
            counted_mm = (self.board.encoder_counts + counts) * mm_per_count
            target_mm = min(target_mm, belt.position_mm + counted_mm - self._encoder_mm)
        travel_mm = target_mm + _NUDGE * (1 + target_mm / 1e7) - belt.position_mm
        return min(board_s, self.now_s + travel_mm / belt.speed_mm_s)

    def inject(self, fault: str) -> None:
        """Start one of the faults that is not a single frame's."""
        chance, belt = self._random, self._config.belt
        if fault == "speed_change":
            if belt.counts_per_mm:  # without an encoder the speed is, by design, never changed
                self._set_speed_mm_s = chance.uniform(0.3, 1) * belt.fastest_mm_s
                self._drive()
            return
        if fault == "corrupt_byte":
            self._cable.corruptions += 1
        elif fault == "board_reset":
            self.board.power_off()
            self._boot()
        jam_s = 7 * belt.max_fruit_mm / self._set_speed_mm_s
        lasts_s = (jam_s if fault == "jam" else 0.05) + chance.uniform(0, 1.5)
        if fault == "dead_encoder":  # anything from a flicker to a broken wire
            lasts_s = 10 ** chance.uniform(-4, 0.5)
        self.keep_up(fault, 0.1 if fault == "corrupt_byte" else lasts_s)

    def keep_up(self, fault: str, seconds: float) -> None:
        """Have a lasting fault go on for at least so long."""
        self._until_s[fault] = max(self._until_s.get(fault, 0), self.now_s + seconds)
        self.timers.at(self.now_s + seconds, self._drive)
        self._drive()
        self.timers.at(self.now_s, self._drive)  # so that the board hears of it at once

    def _make_belt(self, config: LineConfig, on_landing: Callable[[Body], None]) -> Belt:
        return Belt(config, on_landing)

    def _under(self, fault: str) -> bool:
        return self.now_s < self._until_s.get(fault, 0)

    def _drive(self) -> None:
        self._stirred = True
        stopped = self._under("belt_stop") or self._under("emergency_stop")
        self.belt.speed_mm_s = 0 if stopped else self._set_speed_mm_s
        harmless = {"belt_stop"} if self._config.belt.counts_per_mm else set()
        if any(until_s >= self.now_s for f, until_s in self._until_s.items() if f not in harmless):
            self._troubled_to_mm = self.belt.position_mm + 2 * self._pitch_mm
            for body in self.belt.bodies.values():
                body.touched = True

    def _boot(self) -> None:
        self._boots += 1
        self._booted_s, self._encoder_mm = self.now_s, 0.0
        # Both counters wrap within the first seconds, so that every run crosses a wrap.
        counts = WRAP - round(20 * self._pitch_mm / self._mm_per_count)
        # At rates that no real belt reaches, no real board's memory would do either.
        room = max(1, math.ceil(self._config.simulation.rate_per_s / 10))
        depths = min(32 * room, 255), 40 * room * 2 ** (room > 1)
        if self._config.board.plc:
            depths = QUEUE_DEPTH, EVENT_DEPTH
        self.board: BoardRules = self._make_board(
            self._switched, self._boots, *depths, (counts, WRAP - 3_000_000)
        )
        self.crew.watch(self.board)

    def _move_to(self, time_s: float) -> None:
        travel_mm = self.belt.speed_mm_s * (time_s - self.now_s)
        self._encoder_mm += 0 if self._under("dead_encoder") else travel_mm
        self.belt.position_mm += travel_mm
        self.now_s = time_s

    def _run_board(self) -> None:
        board, self._stirred = self.board, False
        board.encoder_counts = int(self._encoder_mm / self._mm_per_count)
        board.eye_blocked = self.belt.in_beam > 0 or self._under("jam")
        board.emergency_stop = self._under("emergency_stop")
        board.belt_running = self.running_wired and self.belt.speed_mm_s > 0
        board.counting = self.belt.speed_mm_s > 0 and not self._under("dead_encoder")
        received, self._received = self._received, b""
        self._carry(board.run(self.now_s, received), self._to_host)

    def _carry(self, data: bytes, to: Receiver) -> None:
        if data and not self._under("link_drop"):
            self._cable.carry(data, to, self.now_s)

    def _reach_board(self, data: bytes) -> None:
        self._received += data
        self._stirred = True

    def _for_crew(self, after_s: float, action: Callable[[], None]) -> None:
        def act() -> None:
            action()
            self._stirred = True

        self.timers.at(self.now_s + after_s, act)

    def _switched(self, output: int, on: bool) -> None:
        if output in self._lags_s:
            jitter_s = self._jitter.uniform(-1, 1) * self._config.simulation.lag_jitter_ms / 1000
            lag_s = max(self._lags_s[output] + jitter_s, 0)
            moves_s = self._moved_s[output] = max(self.now_s + lag_s, self._moved_s[output])
            self.timers.at(moves_s, partial(self.belt.move_motor, output, on))
        elif on and output in self.crew.signals:
            self.crew.take(self.crew.signals[output])
        elif on:
            self._expose(self._triggers[output])

    def _strikes(self, fault: str, share: float = 1) -> bool:
        chance = getattr(self._faults, fault) * share
        if struck := bool(chance > 0 and self._random.random() < chance):
            self.injected[fault] += 1
        return struck

    def _expose(self, station: int) -> None:
        near = self.belt.in_view(station, _TRIGGERED_REACH_MM)
        body = near[0][1] if near else None
        if body and self.belt.touches_another(body):
            body = None  # no prepared frame shows two fruit; like theirs, a bare one is rechecked
        self._deliver(
            Exposure(station, body.number if body else None, self.now_s), [body] if body else []
        )

    def _run_free(self, station: int, period_s: float) -> None:
        self.timers.at(self.now_s + period_s, partial(self._run_free, station, period_s))
        self._expose_free(station)

    def _expose_free(self, station: int) -> None:
        near = self.belt.in_view(station, _FREE_REACH_MM)
        in_view = tuple((past_mm, body.number) for past_mm, body in near)
        self._deliver(Exposure(station, None, self.now_s, in_view), [body for _, body in near[:1]])

    def _deliver(self, exposure: Exposure, bodies: Sequence[Body]) -> None:
        share, period_s = self._fruit_per_frame, self._pitch_mm / self._config.belt.speed_mm_s
        delays_s = [_READOUT_S]
        if self._strikes("lost_frame", share):
            delays_s = []
        elif self._strikes("late_frame", share):
            delays_s = [self._random.uniform(0, 6 * period_s)]
        elif self._strikes("doubled_frame", share):
            delays_s.append(self._random.uniform(0, 2 * period_s))
        for body in bodies if delays_s != [_READOUT_S] else ():
            body.touched = True
        for delay_s in delays_s:
            self.timers.at(self.now_s + delay_s, partial(self._to_camera, exposure))

    def _stray_frame(self) -> None:
        station = self._random.randrange(len(self._config.stations))
        for _, body in self.belt.in_view(station, self._pitch_mm / 2):
            body.touched = True
        self._expose(station)

    def _feed(self) -> None:
        belt, transfer = self.belt, self._config.transfer
        if not self.board.feeding or belt.fed >= self.supply:
            belt.marks.at(belt.position_mm + self._pitch_mm / 4, self._feed)
            return
        belt.marks.at(belt.position_mm + self._pitch_mm, self._feed)
        # A held feeder is at the photo-eye, so that no second fruit is on its way.
        before_mm = self._config.belt.max_fruit_mm * (0.5 if transfer else 1.5)
        body = self._load(before_mm)
        if self._strikes("close_pair") and belt.fed < self.supply:
            gap_mm = (body.diameter_mm + self._harvest.diameter_mm(belt.fed)) / 2
            self._troubled_to_mm = belt.position_mm + 1.5 * self._pitch_mm
            body.touched = True
            self._load(before_mm + gap_mm + self._random.choice([0, 30 * self._random.random()]))
        self._tempt_fate()

    def _tempt_fate(self) -> None:
        """The faults that may follow the feeding of a fruit."""
        if self._strikes("stray_frame"):
            delay_s = self._random.random() / self._config.simulation.rate_per_s
            self.timers.at(self.now_s + delay_s, self._stray_frame)
        for fault in _LASTING:
            if self._strikes(fault):
                delay_s = self._random.random() / self._config.simulation.rate_per_s
                self.timers.at(self.now_s + delay_s, partial(self.inject, fault))

    def _load(self, before_eye_mm: float) -> Body:
        diameter_mm = self._harvest.diameter_mm(self.belt.fed)
        return self._count_in(self.belt.load(diameter_mm, before_eye_mm))

    def _count_in(self, body: Body) -> Body:
        troubled = any(self._under(fault) for fault in self._until_s if fault != "belt_stop")
        body.touched = troubled or self.belt.position_mm < self._troubled_to_mm
        self.tally.fed += 1
        return body

    def _landed(self, body: Body) -> None:
        self.landings[body.landed or ""] += 1
        self.on_landing(body)
        self.crew.landed(body)
        self._score(body, self.now_s + _PATIENCE_S)

    def _score(self, body: Body, until_s: float) -> None:
        if (earned := self._harvest.earns(body.number)) is None and self.now_s < until_s:
            self.timers.at(self.now_s + _ASK_AGAIN_S, partial(self._score, body, until_s))
        else:
            self.tally.add(body, RECHECK if earned is None else earned)


_LASTING = (
    "corrupt_byte",
    "speed_change",
    "belt_stop",
    "link_drop",
    "board_reset",
    "emergency_stop",
    "jam",
    "dead_encoder",
)
