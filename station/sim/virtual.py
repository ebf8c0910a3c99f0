"""The real controller and the real protocol against the rig, on a virtual clock."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from typing import Protocol

from station.config.line import LineConfig
from station.hardware.link import Link
from station.hardware.plc_link import PlcLink
from station.hardware.session import Session
from station.line.admission import Triage, time_to_spare_s
from station.line.alarms import Effect
from station.line.cartons import Carton, Leftovers
from station.line.controller import PING_S, Controller
from station.line.fruit import Record, Sighting
from station.line.routing import Program
from station.sim.board_rules import BoardRules
from station.sim.rig import Exposure, Harvest, Rig
from station.vision.traffic import Traffic
from station.vision.view import View

_TICK_S = PING_S * 1.001
_OPERATOR_S = 2.0


class MeasuredHarvest(Harvest, Protocol):
    def look(self, exposure: Exposure) -> tuple[tuple[View, ...], Traffic | None]:
        """What the station's camera makes of an exposure. No view at all is a lost frame."""


class Virtual(ABC):
    """All but the cameras."""

    def __init__(
        self,
        config: LineConfig,
        program: Program,
        harvest: Harvest,
        kind: type[Rig],
        make_board: Callable[..., BoardRules] | None = None,
    ) -> None:
        self.cartons: dict[int, Carton] = {}
        """Each as it now is, as the records would have them."""
        self._starts, self._wake_s = 0, math.inf
        self._start_host(Controller(config, program))
        self.rig = kind(config, harvest, self._from_board, self._from_camera, make_board)
        self._paused_until_s = 0.0
        self._every(_TICK_S, self._transmit)

    def crash_host(self) -> None:
        """Start a new controller with no warning, on what the last one would have stored."""
        old, left = self.controller, tuple(c for c in self.cartons.values() if not c.taken)
        leftovers = Leftovers(left, max(self.cartons, default=0) + 1, unsure=old.on_belt > 0)
        tares = [lane.known_g for lane in old.scales.tares] if old.scales else []
        self._start_host(Controller(old.config, old.program, old.next_fruit_id, leftovers, tares))

    def _start_host(self, controller: Controller) -> None:
        self.controller, config = controller, controller.config
        self._starts += 1
        session = self._starts << 20
        self._link: Session
        if plc := config.board.plc:
            self._link = PlcLink(controller, config, plc, session)
        else:
            self._link = Link(controller, config.board.heartbeat_timeout_ms / 1000, 0, session)
        for station in range(len(config.stations)):
            controller.camera_ready(station)

    def attend(self) -> None:
        """Have an operator look in now and then, to reset the line and start it."""

        def look_in() -> None:
            if self.controller.alarms.any(Effect.LATCHES):
                self.controller.reset()
            elif not self.controller.wanted:
                self.controller.start()

        self._every(_OPERATOR_S, look_in)

    def pause_host(self, seconds: float) -> None:
        """Freeze the controller, as a busy computer does. What arrives meanwhile waits."""
        self._paused_until_s = self.rig.now_s + seconds

    def _deferred(self, action: Callable[[], None]) -> bool:
        if paused := self.rig.now_s < self._paused_until_s:
            self.rig.timers.at(self._paused_until_s, action)
        return paused

    def run_for(self, seconds: float) -> list[Record]:
        self.rig.advance(self.rig.now_s + seconds)
        records = self.controller.records[:]
        self.controller.records.clear()
        return records

    def sort(self, count: int) -> Iterator[Record]:
        """Feed `count` more fruit, and yield each record until the belt is empty."""
        rig = self.rig
        rig.supply = rig.belt.fed + count
        self.controller.start()
        while rig.belt.fed < rig.supply or rig.belt.bodies or self.controller.on_belt:
            yield from self.run_for(0.1)

    def _every(self, period_s: float, action: Callable[[], None]) -> None:
        def repeat() -> None:
            action()
            self.rig.timers.at(self.rig.now_s + period_s, repeat)

        self.rig.timers.at(self.rig.now_s, repeat)

    def _transmit(self) -> None:
        if self._deferred(self._transmit):
            return
        self.rig.write(self._link.transmit(self.rig.now_s))
        if (due_s := self._link.due_s) < self._wake_s or self._wake_s <= self.rig.now_s:
            self._wake_s = due_s
            if due_s < math.inf:
                self.rig.timers.at(due_s, self._wake)
        for carton in self.controller.packer.changes:
            self.cartons[carton.id] = carton
            self.rig.crew.hear(carton)
        self.controller.packer.changes.clear()
        self.controller.graded_s.clear()
        self._tell_cameras()

    def _wake(self) -> None:
        if self.rig.now_s >= self._wake_s:
            self._transmit()

    def _from_board(self, data: bytes) -> None:
        if self._deferred(lambda: self._from_board(data)):
            return
        self._link.receive(data, self.rig.now_s)
        self._transmit()

    @abstractmethod
    def _tell_cameras(self) -> None: ...

    @abstractmethod
    def _from_camera(self, exposure: Exposure) -> None: ...


class VirtualLine(Virtual):
    def __init__(
        self,
        config: LineConfig,
        program: Program,
        harvest: MeasuredHarvest,
        make_board: Callable[..., BoardRules] | None = None,
    ) -> None:
        super().__init__(config, program, harvest, Rig, make_board)
        self._harvest, self.measuring_s = harvest, 0.0
        """How long a camera takes over each frame. Others wait their turn meanwhile."""
        self._triages = [Triage(time_to_spare_s(config), s.camera) for s in config.stations]
        self._waiting: list[deque[Exposure]] = [deque() for _ in config.stations]

    def _tell_cameras(self) -> None:
        for trigger in self.controller.triggers:
            if not trigger.wanted:
                self._triages[trigger.station].refuse(trigger.when_s)
        self.controller.triggers.clear()

    def _from_camera(self, exposure: Exposure) -> None:
        if not self.measuring_s:
            self._measured(exposure)
            return
        waiting = self._waiting[exposure.station]
        waiting.append(exposure)
        if len(waiting) == 1:
            self._take_next(waiting)

    def _take_next(self, waiting: deque[Exposure]) -> None:
        now_s = self.rig.now_s
        while waiting and not self._triages[waiting[0].station].wants(waiting[0].window_s, now_s):
            waiting.popleft()

        def finish() -> None:
            self._measured(waiting.popleft())
            self._take_next(waiting)

        if waiting:
            self.rig.timers.at(now_s + self.measuring_s, finish)

    def _measured(self, exposure: Exposure) -> None:
        if self._deferred(lambda: self._measured(exposure)):
            return
        views, traffic = self._harvest.look(exposure)
        if views:
            when = exposure.window_s, self.rig.now_s
            self.controller.sighted(
                Sighting(exposure.station, *when, views, 0, traffic, self.measuring_s)
            )
            self._transmit()
