"""The part of a line config that says what fires the outlets, and how it is reached."""

import ipaddress
from typing import Literal, Self

from pydantic import Field, model_validator

from station.config.document import Section, SettingError

SIMULATED = "simulated"
MAX_OUTPUTS = 32
MAX_PLC_OUTPUTS = 384  # 64 drops in each of four lanes, a signal for each, and the triggers
MAX_DROPS = 64
MODBUS_PORT = 502
RECORD_BYTES = 20  # a command or an event, in registers

_EMPTY_POLL_BYTES = 70  # both requests and both answers, with their headers and no record
_RTU_GAP_BYTES, _LEAST_RTU_GAP_S = 3.5, 0.00175  # the silence that ends a frame


class Plc(Section):
    modbus: Literal["tcp", "rtu"]
    unit: int = Field(1, ge=1, le=255, description="the PLC's Modbus address")
    first_register: int = Field(
        0, ge=0, le=65_296, description="where its 240 holding registers begin, from 0"
    )
    parity: Literal["even", "odd", "none"] = Field("even", description="for rtu")
    scan_ms: float = Field(2, ge=0.1, le=20, description="the longest scan of the PLC's task")
    poll_ms: float = Field(10, ge=1, le=100, description="the least time from one poll to the next")
    timeout_ms: int = Field(100, ge=10, le=2000, description="after which a request is repeated")


class Board(Section):
    port: str = Field(description=f"a /dev/serial/by-id path, a PLC's IP address, or {SIMULATED}")
    baud: int = Field(500_000, ge=9600, le=4_000_000)
    heartbeat_timeout_ms: int = Field(1000, ge=200, le=10_000)
    feeder_active_low: bool = False
    plc: Plc | None = Field(None, description="if the board is a PLC")

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not self.plc:
            return self
        if self.plc.modbus == "rtu" and "baud" not in self.model_fields_set:
            raise SettingError(("baud",), "is missing. Give the PLC's, such as 115200.")
        if self.plc.modbus == "tcp" and self.port != SIMULATED:
            try:
                address_of(self.port)
            except ValueError:
                problem = (
                    f"is {self.port!r}. Give the PLC's IPv4 address, such as 192.168.0.10:502."
                )
                raise SettingError(("port",), problem) from None
        if self.heartbeat_timeout_ms < 3 * self.plc.timeout_ms:
            problem = (
                "leaves no time to repeat a request. Keep it under a third of the heartbeat's."
            )
            raise SettingError(("plc", "timeout_ms"), problem)
        return self

    @property
    def over_tcp(self) -> bool:
        return self.plc is not None and self.plc.modbus == "tcp"

    @property
    def outputs(self) -> int:
        return MAX_PLC_OUTPUTS if self.plc else MAX_OUTPUTS

    @property
    def byte_s(self) -> float:
        """How long the cable takes over a byte. Modbus RTU has a parity or a second stop bit."""
        return 0 if self.over_tcp else (11 if self.plc else 10) / self.baud

    @property
    def gap_s(self) -> float:
        """The silence between two Modbus frames."""
        return 0 if self.over_tcp else max(_RTU_GAP_BYTES * self.byte_s, _LEAST_RTU_GAP_S)

    @property
    def scan_s(self) -> float:
        """How late it may see an input or switch an output."""
        return self.plc.scan_ms / 1000 if self.plc else 0

    def poll_s(self, records_per_s: float) -> float:
        """How long a PLC's poll takes under this load, or infinity if it cannot keep up."""
        if not self.plc:
            return 0
        # Each poll carries a ping and its answer, and reads a record more than is waiting.
        empty_s = (_EMPTY_POLL_BYTES + 3 * RECORD_BYTES) * self.byte_s + 4 * self.gap_s
        free = 1 - records_per_s * RECORD_BYTES * self.byte_s
        busy_s = (empty_s + self.scan_s) / free if free > 0 else float("inf")
        return max(busy_s, self.plc.poll_ms / 1000)


def address_of(port: str) -> tuple[str, int]:
    """No name is taken, since looking one up would hold up the control loop."""
    host, colon, number = port.partition(":")
    if colon and not 0 < int(number) < 2**16:
        raise ValueError(number)
    return str(ipaddress.IPv4Address(host)), int(number or MODBUS_PORT)
