"""PLCs to test against: the simulated one, and the reference program run scan by scan."""

import contextlib
import select
import threading
import time
from dataclasses import dataclass

from station.config import shipped
from station.config.board import Plc
from station.line.clocks import WRAP
from station.sim.jacks import PtyJack, TcpJack
from station.sim.modbus import Slave
from station.sim.plc import SimulatedPlc
from tests.hardware.structured_text import Program

SOURCE = (shipped.ROOT / "tools" / "plc" / "station.st").read_text()
_IDLE_SCAN_S = 0.002


class ReferencePlc:
    """tools/plc/station.st behind the simulated Modbus server, wired as the simulated PLC is."""

    def __init__(self, plc, on_output, boot_id, queue_depth, event_depth, counters_from):
        program = Program(SOURCE, LAST_ENTRY=queue_depth - 1, LAST_EVENT=event_depth - 1)
        self.memory, self._scan = program.instance("StationBoard")
        self.slave = Slave(plc)
        self.memory.Registers, self.memory.Boots = self.slave.registers, boot_id - 1
        self.encoder_counts, self.belt_running = 0, True
        self.eye_blocked = self.emergency_stop = False
        self._on_output, self._from, self._on, self._now_s = on_output, counters_from, set(), 0

    @property
    def feeding(self):
        return self.memory.Feeder

    @property
    def lamps(self):
        return {lamp for lamp, lit in enumerate(self.memory.Lamps) if lit}

    def weigh(self, lane, marked, grams):
        memory = self.memory
        memory.WeighNow[lane], memory.WeighValid[lane] = True, grams is not None
        memory.WeighDecigrams[lane], memory.MarkedCup = round(10 * (grams or 0)), marked

    def press(self, lamp):
        self.memory.Buttons[lamp] = True

    def power_off(self):
        for output in self._on:
            self._on_output(output, False)

    def due(self):
        return self._now_s + _IDLE_SCAN_S, WRAP

    def run(self, now_s, received=b""):
        answer, memory, self._now_s = self.slave.serve(received, now_s), self.memory, now_s
        memory.Encoder = (self._from[0] + self.encoder_counts) % WRAP
        memory.Micros = (self._from[1] + round(now_s * 1e6)) % WRAP
        memory.EyeBlocked, memory.EmergencyStop = self.eye_blocked, self.emergency_stop
        memory.BeltRunning = self.belt_running
        self._scan()
        memory.WeighNow, memory.Buttons, memory.FirstScan = [False] * 4, [False] * 64, False
        on = (
            {i for i, level in enumerate(memory.Outputs) if level} if any(memory.Outputs) else set()
        )
        for output in sorted(on ^ self._on):
            self._on_output(output, output in on)
        self._on = on
        return answer


@dataclass(frozen=True)
class PlcKind:
    modbus: str
    reference: bool = False

    def __repr__(self):
        return f"{'ST' if self.reference else 'PLC'}-{self.modbus}"

    @property
    def plc(self):
        return Plc(modbus=self.modbus, unit=7, first_register=1000)

    def __call__(self, *arguments):
        if self.reference:
            return ReferencePlc(self.plc, *arguments)
        return SimulatedPlc(self.plc, *arguments, scan_s=0)


KINDS = [PlcKind("tcp"), PlcKind("rtu"), PlcKind("tcp", reference=True)]


class Served:
    """The simulated PLC in real time, on a loopback port or a pty."""

    def __init__(self, plc, port=0, boot_id=1):
        self.pulses, self.each_scan = [], lambda now_s: None
        self.board = SimulatedPlc(plc, self._switched, boot_id, 1024, 256)
        self.jack = TcpJack(port) if plc.modbus == "tcp" else PtyJack()
        self._running, self._thread = True, threading.Thread(target=self._serve)
        self._thread.start()

    def _switched(self, output, on):
        self.pulses += [output] * on

    def _serve(self):
        start_s = time.monotonic()
        while self._running:
            received = self.jack.read(select.select(self.jack.filenos(), [], [], 0.001)[0])
            self.each_scan(now_s := time.monotonic() - start_s)
            if answer := self.board.run(now_s, received):
                self.jack.write(answer)

    def close(self):
        self._running = False
        self._thread.join()
        self.jack.close()


def served(plc, **settings):
    return contextlib.closing(Served(plc, **settings))
