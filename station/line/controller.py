"""The line's state machine. Events and the time come in; commands and records go out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from station.config.line import LineConfig
from station.errors import StationError
from station.grading.verdict import Doubt
from station.line.admission import Backlog, time_to_spare_s
from station.line.alarms import Alarms, Effect, Kind, lane_name
from station.line.cartons import Leftovers
from station.line.changeover import Changeover, Switch
from station.line.clocks import BoardClock, Odometer, Window
from station.line.drops import Drops
from station.line.following import Follower
from station.line.fruit import Counts, Fruit, Record, Sighting
from station.line.geometry import least_pitch_mm
from station.line.matching import Matcher
from station.line.messages import (
    TAGS,
    Arm,
    Button,
    Command,
    Disarm,
    Event,
    Eye,
    Fire,
    Flags,
    Outcome,
    Ping,
    Reset,
    Result,
    Status,
    Weight,
)
from station.line.packing import Packer
from station.line.rolling import RollerFollower
from station.line.routing import Program
from station.line.scales import KnownTares, Scales
from station.line.setup import board_setup
from station.line.surveys import Order, Survey
from station.line.tracker import Tracker
from station.line.watch import BeltWatch
from station.vision.measure import Measurer

PING_S = 0.025
_PINGS_IN_FLIGHT = 4
_GAPS_PER_PING = 12
_OVERLOAD_CLEARS_S = 3.0
_SHORT_OF_TIME = Doubt.MISSING_VIEW, Doubt.LATE, Doubt.NOT_TURNED  # what dropped frames cause
_PURGE_TAG = 0  # the board gives no fruit this tag


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    STOPPED = "stopped"
    FAULT = "fault"


@dataclass(frozen=True, slots=True)
class Triggered:
    """A fruit is under a camera."""

    station: int
    when_s: Window
    wanted: bool
    """False if there is no time to measure it, so that its frame should be dropped."""


class Controller:
    def __init__(
        self,
        config: LineConfig,
        program: Program,
        first_fruit_id: int = 1,
        leftovers: Leftovers | None = None,
        tares: KnownTares = (),
    ) -> None:
        self.config = config
        self.commands: list[Command] = []
        self.records: list[Record] = []
        self.triggers: list[Triggered] = []
        self.switches: list[Switch] = []
        self.orders: list[Order] = []
        """These five lists are the outputs. Whoever acts on them empties them."""
        self.alarms = Alarms()
        self.odometer = Odometer(config.belt.mm_per_count)
        self.wanted = False
        """Whether an operator has started the feeder."""

        self.packer = Packer(config.outlets, leftovers)
        self.scales: Scales | None = None
        if config.weigher and config.rollers:
            self.scales = Scales(config.weigher, config.rollers, self.alarms, tares)
        send = self.commands.append
        self._drops = Drops(config, self.packer, self.odometer, self.alarms, send)
        self._tracker = Tracker(
            config,
            program,
            self.odometer,
            send,
            self._finished,
            first_fruit_id,
            self.packer,
            self.scales,
        )
        self._packed_for: Program | None = None
        self._changeover = Changeover(config, self._tracker, self.odometer)
        least_gap_s = least_pitch_mm(config) / config.belt.fastest_mm_s
        # The bounds on the board's clock widen between pings, and must not reach the next fruit.
        self._ping_s = max(min(PING_S, _GAPS_PER_PING * least_gap_s), config.poll_s)
        self._matchers = [Matcher[Fruit, Sighting](least_gap_s) for _ in config.stations]
        self._backlogs = [Backlog(time_to_spare_s(config)) for _ in config.stations]
        self._overloaded_s = -math.inf
        free = [i for i, station in enumerate(config.stations) if station.camera.trigger == "free"]
        self._followers: dict[int, Follower] = {}
        self._rollers: RollerFollower | None = None
        if rollers := config.rollers:
            self._rollers = RollerFollower(
                config, rollers, self._tracker, self.odometer, self.alarms, self.orders.append
            )
        else:
            self._followers = {i: Follower(i, config, self._tracker, self.odometer) for i in free}
        self._admitting = next((i for i in range(len(config.stations)) if i not in free), None)
        self._stations = {s.trigger_output: i for i, s in enumerate(config.stations)}
        self._awaited = {"board", *map(station_name, range(len(config.stations)))}
        self._clock, self._watch = BoardClock(), BeltWatch(config.belt, self.odometer)
        self._boot_id: int | None = None
        self._connected = self._armed = self._feeding = self._ended = False
        self._purge = _Purge.DONE
        self._pings: dict[int, float] = {}
        self._token, self._pinged_s = 0, -math.inf
        self._stale_until: int | None = None
        self._rechecks_in_a_row = Counter[int]()

    @property
    def state(self) -> State:
        if self.alarms.any(Effect.LATCHES, Effect.PAUSES):
            return State.FAULT
        if self._awaited:
            return State.STARTING
        return State.RUNNING if self.wanted else State.STOPPED

    @property
    def program(self) -> Program:
        """What the next fruit will be sorted by."""
        return self._tracker.program

    @property
    def next_fruit_id(self) -> int:
        return self._tracker.next_id

    @property
    def on_belt(self) -> int:
        return len(self._tracker.on_belt)

    @property
    def lots_on_belt(self) -> Counter[int]:
        """How many fruit each lot has on it. Those in no lot are under 0."""
        return Counter(fruit.program.lot_id or 0 for fruit in self._tracker.on_belt.values())

    @property
    def counts(self) -> Counts:
        return self._tracker.counts

    @property
    def lane_counts(self) -> list[Counts]:
        return self._tracker.lane_counts

    @property
    def off_centre_mm(self) -> list[tuple[float, float]]:
        """For each lane of rollers: how far ahead of their cups' middles fruit lie, and aside."""
        return [lane.off_centre_mm for lane in self._rollers.lanes] if self._rollers else []

    @property
    def graded_s(self) -> list[float]:
        """An output too: for each command not yet written, when its fruit's last frame arrived."""
        return self._tracker.graded_s

    # The operator

    def start(self) -> None:
        """Run the feeder as soon as everything is ready."""
        for alarm in self.alarms.active:
            if alarm.kind.effect == Effect.LATCHES:
                raise StationError(f"{alarm.text} {alarm.kind.remedy}")
        self.wanted = True

    def stop(self) -> None:
        """Stop the feeder. Fruit on the belt are still sorted."""
        self.wanted = False

    def change_program(self, program: Program, measurers: Sequence[Measurer]) -> int:
        """Sort by `program` from the next fruit, and return that fruit's id.

        Each camera's measurer comes out in `switches`, just before that fruit reaches it.
        """
        self._changeover.plan(self.next_fruit_id, measurers)
        self._tracker.program = program
        return self.next_fruit_id

    def close_carton(self, outlet: str) -> None:
        if not self._connected:
            raise StationError("The board may still drop fruit there. Wait until it answers.")
        self._drops.close(outlet)

    def emptied(self, outlet: str) -> None:
        self._drops.emptied(outlet)

    def reset(self) -> None:
        self.alarms.reset()
        self._rechecks_in_a_row.clear()
        if self.scales and Kind.TARE_DRIFT in self.alarms:
            self.scales.accept()
        self._command_afresh(Reset())

    def shut_down(self) -> None:
        """Switch every output off for good."""
        self._ended = True
        self._disarm()

    def _disarm(self) -> None:
        self._armed = False
        self._tracker.void()
        self._command_afresh(Disarm())

    def latch(self, kind: Kind, source: str = "") -> None:
        self.wanted = False
        self.alarms.sound(kind, source)
        if self._armed and kind != Kind.RECHECK_RUN:
            self._disarm()

    # The cameras

    def camera_ready(self, station: int) -> None:
        self._awaited.discard(station_name(station))
        self.alarms.clear(Kind.CAMERA_LOST, station_name(station))

    def camera_lost(self, station: int, detail: str) -> None:
        self.alarms.sound(Kind.CAMERA_LOST, station_name(station), detail)

    def overloaded(self, now_s: float) -> None:
        """A frame went unmeasured for want of time."""
        self._overloaded_s = now_s

    def surveyed(self, survey: Survey) -> None:
        if self._rollers and self._armed:
            self._rollers.offer(survey)
            self._match()

    def sighted(self, sighting: Sighting) -> None:
        if self._rollers:
            self._rollers.laid_out(sighting)
        elif sighting.traffic is None:
            self._backlogs[sighting.station].answer(sighting)
            self._matchers[sighting.station].offer(sighting)
        elif self._armed:
            self._followers[sighting.station].offer(sighting)
        self._match()

    # The board

    def connected(self, boot_id: int) -> None:
        if self._boot_id not in (None, boot_id):
            self.alarms.sound(Kind.BOARD_REBOOTED)
        self._boot_id, self._connected = boot_id, True
        self._awaited.discard("board")
        self.alarms.clear(Kind.BOARD_LOST)
        self._clock = BoardClock()
        if self.scales:
            self.scales.restart()
        self.odometer.restart()
        self.commands[:] = board_setup(self.config)
        self._drops.restart()

    def disconnected(self, detail: str) -> None:
        self._connected = self._armed = False
        self._pings.clear()
        self._stale_until = None
        self._tracker.void()
        self.alarms.sound(Kind.BOARD_LOST, detail=detail)

    def handle(self, event: Event, now_s: float) -> None:
        position_mm = self.odometer.update(event.position, event.time_us)
        asked_s = (
            self._pings.pop(event.token, -math.inf) if isinstance(event, Status) else -math.inf
        )
        self._clock.observe(self.odometer.time_s, now_s, asked_s)
        if isinstance(event, Status):
            self._on_status(event)
        elif isinstance(event, Outcome):
            if not self._drops.takes(event, now_s):
                self._on_outcome(event, position_mm)
        elif isinstance(event, Button):
            self._drops.pressed(event.lamp)
        elif isinstance(event, Weight):
            if self.scales:
                self.scales.read(event, position_mm)
        elif self._armed:
            self._on_eye(event, position_mm)
        if self._armed and (fault := self._watch.check(event)):
            self.latch(fault)
        if self._armed and self._rollers and self._rollers.chain.is_lost(position_mm):
            self.latch(Kind.CUPS_LOST)
        self._match()
        self._tracker.advance()

    def tick(self, now_s: float) -> None:
        """Call at least every PING_S. The pings are the heartbeat, and they work the feeder."""
        if self._rollers:
            self._overloaded_s = max(self._overloaded_s, self._rollers.overloaded_s)
        self.alarms.show(Kind.OVERLOAD, now_s - self._overloaded_s < _OVERLOAD_CLEARS_S)
        self.switches += self._changeover.due()
        if not self._connected:
            return
        self._tend_packing(now_s)
        feed = self._armed and self.state == State.RUNNING
        if feed and self._purge == _Purge.NEEDED:
            self._start_purge()
        due = now_s - self._pinged_s >= self._ping_s and len(self._pings) < _PINGS_IN_FLIGHT
        if due or feed != self._feeding:
            self._token, self._pinged_s, self._feeding = self._next_token(), now_s, feed
            self._pings[self._token] = now_s
            self.commands.append(Ping(self._token, feed))

    def _tend_packing(self, now_s: float) -> None:
        program = self.program
        if self._packed_for is not program:
            oldest = next(iter(self._tracker.on_belt.values()), None)
            if oldest is None or oldest.program is program:
                self._packed_for = program
                self.packer.change_over(program)
        self._drops.tend(now_s, self._armed)
        untared = self.scales is not None and self.wanted and not self.scales.ready
        self.alarms.show(Kind.NOT_TARED, untared and program.needs_weight)

    def _next_token(self) -> int:
        return self._token % (TAGS - 1) + 1

    def _command_afresh(self, command: Command) -> None:
        """Send a command, and act on no Status that the board wrote before obeying it."""
        if self._connected:
            self.commands.append(command)
            self._stale_until = self._next_token()

    def _on_status(self, status: Status) -> None:
        armed = bool(status.flags & Flags.ARMED)
        if self._armed and not armed:
            self._armed = False
            self._tracker.void(all_reported=True)
        if self._stale_until not in (None, status.token):
            return
        self._stale_until = None
        if status.flags & Flags.EMERGENCY_STOP:
            self.latch(Kind.EMERGENCY_STOP)
        elif self._ended or self.alarms.any(Effect.LATCHES):
            return
        elif not armed and (self.config.belt.counts_per_mm or status.flags & Flags.BELT_RUNNING):
            self._command_afresh(Arm())
        elif armed and not self._armed:
            self._armed = True
            self._purge = _Purge.NEEDED if self.config.transfer else _Purge.DONE
            self._watch = BeltWatch(self.config.belt, self.odometer)
            self._tracker.void()
            self._drops.restart()
            for follower in self._followers.values():
                follower.restart()
            if self._rollers:
                self._rollers.restart()
            if status.flags & Flags.EYE_BLOCKED:
                self._tracker.obstruct(
                    -math.inf, self.odometer.position_mm + self.config.belt.max_fruit_mm
                )

    def _on_eye(self, eye: Eye, position_mm: float) -> None:
        if self._rollers:
            self._rollers.chain.edge(eye.blocked, position_mm)
        elif eye.blocked:
            fruit = self._tracker.enter(eye.tag, position_mm)
            if self._purge != _Purge.DONE:
                self._tracker.doubt(fruit, Doubt.CROWDED)
        elif known := self._tracker.on_belt.get(eye.tag):
            self._tracker.complete(known, position_mm)
        else:
            self._tracker.obstruct(position_mm, position_mm)

    def _on_outcome(self, outcome: Outcome, position_mm: float) -> None:
        fired, transfer = outcome.result == Result.FIRED, self.config.transfer
        if (station := self._stations.get(outcome.output)) is not None:
            if fired and self._rollers:
                self._rollers.triggered(self._clock.to_host(self.odometer.time_s), position_mm)
            elif fired:
                self._on_trigger(station, self._tracker.on_belt.get(outcome.tag))
        elif not transfer or outcome.output != transfer.output:
            self._tracker.settle(outcome.tag, outcome.result)
        elif not fired:
            self._purge = _Purge.NEEDED
            self._tracker.not_pushed(outcome.tag)
        else:
            self._tracker.pushed(outcome.tag, position_mm)
            if outcome.tag == _PURGE_TAG:
                self._purge = _Purge.DONE

    def _on_trigger(self, station: int, fruit: Fruit | None) -> None:
        when_s = self._clock.to_host(self.odometer.time_s)
        full = [backlog.is_full(when_s[1]) for backlog in self._backlogs]
        if fruit and station == self._admitting and any(full):
            self._tracker.doubt(fruit, Doubt.OVERLOAD)
            self.overloaded(when_s[1])
        if wanted := not (fruit and fruit.doubt == Doubt.OVERLOAD):
            self._backlogs[station].add(when_s)
        self._matchers[station].triggered(when_s, fruit)
        self.triggers.append(Triggered(station, when_s, wanted))

    def _start_purge(self) -> None:
        """Push off whatever was left at or on its way to the last station, before feeding more."""
        if transfer := self.config.transfer:
            travel_mm = self.config.stations[-1].offset_mm + self.config.belt.max_fruit_mm
            position = self.odometer.to_counts(self.odometer.position_mm + travel_mm)
            self.commands.append(Fire(transfer.output, _PURGE_TAG, position))
            self._purge = _Purge.UNDER_WAY

    def _match(self) -> None:
        reported_to_s, _ = self._clock.to_host(self.odometer.time_s)
        for matcher in self._matchers:
            for fruit, sighting in matcher.matches(reported_to_s):
                self._tracker.see(fruit, sighting)
        for follower in self._followers.values() if self._armed else ():
            follower.advance(self._clock)
        if self._rollers and self._armed:
            self._rollers.advance(self._clock, reported_to_s)

    def _finished(self, record: Record) -> None:
        self.records.append(record)
        # An overload has its own alarm, and must be free to pass without an operator.
        short_of_time = record.doubt == Doubt.OVERLOAD or (
            record.doubt in _SHORT_OF_TIME and Kind.OVERLOAD in self.alarms
        )
        if record.outlet is None or short_of_time or self.alarms.any(Effect.PAUSES):
            return
        run, lane = self._rechecks_in_a_row, record.lane
        run[lane] = run[lane] + 1 if record.doubt else 0
        if run[lane] == self.config.max_rechecks_in_a_row > 0:
            self.latch(Kind.RECHECK_RUN, lane_name(lane) if self.config.lanes > 1 else "")


class _Purge(StrEnum):
    NEEDED = "needed"
    UNDER_WAY = "under way"
    DONE = "done"


def station_name(index: int) -> str:
    return f"station{index + 1}"
