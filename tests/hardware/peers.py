"""Stand-ins for devices: GenTL producers, and a board on a pty."""

import contextlib
import fcntl
import importlib.util
import os
import select
import struct
import termios
import threading
import time
import tty
from pathlib import Path

from station.sim.board import SimulatedBoard
from tests.support import needs

COLOUR_SERIALS = "SN_InterfaceA_1", "SN_InterfaceB_1"


def viky():
    package = importlib.util.find_spec("genicam")
    needs(package, "genicam is absent")
    return Path(package.submodule_search_locations[0]) / "viky.cti"


def tlsimu():
    path = Path(os.environ.get("STATION_TEST_TLSIMU", "absent"))
    needs(path.is_file(), "TLSimu.cti is absent: set STATION_TEST_TLSIMU, as .ci/run does")
    return path


class Plugged:
    """The simulated board behind a pty, which `link` names as udev would.

    Opening the port sends it through a bootloader, which any byte holds for that long again.
    """

    def __init__(self, link, boot_id=1, bootloader_s=0.05):
        self.pulses, self.to_bootloader, self.on_pulse = [], b"", lambda output: None
        self.board = SimulatedBoard(self._switched, boot_id)
        self._cable, self._port = os.openpty()
        tty.setraw(self._port)
        fcntl.ioctl(self._cable, termios.TIOCPKT, struct.pack("i", 1))  # to hear of each opening
        self._link, self._plugged, self._bootloader_s = link, True, bootloader_s
        link.symlink_to(os.ttyname(self._port))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _switched(self, output, on):
        if on:
            self.pulses.append(output)
            self.on_pulse(output)

    def _serve(self):
        start_s, boots_at_s = time.monotonic(), None
        while self._plugged:
            ready = select.select([self._cable], [], [], 0.001)[0]
            packet = os.read(self._cable, 4096) if ready else b"\0"
            received, now_s = packet[1:], time.monotonic()
            # A pty has no DTR, but pyserial empties its input as it opens it.
            if packet[0] & termios.TIOCPKT_FLUSHREAD or (boots_at_s and received):
                self.to_bootloader += received
                boots_at_s = now_s + self._bootloader_s
                self.board.power_off()
                self.board._end_session()
            elif boots_at_s and now_s >= boots_at_s:
                boots_at_s = None
                os.write(self._cable, self.board._welcome())
            elif not boots_at_s:
                os.write(self._cable, self.board.run(now_s - start_s, received))

    def close(self):
        self._plugged = False
        self._thread.join()
        self._link.unlink()
        os.close(self._cable)
        os.close(self._port)


def plugged(link, boot_id=1, **settings):
    return contextlib.closing(Plugged(link, boot_id, **settings))
