"""The service on a simulated line, run and watched from outside as an operator would."""

import contextlib
import logging
import multiprocessing
import socket
import sys
import time
from collections.abc import Iterator

from station.config.line import LineConfig
from station.errors import StationError
from station.service.control import Json, ask

_POLL_S = 0.25


@contextlib.contextmanager
def running(config: LineConfig, login_token: str | None) -> Iterator[None]:
    """Start the service in a process of its own, and wait until it is ready."""
    process = multiprocessing.get_context("spawn").Process(
        target=_serve, args=(config, login_token)
    )
    process.start()
    try:
        while not is_ready(config):
            if not process.is_alive():
                raise StationError("The simulated line did not start.")
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.join()


def watch(config: LineConfig, attended: bool) -> Iterator[Json]:
    """Start the feeder, and yield the status until the last fruit and carton are counted.

    `attended` stands in for the operator who resets the line after an injected fault.
    """
    status = ask(config.state_dir, "start")
    while True:
        yield status
        simulation = status["simulation"]
        uncounted = any(drop["full"] or drop["coming"] for drop in status["drops"])
        if (
            simulation["fed"] == config.simulation.count
            and not simulation["on_belt"]
            and not uncounted
        ):
            return
        time.sleep(_POLL_S)
        status = ask(config.state_dir, "status")
        if attended and any(alarm["effect"] == "latches" for alarm in status["alarms"]):
            ask(config.state_dir, "reset")
            with contextlib.suppress(StationError):  # the fault is still there
                ask(config.state_dir, "start")


def is_ready(config: LineConfig) -> bool:
    try:
        status = ask(config.state_dir, "status")
        if config.console and not status["alarms"]:
            socket.create_connection((config.console.host, config.console.port)).close()
        return bool(status["state"] == "stopped")
    except StationError, OSError:
        return False


def _serve(config: LineConfig, login_token: str | None) -> None:
    from station.service.logs import start_logging
    from station.service.service import serve
    from station.sim.devices import PRELOAD, SimulatedDevices

    start_logging(logging.ERROR)
    try:
        serve(config, SimulatedDevices, login_token=login_token, preload=PRELOAD)
    except StationError as error:
        sys.exit(str(error))
