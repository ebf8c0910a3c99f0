"""A PLC's Modbus server: holding registers that are read and written between its scans."""

import math

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu

from station.config.board import Plc
from station.hardware.modbus import Frames
from station.hardware.registers import BLOCK_WORDS

_READ, _WRITE = 3, 16
_SILENCE_S = 0.02  # after which part of a request is forgotten


class Slave:
    def __init__(self, plc: Plc) -> None:
        self.registers = [0] * 2 * BLOCK_WORDS
        self.written = False
        """For its owner to clear."""
        self._first, self._frames = plc.first_register, Frames(plc, of_requests=True)
        self._heard_s = -math.inf

    def serve(self, received: bytes, now_s: float) -> bytes:
        if not received:
            return b""
        if now_s - self._heard_s > _SILENCE_S:
            self._frames.clear()
        self._heard_s, answers = now_s, b""
        while request := self._frames.feed(received):
            answers += self._frames.framer.buildFrame(self._answer(request))
            received = b""
        return answers

    def _answer(self, request: ModbusPdu) -> ModbusPdu:
        if request.isError():
            return request
        if request.function_code not in (_READ, _WRITE):
            return request.respondExp(ExcCodes.ILLEGAL_FUNCTION)
        start = request.address - self._first
        if not 0 <= start <= len(self.registers) - request.count:
            return request.respondExp(ExcCodes.ILLEGAL_ADDRESS)
        if request.function_code == _WRITE:
            self.registers[start : start + request.count] = request.registers
            self.written = True
        else:
            request.registers = self.registers[start : start + request.count]
        request.is_request = False
        return request
