"""Obeying the control socket. This runs on the socket's threads, never on the loop."""

from functools import partial

import structlog

from station.config import document
from station.errors import StaleError, StationError
from station.line.alarms import Kind
from station.line.controller import station_name
from station.line.routing import Program
from station.records.recorder import Recorder
from station.service.camera_commands import CameraCommands
from station.service.control import Json
from station.service.devices import Devices
from station.service.loop import Loop
from station.service.programs import Programs
from station.service.request import Request
from station.service.status import status_of

log = structlog.get_logger()


class Commands:
    def __init__(
        self,
        loop: Loop,
        devices: Devices,
        programs: Programs,
        cameras: CameraCommands,
        recorder: Recorder,
    ) -> None:
        self.accepting = True
        self._loop, self._controller, self._devices = loop, loop.controller, devices
        self._programs, self._cameras, self._recorder = programs, cameras, recorder

    def obey(self, content: Json) -> Json:
        """The answer to an action is the status, with what was `done`: nothing, for a repeat."""
        request = document.checked(content, Request)
        if request.command == "status":
            return self._loop.call(partial(status_of, self._loop)) | self._devices.status()
        if request.command == "look":
            return self._cameras.look(request.station)
        if request.command == "photograph":
            return self._cameras.photograph(request.station)
        if not self.accepting and request.command != "stop":
            raise StationError("The service is winding down. Try again when it has restarted.")
        if text := self._act(request):
            self._recorder.event("action", request.command, text, request.who)
            log.info("command", command=request.command, who=request.who, text=text)
        # It is done, so it must not now be reported as failed.
        status = self._loop.call(partial(status_of, self._loop), timeout_s=None)
        return status | self._devices.status() | {"done": text}

    def _act(self, request: Request) -> str:
        if request.command == "stop":
            # It waits behind no change that is stuck on the disk, and is never dropped.
            return self._loop.call(self._stop, timeout_s=None)
        if request.command == "adjust":
            return self._cameras.adjust(request.station, request.adjustment)
        on_the_loop = {"start": self._start, "reset": self._reset, "acknowledge": self._acknowledge}
        on_the_loop |= dict.fromkeys(("close", "emptied"), self._tend_carton)
        if action := on_the_loop.get(request.command):
            return self._loop.call(partial(action, request))
        return self._programs.change(request)

    def _start(self, request: Request) -> str:
        controller = self._controller
        request.check(controller.program)
        if controller.wanted:
            return ""
        controller.start()
        return f"Started the feeder, {_under(controller.program)}."

    def _stop(self) -> str:
        was_feeding = self._controller.wanted
        self._controller.stop()
        return f"Stopped the feeder, {_under(self._controller.program)}." * was_feeding

    def _reset(self, request: Request) -> str:
        alarms = self._controller.alarms
        request.check(self._controller.program)
        before = alarms.active
        drifted = {alarm.source for alarm in before if alarm.kind == Kind.LIGHT_DRIFT}
        for i, camera in enumerate(self._loop.cameras):
            if station_name(i) in drifted:
                camera.accept_light()
        self._controller.reset()
        return "Reset the alarms." * bool(drifted or alarms.active != before)

    def _tend_carton(self, request: Request) -> str:
        controller, outlet = self._controller, request.outlet
        request.check(controller.program)
        carton = controller.packer.cartons.get(outlet)
        if request.seen_carton not in (None, carton.id if carton else 0):
            raise StaleError(f"That carton has left {outlet} meanwhile, so nothing was done.")
        if request.command == "emptied":
            controller.emptied(outlet)
            return f"Changed the carton at {outlet}."
        was_closed = controller.packer.is_full(outlet)
        controller.close_carton(outlet)
        return f"Closed the carton at {outlet}." * (not was_closed)

    def _acknowledge(self, request: Request) -> str:
        alarms = self._controller.alarms
        new = [a.text for a in alarms.active if a.code == request.code and not a.acknowledged]
        alarms.acknowledge(request.code)
        return f"Saw the alarm: {' '.join(new)}" * bool(new)


def _under(program: Program) -> str:
    lot = f"in lot {program.lot_id}" if program.lot_id else "outside any lot"
    return f"{lot} with {program.judge.recipe.name}, version {program.number}"
