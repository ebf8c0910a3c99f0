"""The running line: its start, its commands, and its orderly end."""

import contextlib
import gc
import multiprocessing
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import structlog

from station.config.line import LineConfig, load_line
from station.errors import StationError
from station.line.alarms import Alarm, Effect, Kind
from station.line.cartons import Carton
from station.line.controller import State, station_name
from station.line.fruit import Record
from station.line.routing import Program
from station.parallel import release_freed_memory
from station.records.photographer import Photographer
from station.service.camera_commands import CameraCommands
from station.service.changes import take_up
from station.service.commands import Commands
from station.service.companion import Companion
from station.service.control import ControlServer, socket_path
from station.service.devices import Devices
from station.service.processes import start_loading
from station.service.programs import Programs
from station.service.setup import Setup, load_setup, resumed
from station.service.state import StateFolder
from station.service.status import status_of
from station.service.systemd import notify
from station.service.wiring import wire

_CHORES_S = 0.25
_TARES_S = 10.0
_DRAIN_S = 20.0
_FEEDER_TO_EYE_MM = 500.0  # fruit already off the feeder get this far to reach the photo-eye
_REFUSALS = StationError, OSError, sqlite3.Error
_REFUSED = "the new config is refused, and the old one stays"

log = structlog.get_logger()


