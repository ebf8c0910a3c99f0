"""The running line: its start, its commands, and its orderly end."""

import contextlib
import gc
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import structlog

from station.config.line import LineConfig, load_line
from station.errors import StationError
from station.line.alarms import Alarm, Effect, Kind
from station.line.controller import State, station_name
from station.line.fruit import Record
from station.records.photographer import Photographer
from station.records.recorder import Recorder
from station.records.versions import Versions
from station.service.commands import Commands
from station.service.companion import Companion
from station.service.control import ControlServer
from station.service.devices import Devices
from station.service.processes import start_loading
from station.service.programs import Programs
from station.service.setup import Setup, caught_up, load_setup
from station.service.state import holding_devices
from station.service.status import status_of
from station.service.systemd import notify
from station.service.wiring import wire

_CHORES_S = 0.25
_DRAIN_S = 20.0
_FEEDER_TO_EYE_MM = 500.0  # fruit already off the feeder get this far to reach the photo-eye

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
    setup: Setup | None = load_setup(config)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    while setup:
        notify("WATCHDOG=1")  # it runs on through a reload
        with holding_devices(setup.config.state_dir), contextlib.ExitStack() as stack:
            service = Service(setup, open_devices, stack, login_token)
            setup, start = service.run(signals, path, start)


def _with_a_version(setup: Setup) -> Setup:
    """A program from the config is kept like any other. A full disk must not stop the line."""
    if not setup.program.number:
        with contextlib.suppress(OSError):
            versions = Versions(setup.config.state_dir)
            return replace(setup, program=versions.keep(setup.program, "", "From the config."))
    return setup


class Service:
    def __init__(
        self,
        setup: Setup,
        open_devices: Callable[[Setup], Devices],
        stack: contextlib.ExitStack,
        login_token: str | None,
    ) -> None:
        config, self._resume = setup.config, setup.resume
        self._disk = stack.enter_context(ThreadPoolExecutor(1, "state"))
        self._setup = setup = _with_a_version(setup)
        self._remember(version=setup.program.number or None)
        self._recorder = Recorder(config.state_dir, config.records.pictures_mb)
        stack.callback(self._recorder.close)
        devices = stack.enter_context(contextlib.closing(open_devices(setup)))
        self._loop = wire(setup, devices, self._recorder.first_id, self._on_record, self._on_alarm)
        stack.callback(self._loop.close)
        cameras = [camera.fetch for camera in self._loop.cameras]
        self._photographer = Photographer(config, setup.calibrations, cameras, self._recorder)
        stack.callback(self._photographer.close)

        self._controller = self._loop.controller
        for name in setup.resume.latched:
            self._controller.latch(Kind[name.upper()])
        self._successor: Setup | None = None
        self._state: State | None = None
        self._chores_s = 0.0
        programs = Programs(setup, self._loop, devices, self._remember)
        self._commands = Commands(self._loop, devices, programs, self._recorder)
        stack.callback(ControlServer(config.state_dir, self._commands.obey).close)
        wanted = [name for name in ("console", "mqtt") if getattr(config, name)]
        self._companions = [Companion(name, config, login_token) for name in wanted]
        for companion in self._companions:
            stack.callback(companion.close)

    def run(self, signals: list[int], path: Path | None, start: bool) -> tuple[Setup | None, bool]:
        """Sort until told to end; return the next setup, if any, and whether to feed under it."""
        if start and not self._controller.alarms.any(Effect.LATCHES):
            self._controller.start()
        gc.freeze()
        parent = multiprocessing.parent_process()
        while not self._successor and not set(signals) - {signal.SIGHUP}:
            if self._turn() and parent and not parent.is_alive():
                signals.append(signal.SIGTERM)
            if signal.SIGHUP in signals:
                signals.remove(signal.SIGHUP)
                threading.Thread(target=self._reload, args=(path,), daemon=True).start()
        was_feeding = self._controller.wanted
        self._wind_down()
        if self._successor is None or set(signals) - {signal.SIGHUP}:
            return None, False
        self._disk.shutdown()
        return caught_up(self._successor), was_feeding

    def _turn(self) -> bool:
        """One turn of the loop, and whether it was time for the slower chores too."""
        self._loop.turn()
        if time.monotonic() < self._chores_s:
            return False
        self._chores_s = time.monotonic() + _CHORES_S
        notify("WATCHDOG=1")
        alarms, trouble = (
            self._controller.alarms,
            self._recorder.trouble or self._photographer.trouble,
        )
        alarms.show(Kind.DISK, bool(trouble), detail=trouble or "")
        for companion in self._companions:
            alarms.show(Kind.HELPER_DOWN, companion.down, companion.name)
        self._recorder.on_belt = self._controller.on_belt
        cameras = enumerate(self._loop.cameras)
        levels = {station_name(i): c.belt_level for i, c in cameras if c.belt_level}
        if levels != self._resume.belt_levels:
            self._remember(belt_levels=levels)
        if (state := self._controller.state) != self._state:
            self._state = state
            log.info("state", state=state.value)
            notify(f"{'READY=1' if state != State.STARTING else ''}\nSTATUS={state.value}")
        return True

    def _wind_down(self) -> None:
        """Stop the feeder, let the fruit on the belt land, and leave every output off."""
        controller, odometer = self._controller, self._controller.odometer
        self._commands.accepting = False
        log.info("winding down", on_belt=controller.on_belt)
        if not self._successor:
            notify("STOPPING=1")
        clear_mm = odometer.position_mm + _FEEDER_TO_EYE_MM * controller.wanted
        controller.stop()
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
        self._turn_for(0.1)
        log.info(
            "stopped", **{k: v for k, v in status_of(self._loop).items() if isinstance(v, int)}
        )

    def _turn_for(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            self._turn()

    def _reload(self, path: Path | None) -> None:
        try:
            self._successor = load_setup(load_line(path) if path else self._setup.config)
            log.info("reloading")
        except StationError as error:
            log.error("the new config is refused, and the old one stays", problem=str(error))

    def _on_record(self, record: Record) -> None:
        self._recorder.fruit(record)
        self._photographer.want(record)
        log.debug("fruit", id=record.fruit_id, outlet=record.outlet, reason=record.reason)

    def _on_alarm(self, alarm: Alarm) -> None:
        self._recorder.event("alarm" if alarm.active else "cleared", alarm.code, alarm.text)
        if alarm.active:
            log.warning("alarm", code=alarm.code, text=alarm.text, remedy=alarm.kind.remedy)
        else:
            log.info("alarm cleared", code=alarm.code, source=alarm.source)
        if alarm.kind.effect == Effect.LATCHES:
            active = self._controller.alarms.active
            self._remember(latched=tuple(a.code for a in active if a.kind.effect == Effect.LATCHES))

    def _remember(self, **changes: object) -> None:
        self._resume = self._resume.model_copy(update=changes)
        self._disk.submit(self._save, self._resume.save)

    def _save(self, save: Callable[[Path], None]) -> None:
        try:
            save(self._setup.config.state_dir)
        except OSError as error:
            log.error("the state could not be saved", problem=str(error))
