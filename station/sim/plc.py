"""The PLC in Python. It follows docs/plc.md, as tools/plc/station.st does."""

import math
from collections.abc import Callable
from typing import Any

from station.config.board import MAX_PLC_OUTPUTS, Plc
from station.config.plc import RECORDS_PER_POLL
from station.hardware.channel import Channel
from station.hardware.protocol import VERSION, Ack, Packet, Welcome
from station.hardware.registers import PLC_BLOCK, WORD, PlcBlock, StationBlock
from station.line import messages
from station.line.messages import UNKNOWN
from station.sim.board_rules import BoardRules
from station.sim.modbus import Slave

QUEUE_DEPTH, EVENT_DEPTH = 1024, 256  # as the reference program has them


class SimulatedPlc(BoardRules):
    """It sees and does things only at a scan. A scan that would change nothing is skipped."""

    def __init__(self, plc: Plc, *arguments: Any, scan_s: float | None = None) -> None:
        """`scan_s` replaces the config's. With 0, it scans whenever it is run."""
        super().__init__(*arguments)
        self.scan_s = plc.scan_ms / 1000 if scan_s is None else scan_s
        self.slave = Slave(plc)
        self.lamps: set[int] = set()
        self.on_lamp: Callable[[int], None] = lambda lamp: None
        self._scan_at_s = math.inf
        self._readings: list[tuple[int, bool, int]] = []
        self._presses: list[int] = []
        self._cups: dict[int, int] = {}
        self._block: StationBlock | None = None
        self._published: object = None

    def weigh(self, lane: int, marked: bool, grams: float | None) -> None:
        """The amplifier has a cup's weight. `marked` is whether it is the chain's first cup."""
        self._readings.append((lane, marked, UNKNOWN if grams is None else round(10 * grams)))

    def press(self, lamp: int) -> None:
        self._presses.append(lamp)

    def due(self) -> tuple[float, float]:
        return (self._scan_at_s, math.inf) if self._scan_at_s < math.inf else super().due()

    def run(self, now_s: float, received: bytes = b"") -> bytes:
        answer = self.slave.serve(received, now_s)
        if now_s >= self._scan_at_s or not self.scan_s:
            self._scan_at_s = math.inf
            self._scan(now_s)
        elif self._scan_at_s == math.inf:
            self._scan_at_s = (now_s // self.scan_s + 1) * self.scan_s
        return answer

    @property
    def _output_count(self) -> int:
        return MAX_PLC_OUTPUTS

    def _scan(self, now_s: float) -> None:
        self._sense(now_s)
        stamp = self._position, self._time_us(now_s)
        for lane, marked, decigrams in self._readings:
            self._cups[lane] = 0 if marked else min(self._cups.get(lane, UNKNOWN) + 1, UNKNOWN)
            self._report(messages.Weight(*stamp, lane, self._cups[lane], decigrams))
        for lamp in self._presses:
            self._report(messages.Button(*stamp, lamp))
        self._readings, self._presses = [], []
        if self.slave.written:
            self.slave.written, self._block = False, StationBlock.of(self.slave.registers)
        if self._block:
            self._take_in(self._block)
        self._act()
        self._publish()

    def _take_in(self, block: StationBlock) -> None:
        if block.hello == VERSION and block.session not in (0, self._session):
            self._begin_session(block.session, Channel(RECORDS_PER_POLL, WORD))
        elif not block.hello and self._channel and block.session == self._session:
            self._late_counts = block.late_counts
            for packet in (Packet(Ack(), 0, block.expected), *block.commands):
                if self._accept(packet):
                    self._heard_s = self._now_s

    def _obey(self, command: object) -> None:
        match command:
            case messages.Lamp(lamp, False):
                self.lamps.discard(lamp)
            case messages.Lamp(lamp, True) if lamp not in self.lamps:
                self.lamps.add(lamp)
                self.on_lamp(lamp)
            case _:
                super()._obey(command)

    def _publish(self) -> None:
        channel = self._channel or Channel(0)
        welcome = Welcome(VERSION, self._session, self._boot_id, self._queue_depth, MAX_PLC_OUTPUTS)
        scan_100us, events = round(self.scan_s * 1e4), channel.unacknowledged()
        block = PlcBlock(welcome, channel.expected, channel.backlog, scan_100us, events)
        if block != self._published:
            self._published, words = block, block.words()
            self.slave.registers[PLC_BLOCK : PLC_BLOCK + len(words)] = words
