"""What the service's helper processes run. It is not a command for people."""

import json
import os
import signal
import sqlite3
import sys
import threading
from functools import partial

import structlog

from station.config.line import LineConfig
from station.errors import StationError
from station.service.logs import start_child_logging

# Not in `main`, since each job of the console's is spawned with this module imported but not run.
start_child_logging()


def main(name: str) -> None:
    os.nice(10)
    brief = json.loads(sys.stdin.readline())
    config = LineConfig.model_validate(brief["config"])
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    if name == "mqtt" and config.mqtt:
        from station.records.mqtt import publish_for_ever

        publish_for_ever(config, config.mqtt, partial(print, flush=True))
    elif config.console:
        from station.console.app import serve

        serve(config, config.console, brief["login_token"])


def _end_with_the_service() -> None:
    sys.stdin.read()
    os.killpg(0, signal.SIGKILL)  # its own process group, which any retraining is in too


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (StationError, OSError, sqlite3.Error) as error:
        structlog.get_logger().error(f"the {sys.argv[1]} stopped", problem=str(error))
        os._exit(1)  # the thread that reads stdin would hold up an ordinary exit
