"""The control loop: the only thread that touches the controller."""

import os
import queue
import select
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from station.errors import StationError
from station.hardware.board import Board, wait_s
from station.line.alarms import Alarm
from station.line.cartons import Carton
from station.line.controller import PING_S, Controller
from station.line.fruit import Record
from station.service.camera_process import CameraProcess
from station.service.latency import Latency


class Loop:
    def __init__(
        self,
        controller: Controller,
        board: Board,
        cameras: Sequence[CameraProcess],
        on_record: Callable[[Record], None],
        on_alarm: Callable[[Alarm], None],
        on_carton: Callable[[Carton], None],
    ) -> None:
        """The callbacks run on the loop, so they must not wait for anything."""
        self.controller, self.board, self.cameras = controller, board, cameras
        self._devices: list[Board | CameraProcess] = [board, *cameras]
        self.latency = Latency()
        self._on_record, self._on_alarm, self._on_carton = on_record, on_alarm, on_carton
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._woken, self._wake = os.pipe()

    def call[T](self, action: Callable[[], T], timeout_s: float | None = 5) -> T:
        """From another thread, have the loop do something quick, and wait for the result."""
        result: Future[T] = Future()
        self._calls.put((action, result))
        os.write(self._wake, b"!")
        try:
            return result.result(timeout_s)
        except TimeoutError:
            if not result.cancel():  # it has begun, and so will be done
                return result.result()
            raise StationError("The control loop does not answer. See the service's log.") from None

    def turn(self) -> None:
        """Wait for input, no longer than the heartbeat allows, and act on it."""
        devices = {fd: d for d in self._devices if (fd := d.fileno()) is not None}
        ready, _, _ = select.select([self._woken, *devices], [], [], wait_s(self.board, PING_S / 2))
        for fd in ready:
            if fd == self._woken:
                self._answer_calls()
            else:
                devices[fd].read()
        self._act(time.monotonic())

    def close(self) -> None:
        self.board.close()
        for camera in self.cameras:
            camera.close()
        os.close(self._woken)
        os.close(self._wake)

    def _act(self, now_s: float) -> None:
        controller = self.controller
        self.board.write(now_s)
        for delivered_s in _drained(controller.graded_s):
            self.latency.add(time.monotonic() - delivered_s)
        for switch in _drained(controller.switches):
            self.cameras[switch.station].measure_with(switch.measurer)
        for trigger in _drained(controller.triggers):
            self.cameras[trigger.station].triggered(trigger)
        for order in _drained(controller.orders):
            self.cameras[0].tell(order)
        for camera in self.cameras:
            camera.supervise(now_s)
        for carton in _drained(controller.packer.changes):
            self._on_carton(carton)
        for record in _drained(controller.records):
            self._on_record(record)
        for alarm in _drained(controller.alarms.changes):
            self._on_alarm(alarm)

    def _answer_calls(self) -> None:
        for _ in os.read(self._woken, 64):
            action, result = self._calls.get()
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(action())
                except StationError as error:
                    result.set_exception(error)


def _drained[T](items: list[T]) -> list[T]:
    taken = items[:]
    items.clear()
    return taken
