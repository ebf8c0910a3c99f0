"""The live rig, as the devices that the service is handed."""

from collections.abc import Callable, Sequence

import structlog

from station.config.board import SIMULATED
from station.hardware.board import Board, Host
from station.hardware.camera import Camera
from station.hardware.drivers import open_board
from station.line.cartons import Carton
from station.line.fruit import Record
from station.line.routing import Program
from station.service.control import Json
from station.service.devices import RealDevices
from station.service.processes import CONTEXT
from station.service.setup import Setup
from station.sim.live import LiveRig
from station.vision.measure import Measurer

PRELOAD = (LiveRig.__module__,)
"""What the rig's process and the simulated cameras need, for the fork server to load once."""

log = structlog.get_logger()


class SimulatedDevices:
    """The board is always simulated. A camera is if its driver says so."""

    def __init__(self, setup: Setup) -> None:
        log.info("preparing simulated fruit")
        self._config, self._real = setup.config, RealDevices(setup)
        self._rig = LiveRig(setup.config, setup.program, setup.measurers, CONTEXT)

    def board(self, host: Host) -> Board:
        return open_board(self._config, host, self._rig.device)

    def camera(self, station: int) -> Callable[[], Camera]:
        simulated = self._config.stations[station].camera.driver == SIMULATED
        return self._rig.camera(station) if simulated else self._real.camera(station)

    def prepare(self, program: Program, measurers: Sequence[Measurer]) -> Callable[[], None]:
        return self._rig.regrade(program, measurers)

    def witness(self, record: Record | Carton) -> None:
        self._rig.witness(record)

    def status(self) -> Json:
        return {"simulation": self._rig.report()}

    def close(self) -> None:
        self._rig.close()
