"""The host's end of a PLC's register map. A poll writes one block, and then reads the other."""

import math

from pymodbus.pdu import PDUexception

from station.config.board import Plc
from station.config.line import LineConfig
from station.config.plc import RECORDS_PER_POLL
from station.hardware.board import Host
from station.hardware.channel import Channel
from station.hardware.modbus import Master
from station.hardware.protocol import VERSION, Ack, Packet
from station.hardware.registers import (
    BLOCK_WORDS,
    PLC_BLOCK,
    RECORD_WORDS,
    STATION_BLOCK,
    WORD,
    PlcBlock,
    StationBlock,
)
from station.hardware.session import Session
from station.line.setup import outputs_needed

_FRAMING_BYTES = 8
_BUSY = 5, 6  # the exception codes of a PLC that will answer if it is asked again
_AFTER_A_REFUSAL_S = 0.5
_UNSOUND_IN_A_ROW = 20


class PlcLink(Session):
    IF_SILENT = "check that it runs, and board.port, board.plc.unit and any baud and parity"
    IF_OUTDATED = "load this release's program"

    def __init__(self, host: Host, config: LineConfig, plc: Plc, session: int) -> None:
        board, belt = config.board, config.belt
        super().__init__(host, board.heartbeat_timeout_ms / 1000, outputs_needed(config), session)
        self.longest_scan_ms = 0.0
        self._board, self._plc, self._master = board, plc, Master(plc)
        scan_counts = belt.fastest_mm_s * board.scan_s / belt.mm_per_count
        self._late_counts = min(math.ceil(scan_counts) + 1, WORD - 1)
        self._reading = False
        self._due_s = self._polled_s = -math.inf
        self._to_read = self._damaged = self._unsound = 0

    @property
    def damaged_packets(self) -> int:
        return self._damaged

    @property
    def due_s(self) -> float:
        return self._due_s

    def receive(self, data: bytes, now_s: float) -> None:
        if not (answer := self._master.receive(data)):
            return
        self._due_s = now_s + self._board.gap_s
        if isinstance(answer, PDUexception):
            self._on_refusal(answer.exception_code, now_s)
        elif not self._reading:
            self._reading = True
            self._due_s = max(self._due_s, now_s + self._board.scan_s)  # so that it has obeyed
        else:
            self._reading = False
            if not self._on_block(PlcBlock.of(answer.registers), now_s):
                self._due_s = max(self._due_s, self._polled_s + self._plc.poll_ms / 1000)

    def _outgoing(self, now_s: float) -> bytes:
        if now_s < self._due_s:
            return b""
        if self._master.waiting:
            self._damaged += bool(self._channel)
            self._reading = not self._reading  # whichever was lost, the other may get through
        if self._reading:
            # On a serial line every register costs time, so it reads about as many as will wait.
            wanted = RECORDS_PER_POLL if self._board.over_tcp else self._to_read
            words = RECORD_WORDS * (1 + min(wanted, RECORDS_PER_POLL))
            request = self._master.read(PLC_BLOCK, words)
        else:
            self._polled_s, words = now_s, 0
            request = self._master.write(STATION_BLOCK, self._block().words())
        wire_s = (len(request) + _FRAMING_BYTES + 2 * words) * self._board.byte_s
        self._due_s = now_s + wire_s + self._plc.timeout_ms / 1000
        return request

    def _new_channel(self) -> Channel:
        return Channel(RECORDS_PER_POLL, WORD)

    def _block(self) -> StationBlock:
        if not (channel := self._channel):
            return StationBlock(self._session, hello=VERSION)
        commands = channel.unacknowledged()
        return StationBlock(self._session, 0, channel.expected, self._late_counts, commands)

    def _on_block(self, block: PlcBlock | None, now_s: float) -> bool:
        """Return whether either side has more than this poll could carry."""
        self._unsound = 0 if block else self._unsound + 1
        if not block:
            self._damaged += bool(self._channel)
            if self._unsound == _UNSOUND_IN_A_ROW:
                self.drop(
                    f"{self._registers} hold something else: check its program and first_register"
                )
            return False
        self._on_welcome(block.welcome, now_s)
        if not (channel := self._channel):
            return False
        self.longest_scan_ms, backlog, first = (
            block.scan_100us / 10,
            channel.backlog,
            channel.expected,
        )
        for packet in (Packet(Ack(), 0, block.expected), *block.events):
            self._on_packet(packet, now_s)
        if channel.backlog < backlog:  # a long set-up keeps the first ping waiting
            self._heard(now_s)
        unread = block.waiting - len(block.events)
        self._to_read = unread + (channel.expected - first) % WORD + 1
        return unread > 0 or channel.backlog > RECORDS_PER_POLL

    def _on_refusal(self, code: int, now_s: float) -> None:
        if code not in _BUSY:
            self._reading, self._due_s = False, now_s + _AFTER_A_REFUSAL_S
            self.drop(
                f"it refuses {self._registers} with Modbus exception {code}: check "
                "first_register and unit, and that they may be written"
            )

    @property
    def _registers(self) -> str:
        first = self._plc.first_register
        return f"holding registers {first} to {first + 2 * BLOCK_WORDS - 1}"
