"""The line's state machine. Events and the time come in; commands and records go out."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from station.config.line import LineConfig
from station.errors import StationError
from station.line.alarms import Alarms, Effect, Kind, lane_name
from station.line.belt import BeltFollower
from station.line.cartons import Leftovers
from station.line.changeover import Changeover, Switch
from station.line.clocks import Odometer
from station.line.follower import Follower, Triggered
from station.line.fruit import Counts, Record, Sighting
from station.line.heartbeat import Heartbeat
from station.line.messages import (
    NO_FRUIT,
    Arm,
    Command,
    Disarm,
    Event,
    Eye,
    Fire,
    Flags,
    Outcome,
    Reset,
    Status,
)
from station.line.packhouse import Packhouse
from station.line.recheck_run import RecheckRun
from station.line.rolling import RollerFollower
from station.line.routing import Program
from station.line.scales import KnownTares
from station.line.setup import board_setup
from station.line.surveys import Order, Survey
from station.line.tracker import Tracker
from station.line.watch import BeltWatch, DriveWatch
from station.vision.measure import Measurer

PING_S = 0.025
_OVERLOAD_CLEARS_S = 3.0
_EXPOSE_AHEAD_S = 0.2  # on a moving belt, the position that the board last gave is already past


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    STOPPED = "stopped"
    FAULT = "fault"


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

        send, odometer, alarms = self.commands.append, self.odometer, self.alarms
        self._packhouse = Packhouse(config, odometer, alarms, send, leftovers, tares)
        self.packer, self.scales = self._packhouse.packer, self._packhouse.scales
        self._tracker = tracker = Tracker(
            config, program, odometer, send, self._finished, first_fruit_id, self._packhouse
        )
        self._follower: Follower = (
            RollerFollower(config, config.rollers, tracker, odometer, alarms, self.orders.append)
            if config.rollers
            else BeltFollower(config, tracker, odometer, send, self.triggers.append)
        )
        self._changeover = Changeover(config, tracker, odometer)
        self._heartbeat = Heartbeat(config, PING_S, send)
        self._watch = BeltWatch(config.belt, odometer)
        self._drive = DriveWatch(config.belt, odometer)
        self._recheck_run = RecheckRun(config.max_rechecks_in_a_row, alarms)
        self._awaited = {"board", *map(station_name, range(len(config.stations)))}
        self._boot_id: int | None = None
        self._connected = self._armed = self._ended = False
        self._overloaded_s = -math.inf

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
        return self._follower.off_centre_mm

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

    def expose(self, station: int) -> None:
        """Trigger a camera for someone to look through, unless a fruit could be taken for it."""
        output = self.config.stations[station].trigger_output
        free = self.config.stations[station].camera.trigger == "free"
        if self._armed and output is not None and not (free or self.wanted or self.on_belt):
            ahead_mm = max(self.odometer.speed_mm_s, 0) * _EXPOSE_AHEAD_S
            position = self.odometer.to_counts(self.odometer.position_mm + ahead_mm)
            self.commands.append(Fire(output, NO_FRUIT, position))

    def close_carton(self, outlet: str) -> None:
        if not self._connected:
            raise StationError("The board may still drop fruit there. Wait until it answers.")
        self._packhouse.drops.close(outlet)

    def emptied(self, outlet: str) -> None:
        self._packhouse.drops.emptied(outlet)

    def reset(self) -> None:
        self.alarms.reset()
        self._recheck_run.reset()
        self._packhouse.reset()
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
        self._offer(survey)

    def sighted(self, sighting: Sighting) -> None:
        self._offer(sighting)

    def _offer(self, frame: Sighting | Survey) -> None:
        if self._armed:
            self._follower.offer(frame)
            self._follower.advance(self._heartbeat.clock)

    # The board

    def connected(self, boot_id: int) -> None:
        if self._boot_id not in (None, boot_id):
            self.alarms.sound(Kind.BOARD_REBOOTED)
        self._boot_id, self._connected = boot_id, True
        self._awaited.discard("board")
        self.alarms.clear(Kind.BOARD_LOST)
        self._heartbeat.restart()
        self._packhouse.restart()
        self.odometer.restart()
        self.commands[:] = board_setup(self.config)

    def disconnected(self, detail: str) -> None:
        self._connected = self._armed = False
        self._tracker.void()
        self.alarms.sound(Kind.BOARD_LOST, detail=detail)

    def handle(self, event: Event, now_s: float) -> None:
        self.odometer.update(event.position, event.time_us)
        self._heartbeat.hear(event, self.odometer.time_s, now_s)
        if isinstance(event, Status):
            self._on_status(event)
        elif not self._packhouse.takes(event, now_s) and self._armed:
            self._follow(event)
        if self._armed and (fault := self._watch.check(event) or self._follower.fault):
            self.latch(fault)
        if self._armed:
            self._follower.advance(self._heartbeat.clock)
            self._tracker.advance()

    def tick(self, now_s: float) -> None:
        """Call at least every PING_S."""
        overloaded_s = max(self._overloaded_s, self._follower.overloaded_s)
        self.alarms.show(Kind.OVERLOAD, now_s - overloaded_s < _OVERLOAD_CLEARS_S)
        self.switches += self._changeover.due()
        if not self._connected:
            return
        self._packhouse.change_over(self.program, self._tracker.oldest)
        self._packhouse.drops.tend(now_s, self._armed)
        self._packhouse.await_tares(self.program, self.wanted)
        if feed := self._armed and self.state == State.RUNNING:
            self._follower.before_feeding()
        self._heartbeat.tick(now_s, feed)

    def _command_afresh(self, command: Command) -> None:
        if self._connected:
            self._heartbeat.send_afresh(command)

    def _on_status(self, status: Status) -> None:
        armed, stopped = status.flags & Flags.ARMED, status.flags & Flags.EMERGENCY_STOP
        self._drive.observe(status)
        if self._armed and not armed:
            if self.config.belt.counts_per_mm and self.on_belt and not stopped:
                self.alarms.sound(Kind.ENCODER_GAP)
            self._armed = False
            self._tracker.void(all_reported=True)
        if self._heartbeat.is_stale(status):
            return
        if stopped:
            self.latch(Kind.EMERGENCY_STOP)
        elif self._ended or self.alarms.any(Effect.LATCHES):
            return
        elif self._drive.encoder_is_dead:
            self.alarms.clear(Kind.ENCODER_GAP)
            self.latch(Kind.ENCODER_STILL)
        elif not armed and self._drive.may_arm:
            self._command_afresh(Arm())
        elif armed and not self._armed:
            self._armed = True
            self._watch = BeltWatch(self.config.belt, self.odometer)
            self._tracker.void()
            self._packhouse.drops.restart()
            self._follower.restart(eye_blocked=bool(status.flags & Flags.EYE_BLOCKED))

    def _follow(self, event: Event) -> None:
        if isinstance(event, Eye):
            self._follower.edge(event)
        elif isinstance(event, Outcome) and not self._follower.takes(event, self._heartbeat.clock):
            self._tracker.settle(event.tag, event.result)

    def _finished(self, record: Record) -> None:
        self.records.append(record)
        if self._recheck_run.too_long_with(record):
            self.latch(Kind.RECHECK_RUN, lane_name(record.lane) if self.config.lanes > 1 else "")


def station_name(index: int) -> str:
    return f"station{index + 1}"
