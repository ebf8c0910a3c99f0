"""The rig in real time, in a process of its own, behind a pty or a TCP port."""

import contextlib
import gc
import select
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.context import ForkServerContext
from pathlib import Path
from typing import Any

from station.config.board import SIMULATED
from station.config.line import LineConfig
from station.errors import InputError, StationError
from station.hardware.camera import Camera
from station.line.cartons import Carton
from station.line.fruit import Record
from station.line.routing import Program
from station.sim.audit import Audit, Claim
from station.sim.camera import SimulatedCamera, word_of
from station.sim.faults import Faults
from station.sim.jacks import PtyJack, TcpJack
from station.sim.rig import Exposure, Rig
from station.sim.roller_rig import RollerRig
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
        _check(config)
        self._asking, self._audited = threading.Lock(), _is_audited(config)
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
        claims, self._claims = context.Pipe(duplex=False)
        arguments = config, self._stock, rig_ends, pipe, claims
        self._process = context.Process(target=_run, args=arguments, name="rig", daemon=True)
        self._process.start()
        pipe.close()
        claims.close()
        for end in rig_ends:
            end.close()
        self.device: str = self._receive()

    def camera(self, station: int) -> Callable[[], Camera]:
        return partial(SimulatedCamera, self._camera_ends[station], self._stock.sensors[station])

    def report(self) -> dict[str, Any]:
        """Where the fruit have physically landed."""
        with self._asking:
            self._pipe.send(None)
            report: dict[str, Any] = self._receive()
        return report

    def regrade(self, program: Program, measurers: Sequence[Measurer]) -> Callable[[], None]:
        """Work out what each fruit earns under a new program; the result puts that into effect."""
        return partial(self._pipe.send, self._stock.graded(program, measurers))

    def witness(self, record: Record | Carton) -> None:
        with contextlib.suppress(ConnectionError):  # `report` says that the rig has stopped
            if isinstance(record, Carton):
                self._claims.send(record)
            elif self._audited:
                self._claims.send(Claim.of(record))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._claims.close()
        for end in self._camera_ends:
            end.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _receive(self) -> Any:
        try:
            return self._pipe.recv()
        except EOFError:
            raise StationError("The simulated machine has stopped.") from None


def _check(config: LineConfig) -> None:
    Faults.named(config.simulation.faults, config.rollers is not None)
    for camera in (s.camera for s in config.stations if s.camera.driver == SIMULATED):
        if camera.trigger == "free" and not config.rollers:
            raise InputError(
                "A belt's simulated camera cannot run free. Set its trigger to hardware."
            )
        if camera.travel != "right" and config.rollers:
            raise InputError("Simulated rollers run to the right. Remove the camera's travel.")


def _is_audited(config: LineConfig) -> bool:
    return config.rollers is not None and config.stations[0].camera.driver == SIMULATED


def _run(
    config: LineConfig,
    stock: Stock,
    cameras: list[socket.socket],
    pipe: Connection,
    claims: Connection,
) -> None:
    jack = TcpJack() if config.board.over_tcp else PtyJack()
    start_s, unsent = time.monotonic(), bytearray()
    audit = Audit(start_s) if _is_audited(config) else None

    def to_camera(exposure: Exposure) -> None:
        if audit:
            audit.exposed(exposure)
        scene = stock.scene(exposure, config.rollers is not None)
        message = word_of(scene, start_s + exposure.time_s, time.monotonic())
        with contextlib.suppress(BlockingIOError):  # the camera is out of buffers
            cameras[exposure.station].send(message, socket.MSG_DONTWAIT)

    harvest = Regraded(stock, audit)
    rig = (RollerRig if config.rollers else Rig)(config, harvest, unsent.extend, to_camera)
    rig.on_landing = harvest.landed
    pipe.send(jack.device)
    gc.freeze()
    while True:
        wait_s = min(max(start_s + rig.next_event_s() - time.monotonic(), _LEAST_WAIT_S), 1)
        ready = select.select([*jack.filenos(), pipe.fileno(), claims.fileno()], [], [], wait_s)[0]
        # The clock is read after the bytes, or the board could answer them before they were sent.
        received = jack.read(ready)
        rig.advance(time.monotonic() - start_s)
        rig.write(received)
        if unsent:
            jack.write(bytes(unsent))
            unsent.clear()
        try:
            while claims.fileno() in ready and claims.poll():
                if isinstance(claim := claims.recv(), Carton):
                    rig.crew.hear(claim)
                elif audit:
                    audit.hear(claim)
            if pipe.fileno() not in ready:
                continue
            request = pipe.recv()
        except EOFError:
            return
        if request is None:
            extra = {"on_belt": rig.tally.on_belt, "landings": dict(rig.landings)}
            extra["cartons"] = dict(rig.crew.cartons)
            pipe.send(asdict(rig.tally) | extra | harvest.report(rig.tally.fed))
        else:
            harvest.stocks.append((rig.belt.next_at_eye(), request))
