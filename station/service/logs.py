"""Structured logs, written by a thread of their own so that a stalled journal delays nothing."""

import atexit
import contextlib
import logging
import queue
import sys
import threading
from collections.abc import Callable

import structlog

_BACKLOG = 10_000


class _Writer:
    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._write, name="logs", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def msg(self, line: str | None) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(line)

    debug = info = warning = error = critical = msg

    def close(self) -> None:
        self.msg(None)
        self._thread.join(timeout=1)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            with contextlib.suppress(OSError):
                print(line, file=sys.stderr, flush=True)


class _Relay(logging.Handler):
    """Makes an entry of each Python warning, and of whatever a library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        text, log = record.getMessage().strip(), structlog.get_logger()
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(text, source=record.name, exc_info=record.exc_info)


def start_logging(level: int = logging.INFO) -> None:
    """JSON lines for the journal or a pipe, and plain lines for a terminal."""
    writer = _Writer()
    _configure(level, lambda *_: writer)


def start_child_logging() -> None:
    """For the service's other processes. It starts no thread, so one that forks may call it."""
    _configure(logging.WARNING, structlog.WriteLoggerFactory(sys.stderr))


def _configure(level: int, writers: Callable[..., object]) -> None:
    as_text = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else None
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            as_text or structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=writers,
    )
    logging.basicConfig(handlers=[_Relay(logging.WARNING)], force=True)
    logging.captureWarnings(True)
