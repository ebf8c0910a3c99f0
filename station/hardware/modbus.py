"""Modbus requests and answers as bytes. pymodbus frames them, and nothing here waits."""

import logging
import struct
from collections.abc import Sequence

from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import ModbusPdu
from pymodbus.pdu.data_message import PDUreadHoldingRegisters, PDUwriteMultipleRegisters

from station.config.board import Plc

_LONGEST_FRAME = 260

# It logs each stray byte as an error. Here they are counted, and a lost link is an alarm.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Frames:
    """Finds whole frames for one unit in a stream, however it is cut up."""

    def __init__(self, plc: Plc, of_requests: bool) -> None:
        self.framer = (FramerSocket if plc.modbus == "tcp" else FramerRTU)(of_requests, None)
        self._unit, self._pending = plc.unit, b""

    def clear(self) -> None:
        self._pending = b""

    def feed(self, data: bytes, transaction: int = 0) -> ModbusPdu | None:
        self._pending = (self._pending + data)[-2 * _LONGEST_FRAME :]
        try:
            used, pdu = self.framer.handleFrame(self._pending, self._unit, transaction)
        except ModbusException, struct.error:
            used, pdu = len(self._pending), None
        self._pending = self._pending[used:]
        return pdu


class Master:
    """One request at a time. Asking again gives up on the last."""

    def __init__(self, plc: Plc) -> None:
        self._plc, self._frames = plc, Frames(plc, of_requests=False)
        self._asked: ModbusPdu | None = None
        self._transaction = 0

    @property
    def waiting(self) -> bool:
        return self._asked is not None

    def read(self, offset: int, count: int) -> bytes:
        return self._ask(PDUreadHoldingRegisters(True, self._plc.unit, count=count), offset)

    def write(self, offset: int, words: Sequence[int]) -> bytes:
        return self._ask(PDUwriteMultipleRegisters(True, self._plc.unit, registers=words), offset)

    def receive(self, data: bytes) -> ModbusPdu | None:
        """The answer, or the PLC's refusal, once it is whole."""
        answer = self._frames.feed(data, self._transaction)
        if answer and self._asked and answer.function_code & 0x7F == self._asked.function_code:
            self._asked = None
            return answer
        return None

    def _ask(self, request: ModbusPdu, offset: int) -> bytes:
        self._transaction = self._frames.framer.next_transaction_id(self._transaction)
        request.address, request.transaction_id = (
            self._plc.first_register + offset,
            self._transaction,
        )
        self._frames.clear()
        self._asked = request
        return self._frames.framer.buildFrame(request)
