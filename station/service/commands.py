"""Obeying the control socket. This runs on the socket's threads, never on the loop."""

from collections.abc import Callable
from functools import partial

import structlog

from station.config import document
from station.errors import StationError
from station.line.alarms import Kind
from station.line.controller import station_name
from station.records.recorder import Recorder
from station.service.control import Json
from station.service.devices import Devices
from station.service.loop import Loop
from station.service.programs import Programs
from station.service.request import Request
from station.service.status import status_of

log = structlog.get_logger()


class Commands:
    def __init__(
        self, loop: Loop, devices: Devices, programs: Programs, recorder: Recorder
    ) -> None:
        self.accepting = True
        self._loop, self._controller, self._devices = loop, loop.controller, devices
        self._programs, self._recorder = programs, recorder

    def obey(self, content: Json) -> Json:
        request = document.checked(content, Request)
        if request.command != "status":
            if not self.accepting:
                raise StationError("The service is winding down. Try again when it has restarted.")
            # Stopping the feeder must not wait behind a change that is stuck on the disk.
            text = self._operate(request) or self._programs.change(request)
            self._recorder.event("action", request.command, text, request.who)
            log.info("command", command=request.command, who=request.who, text=text)
        return self._loop.call(partial(status_of, self._loop)) | self._devices.status()

    def _operate(self, request: Request) -> str | None:
        controller = self._controller
        actions: dict[str, tuple[Callable[[], None], str]] = {
            "start": (controller.start, "Started the feeder."),
            "stop": (controller.stop, "Stopped the feeder."),
            "reset": (self._reset, "Reset the alarms."),
            "close": (
                partial(controller.close_carton, request.outlet),
                f"Closed the carton at {request.outlet}.",
            ),
            "emptied": (
                partial(controller.emptied, request.outlet),
                f"Changed the carton at {request.outlet}.",
            ),
            "acknowledge": (
                partial(controller.alarms.acknowledge, request.code),
                f"Saw {request.code}.",
            ),
        }
        if request.command not in actions:
            return None
        action, text = actions[request.command]
        self._loop.call(action)
        return text

    def _reset(self) -> None:
        drifted = {a.source for a in self._controller.alarms.active if a.kind == Kind.LIGHT_DRIFT}
        for i, camera in enumerate(self._loop.cameras):
            if station_name(i) in drifted:
                camera.accept_light()
        self._controller.reset()
