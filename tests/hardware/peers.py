"""Stand-ins for devices: GenTL producers, and a board on a pty."""

import contextlib
import importlib.util
import os
import select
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
    """The simulated board behind a pty, which `link` names as udev would."""

    def __init__(self, link, boot_id=1):
        self.pulses = []
        self.board = SimulatedBoard(lambda output, on: on and self.pulses.append(output), boot_id)
        self._cable, self._port = os.openpty()
        tty.setraw(self._port)
        self._link, self._plugged = link, True
        link.symlink_to(os.ttyname(self._port))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        start_s = time.monotonic()
        while self._plugged:
            ready = select.select([self._cable], [], [], 0.001)[0]
            received = os.read(self._cable, 4096) if ready else b""
            os.write(self._cable, self.board.run(time.monotonic() - start_s, received))

    def close(self):
        self._plugged = False
        self._thread.join()
        self._link.unlink()
        os.close(self._cable)
        os.close(self._port)


def plugged(link, boot_id=1):
    return contextlib.closing(Plugged(link, boot_id))