def serve(
    config: LineConfig,
    open_devices: Callable[[Setup], Devices],
    path: Path | None = None,
    start: bool = False,
    login_token: str | None = None,
    preload: Sequence[str] = (),
) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP reads the config at `path` again.

    `open_devices` is called for each config. `preload` names modules that their processes need.
    """
    sys.setswitchinterval(0.001)  # the longest that another thread may keep the loop waiting
    start_loading(preload)
    setup = load_setup(config)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    folder = StateFolder(config)
    try:
        setup, news = take_up(setup, folder)
        while True:
            notify("WATCHDOG=1")  # it runs on through a reload
            with contextlib.ExitStack() as stack:
                service = Service(setup, folder, news, open_devices, stack, login_token)
                release_freed_memory()
                successor, was_feeding = service.run(signals, path, start)
            if successor is None:
                return
            setup, folder, news = _succeed((setup, folder), successor)
            # Only a person starts the feeder under another recipe, or for another lot.
            was, now = service.program, setup.program
            same = was.judge.version == now.judge.version and was.lot_id == now.lot_id
            start = was_feeding and same
    finally:
        folder.close()


def _succeed(
    old: tuple[Setup, StateFolder], new: tuple[Setup, StateFolder]
) -> tuple[Setup, StateFolder, tuple[str, ...]]:
    """The new config was checked, but the line may have changed since, or the disk may fail."""
    try:
        setup, news = take_up(*new)
    except _REFUSALS as error:
        log.error(_REFUSED, problem=str(error))
        old, new = new, old
        setup, news = take_up(*new)
    if old[1] is not new[1]:
        old[1].close()
    return setup, new[1], news


class Service:
    def __init__(
        self,
        setup: Setup,
        folder: StateFolder,
        news: Sequence[str],
        open_devices: Callable[[Setup], Devices],
        stack: contextlib.ExitStack,
        login_token: str | None,
    ) -> None:
        config, self._setup, self._folder = setup.config, setup, folder
        self._recorder, self._belt_levels = folder.recorder, setup.standing.belt_levels
        devices = stack.enter_context(contextlib.closing(open_devices(setup)))
        self._devices = devices
        listeners = self._on_record, self._on_alarm, self._on_carton
        self._loop = wire(
            setup, devices, self._recorder.next_id, *listeners, self._recorder.leftovers
        )
        stack.callback(self._loop.close)
        cameras = [camera.fetch for camera in self._loop.cameras]
        self._photographer = Photographer(config, setup.calibrations, cameras, self._recorder)
        stack.callback(self._photographer.close)

        self._controller = self._loop.controller
        for name, detail in setup.standing.latched.items():
            self._controller.alarms.sound(Kind[name.upper()], detail=detail)
        self._controller.alarms.show(Kind.CONFIG_CHANGED, bool(news), detail=" ".join(news))
        self._successor: tuple[Setup, StateFolder] | None = None
        self._reloading: threading.Thread | None = None
        self._belt = 0, 0
        self._state: State | None = None
        self._chores_s = self._tares_s = 0.0
        self._programs = Programs(setup, self._loop, devices, folder)
        viewing = CameraCommands(setup, self._loop)
        self._commands = Commands(self._loop, devices, self._programs, viewing, self._recorder)
        stack.callback(ControlServer(config.state_dir, self._commands.obey).close)
        wanted = [name for name in ("console", "mqtt") if getattr(config, name)]
        self._companions = [Companion(name, config, login_token) for name in wanted]
        for companion in self._companions:
            stack.callback(companion.close)

    @property
    def program(self) -> Program:
        return self._controller.program

    def run(
        self, signals: list[int], path: Path | None, start: bool
    ) -> tuple[tuple[Setup, StateFolder] | None, bool]:
        """Sort until told to end; return the next setup, if any, and whether it was feeding."""
        if start and not self._controller.alarms.any(Effect.LATCHES):
            self._controller.start()
        gc.freeze()
        parent = multiprocessing.parent_process()
        while not self._successor and not set(signals) - {signal.SIGHUP}:
            if self._turn() and parent and not parent.is_alive():
                signals.append(signal.SIGTERM)
            busy = self._reloading and self._reloading.is_alive()
            if signal.SIGHUP in signals and not busy and not self._successor:
                signals.remove(signal.SIGHUP)
                self._reloading = threading.Thread(target=self._reload, args=(path,), daemon=True)
                self._reloading.start()
        was_feeding = self._controller.wanted
        self._wind_down()
        if self._successor and set(signals) - {signal.SIGHUP}:
            if self._successor[1] is not self._folder:
                self._successor[1].close()
            return None, False
        return self._successor, was_feeding

    def _turn(self) -> bool:
        """One turn of the loop, and whether it was time for the slower chores too."""
        self._loop.turn()
        controller = self._controller
        if (belt := (controller.on_belt, controller.next_fruit_id)) != self._belt:
            self._belt = belt
            self._recorder.belt(controller.lots_on_belt, controller.next_fruit_id)
        if time.monotonic() < self._chores_s:
            return False
        self._chores_s = time.monotonic() + _CHORES_S
        notify("WATCHDOG=1")
        alarms = controller.alarms
        for kind, detail in (
            (Kind.DISK, self._recorder.trouble or self._photographer.trouble),
            (Kind.DISK_LOW, self._recorder.shortage),
            (Kind.RECORDS_DAMAGED, self._recorder.damage),
        ):
            alarms.show(kind, bool(detail), detail=detail or "")
        for companion in self._companions:
            alarms.show(Kind.HELPER_DOWN, companion.down, companion.name)
            trouble = companion.trouble
            alarms.show(Kind.BROKER_LOST, bool(trouble), companion.name, trouble)
        cameras = enumerate(self._loop.cameras)
        levels = {station_name(i): c.belt_level for i, c in cameras if c.belt_level}
        if levels != self._belt_levels:
            self._belt_levels = levels
            self._recorder.remember(belt_levels=levels)
        if time.monotonic() >= self._tares_s:
            self._remember_tares()
        if (state := self._controller.state) != self._state:
            self._state = state
            log.info("state", state=state.value)
            notify(f"{'READY=1' if state != State.STARTING else ''}\nSTATUS={state.value}")
        return True

    def _remember_tares(self) -> None:
        self._tares_s = time.monotonic() + _TARES_S
        if scales := self._controller.scales:
            self._recorder.remember(tares=tuple(tuple(lane.known_g) for lane in scales.tares))

    def _wind_down(self) -> None:
        """Stop the feeder, let the fruit on the belt land, and leave every output off."""
        controller, odometer = self._controller, self._controller.odometer
        self._commands.accepting = False
        log.info("winding down", on_belt=controller.on_belt)
        if not self._successor:
            notify("STOPPING=1")
        # A fruit on rollers is counted only once the camera has seen it.
        unseen_mm = controller.config.stations[0].offset_mm if controller.config.rollers else 0
        clear_mm = odometer.position_mm + (_FEEDER_TO_EYE_MM + unseen_mm) * controller.wanted
        controller.stop()
        while not self._programs.close():
            self._turn()
        deadline_s = time.monotonic() + _DRAIN_S
        while controller.on_belt or odometer.position_mm < clear_mm:
            if (
                time.monotonic() > deadline_s
                or odometer.speed_mm_s <= 0
                or not self._loop.board.connected
            ):
                break
            self._turn()
        # The last paddle has been reported as it set out, and must finish its stroke.
        self._turn_for(max(o.pulse_ms for o in controller.config.outlets.values()) / 1000)
        controller.shut_down()
        self._turn_for(0.1 + 2 * controller.config.poll_s)
        self._remember_tares()
        log.info(
            "stopped", **{k: v for k, v in status_of(self._loop).items() if isinstance(v, int)}
        )

    def _turn_for(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            self._turn()

    def _reload(self, path: Path | None) -> None:
        """Try all that can be tried while the old config still sorts."""
        folder = self._folder
        try:
            setup = load_setup(load_line(path) if path else self._setup.written)
            if setup.config.state_dir.resolve() != folder.path.resolve():
                folder = StateFolder(setup.config)
            socket_path(setup.config.state_dir)
            resumed(setup, folder.recorder.standing())
        except _REFUSALS as error:
            log.error(_REFUSED, problem=str(error))
            if folder is not self._folder:
                folder.close()
        else:
            log.info("reloading")
            self._successor = setup, folder

    def _on_record(self, record: Record) -> None:
        self._recorder.fruit(record)
        self._photographer.want(record)
        self._devices.witness(record)
        log.debug("fruit", id=record.fruit_id, outlet=record.outlet, reason=record.reason)

    def _on_carton(self, carton: Carton) -> None:
        self._recorder.carton(carton)
        self._devices.witness(carton)

    def _on_alarm(self, alarm: Alarm) -> None:
        self._recorder.event("alarm" if alarm.active else "cleared", alarm.code, alarm.text)
        if alarm.active:
            log.warning("alarm", code=alarm.code, text=alarm.text, remedy=alarm.kind.remedy)
        else:
            log.info("alarm cleared", code=alarm.code, source=alarm.source)
        if alarm.kind.effect == Effect.LATCHES:
            active = self._controller.alarms.active
            latched = {a.code: a.detail for a in active if a.kind.effect == Effect.LATCHES}
            self._recorder.remember(latched=latched)
