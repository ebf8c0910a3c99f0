"""The kernel's limits on the memory that frames arrive in. The installer raises both."""

import math
from pathlib import Path

from station.commissioning.findings import Untried
from station.errors import StationError

USBFS = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
RECEIVE_BUFFER = Path("/proc/sys/net/core/rmem_max")
_MIB = 2**20


def usb_memory(buffers_bytes: float) -> str:
    """One limit covers every USB camera's buffers together."""
    allowed_mb, needed_mb = _number_in(USBFS), math.ceil(buffers_bytes / _MIB)
    if allowed_mb == 0:
        return "USB memory has no limit"
    if allowed_mb < needed_mb:
        raise StationError(
            f"The USB cameras' buffers take {needed_mb} MB, and usbfs_memory_mb is {allowed_mb}. "
            f"Run systemd/install.sh again, or write a greater number to {USBFS}."
        )
    return f"{needed_mb} of {allowed_mb} MB of USB memory"


def receive_buffer(frame_bytes: float) -> str:
    """A GigE camera sends a frame in one burst, which must fit while the computer is busy."""
    allowed_bytes = _number_in(RECEIVE_BUFFER)
    if allowed_bytes < frame_bytes:
        raise StationError(
            f"A GigE frame is {frame_bytes:.0f} bytes, and net.core.rmem_max is {allowed_bytes}. "
            "Run systemd/install.sh again, or raise it in /etc/sysctl.d."
        )
    return f"a receive buffer holds {allowed_bytes / frame_bytes:.1f} frames"


def _number_in(path: Path) -> int:
    try:
        return int(path.read_text())
    except OSError as error:
        raise Untried(f"{path} cannot be read: {error.strerror}.") from None
