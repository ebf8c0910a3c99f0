"""The Arduino, on its USB cable."""

import time

from station.config.line import LineConfig
from station.hardware.board import Host
from station.hardware.cable import CabledBoard
from station.hardware.link import BOOTLOADER_S, Link
from station.hardware.ports import Port, SerialPort
from station.hardware.session import fresh_session
from station.line.setup import outputs_needed


class SerialBoard(CabledBoard[Link]):
    def __init__(self, config: LineConfig, host: Host, device: str | None = None) -> None:
        """`device` replaces the config's port, as the simulated board's pty does."""
        timeout_s = config.board.heartbeat_timeout_ms / 1000
        super().__init__(Link(host, timeout_s, outputs_needed(config), fresh_session()))
        self._device, self._baud = device or config.board.port, config.board.baud
        self._bootloader_s = 0.0 if device else BOOTLOADER_S

    def _open(self) -> Port:
        port = SerialPort(self._device, self._baud)
        self.link.opened(time.monotonic(), self._bootloader_s)
        return port
