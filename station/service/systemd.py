"""Messages to systemd, for `Type=notify` and its watchdog."""

import contextlib
import os
import socket


def notify(message: str) -> None:
    """Does nothing outside systemd, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
            contextlib.suppress(OSError),
        ):
            abstract = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(message.encode(), socket.MSG_DONTWAIT, abstract)
