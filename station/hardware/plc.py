"""A PLC, over Modbus TCP or RTU."""

from station.config.board import Plc, address_of
from station.config.line import LineConfig
from station.hardware.board import Host
from station.hardware.cable import CabledBoard
from station.hardware.plc_link import PlcLink
from station.hardware.ports import Port, SerialPort, TcpPort
from station.hardware.session import fresh_session

# Modbus RTU keeps to eleven bits a byte, with a second stop bit where there is no parity.
_PARITY_AND_STOP_BITS = {"even": ("E", 1), "odd": ("O", 1), "none": ("N", 2)}


class PlcBoard(CabledBoard[PlcLink]):
    def __init__(self, config: LineConfig, plc: Plc, host: Host, device: str | None = None) -> None:
        """`device` replaces the config's port, as the simulated PLC's address or pty does."""
        super().__init__(PlcLink(host, config, plc, fresh_session()))
        self._board, self._device = config.board, device or config.board.port
        self._parity = "none" if device else plc.parity  # a pty refuses any

    def _open(self) -> Port:
        if self._board.over_tcp:
            return TcpPort(address_of(self._device), self._board.heartbeat_timeout_ms / 1000)
        return SerialPort(self._device, self._board.baud, *_PARITY_AND_STOP_BITS[self._parity])
