"""The cameras and the board that the service is handed, and the real ones."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from station.hardware.board import Board, Host
from station.hardware.camera import Camera
from station.hardware.drivers import open_board, open_camera
from station.line.cartons import Carton
from station.line.fruit import Record
from station.line.routing import Program
from station.service.control import Json
from station.service.setup import Setup
from station.vision.measure import Measurer


class Devices(Protocol):
    """They last as long as one config does. The service closes each Board and Camera itself."""

    def board(self, host: Host) -> Board: ...

    def camera(self, station: int) -> Callable[[], Camera]:
        """What opens a camera. It is pickled, and called in that camera's own process."""

    def prepare(self, program: Program, measurers: Sequence[Measurer]) -> Callable[[], None]:
        """Get ready for a program, off the loop. The result is called on it, if that starts."""

    def witness(self, record: Record | Carton) -> None:
        """Be told what became of a fruit or a carton. This is called on the loop."""

    def status(self) -> Json:
        """What to add to the line's status. This is called off the loop."""

    def close(self) -> None: ...


class RealDevices:
    """Those that the config names."""

    def __init__(self, setup: Setup) -> None:
        self._config = setup.config

    def board(self, host: Host) -> Board:
        return open_board(self._config, host)

    def camera(self, station: int) -> Callable[[], Camera]:
        return partial(open_camera, self._config.stations[station].camera)

    def prepare(self, program: Program, measurers: Sequence[Measurer]) -> Callable[[], None]:
        return lambda: None

    def witness(self, record: Record | Carton) -> None:
        pass

    def status(self) -> Json:
        return {}

    def close(self) -> None:
        pass
