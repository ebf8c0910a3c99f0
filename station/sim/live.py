"""The rig in real time, in a process of its own, behind a pty."""

import contextlib
import gc
import os
import select
import shutil
import socket
import tempfile
import threading
import time
import tty
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.context import ForkServerContext
from pathlib import Path
from typing import Any

from station.config.line import SIMULATED, LineConfig
from station.errors import InputError, StationError
from station.hardware.camera import Camera
from station.line.routing import Program
from station.sim.camera import EXPOSURE, SimulatedCamera
from station.sim.faults import Faults
from station.sim.rig import Exposure, Rig
from station.sim.stock import Regraded, Stock, prepare_stock
from station.vision.measure import Measurer

_LEAST_WAIT_S = 0.001  # events keep their exact times, but leave together, as a USB adapter's do


class LiveRig:
    def __init__(
        self,
        config: LineConfig,
        program: Program,
        measurers: Sequence[Measurer],
        context: ForkServerContext,
    ) -> None:
        Faults.named(config.simulation.faults)
        if any(
            s.camera.driver == SIMULATED and s.camera.trigger == "free" for s in config.stations
        ):
            raise InputError("A simulated camera cannot run free. Set its trigger to hardware.")
        self._asking = threading.Lock()
        self._folder = config.state_dir / "simulated-frames"
        try:
            self._folder.mkdir(exist_ok=True)
            stock = prepare_stock(config, self._folder)
        except OSError:  # a real line starts on a full disk, so its stand-in must too
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder = Path(tempfile.mkdtemp(prefix="station-frames-"))
            stock = prepare_stock(config, self._folder)
        self._stock = stock.graded(program, measurers)
        pairs = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in config.stations]
        self._camera_ends = [camera_end for camera_end, _ in pairs]
        rig_ends = [rig_end for _, rig_end in pairs]
        self._pipe, pipe = context.Pipe()
        arguments = config, self._stock, rig_ends, pipe
        self._process = context.Process(target=_run, args=arguments, name="rig", daemon=True)
        self._process.start()
        pipe.close()
        for end in rig_ends:
            end.close()
        self.device: str = self._receive()

    def camera(self, station: int) -> Callable[[], Camera]:
        return partial(SimulatedCamera, self._camera_ends[station], self._stock.frames[station])

    def report(self) -> dict[str, Any]:
        """Where the fruit have physically landed."""
        with self._asking:
            self._pipe.send(None)
            report: dict[str, Any] = self._receive()
        return report

    def regrade(self, program: Program, measurers: Sequence[Measurer]) -> Callable[[], None]:
        """Work out what each fruit earns under a new program; the result puts that into effect."""
        return partial(self._pipe.send, self._stock.graded(program, measurers))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        for end in self._camera_ends:
            end.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _receive(self) -> Any:
        try:
            return self._pipe.recv()
        except EOFError:
            raise StationError("The simulated machine has stopped.") from None


def _run(config: LineConfig, stock: Stock, cameras: list[socket.socket], pipe: Connection) -> None:
    cable, host_end = os.openpty()
    tty.setraw(host_end)
    os.set_blocking(cable, False)
    start_s, unsent = time.monotonic(), bytearray()

    def to_camera(exposure: Exposure) -> None:
        index = -1 if exposure.number is None else stock.which(exposure.number)
        message = EXPOSURE.pack(index, start_s + exposure.time_s, time.monotonic())
        with contextlib.suppress(BlockingIOError):  # the camera is out of buffers
            cameras[exposure.station].send(message, socket.MSG_DONTWAIT)

    harvest = Regraded(stock)
    rig = Rig(config, harvest, unsent.extend, to_camera)
    rig.on_landing = harvest.landed
    pipe.send(os.ttyname(host_end))
    gc.freeze()
    while True:
        wait_s = min(max(start_s + rig.next_event_s() - time.monotonic(), _LEAST_WAIT_S), 1)
        ready = select.select([cable, pipe.fileno()], [], [], wait_s)[0]
        # The clock is read after the bytes, or the board could answer them before they were sent.
        received = os.read(cable, 4096) if cable in ready else b""
        rig.advance(time.monotonic() - start_s)
        rig.write(received)
        if unsent:
            with contextlib.suppress(BlockingIOError):  # nobody reads, and a UART does not wait
                os.write(cable, unsent)
            unsent.clear()
        if pipe.fileno() in ready:
            try:
                request = pipe.recv()
            except EOFError:
                return
            if request is None:
                extra = {"on_belt": len(rig.belt.bodies), "landings": dict(rig.landings)}
                pipe.send(asdict(rig.tally) | extra | harvest.report(rig.tally.fed))
            else:
                harvest.stocks.append((rig.belt.next_at_eye(), request))
