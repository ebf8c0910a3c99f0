"""The service on devices that share no code with the shipped ones: `python -m ... CONFIG`.

The board has no port and no wire format, and is polled, as a PLC is.
"""

import contextlib
import heapq
import itertools
import logging
import sys
import time
from pathlib import Path

import structlog

from station.config.line import load_line
from station.hardware.camera import Capture
from station.line import messages
from station.line.messages import Eye, Flags, Outcome, Result, Role, Status
from station.service.logs import start_logging
from station.service.service import serve
from station.vision.sample_fruit import sample_frame

FRUIT_MM, PITCH_MM = 70, 400
LATE_S = 0.25  # the most by which a software trigger follows the board's, on a busy machine


class PolledBoard:
    """A belt at a steady speed, with a fruit every PITCH_MM while it is told to feed."""

    connected, queue_depth, damaged_packets, due_s = False, None, 0, float("inf")

    def __init__(self, belt, host):
        self.struck_mm = []
        """Each stroke's output, and how far its fruit's middle then was from the photo-eye."""
        self._host, self._per_mm = host, belt.counts_per_mm
        self._per_s, self._start_s = belt.speed_mm_s * belt.counts_per_mm, time.monotonic()
        self._flags, self._triggers, self._middles = Flags.BELT_RUNNING, {}, {}
        self._coming, self._order, self._clear_at = [], itertools.count(), 0

    def fileno(self):
        return None

    def write(self, now_s):
        if not self.connected:
            self.connected = True
            self._host.connected(boot_id=1)
        self._host.tick(now_s)
        commands, self._host.commands[:] = self._host.commands[:], []
        position = int((time.monotonic() - self._start_s) * self._per_s) + 1
        while self._coming and self._coming[0][0] < position:
            self._host.handle(heapq.heappop(self._coming)[2], time.monotonic())
        for command in commands:
            self._obey(command, position)

    def close(self):
        loaded = any(name.startswith("station.sim") for name in sys.modules)
        structlog.get_logger().info("strokes", struck_mm=self.struck_mm, simulator_loaded=loaded)

    def _obey(self, command, position):
        match command:
            case messages.SetOutput(role=Role.TRIGGER):
                self._triggers[command.output] = command.offset
            case messages.Arm():
                self._flags |= Flags.ARMED
            case messages.Disarm():
                self._flags &= ~Flags.ARMED
            case messages.Ping(token, feed):
                self._at(position, Status, token, self._flags)
                if feed and position >= self._clear_at:
                    self._feed(position)
            case messages.Fire(output, tag, at) if at >= position:
                self.struck_mm.append((output, (at - self._middles[tag]) / self._per_mm))
                self._at(at, Outcome, tag, output, Result.FIRED)

    def _feed(self, front):
        tag, length = len(self._middles) + 1, round(FRUIT_MM * self._per_mm)
        self._middles[tag], self._clear_at = front + length // 2, front + PITCH_MM * self._per_mm
        self._at(front, Eye, tag, True)
        self._at(front + length, Eye, tag, False)
        for output, offset in self._triggers.items():
            self._at(self._middles[tag] + offset, Outcome, tag, output, Result.FIRED)

    def _at(self, position, kind, *fields):
        event = kind(position, round(1e6 * position / self._per_s), *fields)
        heapq.heappush(self._coming, (position, next(self._order), event))


class StillCamera:
    """Shows the same fruit whenever it is triggered."""

    serial, incomplete = None, 0

    def __init__(self):
        self._pixels, self._triggered_s = sample_frame(320, 240, "BayerRG8"), None

    def trigger(self):
        self._triggered_s = time.monotonic()

    @contextlib.contextmanager
    def capture(self, timeout_s):
        at_s, self._triggered_s = self._triggered_s, None
        if at_s is None:
            time.sleep(timeout_s)
        yield at_s and Capture(self._pixels, "BayerRG8", (at_s - LATE_S, at_s), at_s)

    def close(self):
        pass


class PolledDevices:
    def __init__(self, setup):
        self._belt = setup.config.belt

    def board(self, host):
        return PolledBoard(self._belt, host)

    def camera(self, station):
        return StillCamera

    def prepare(self, program, measurers):
        return lambda: None

    def witness(self, record):
        pass

    def status(self):
        return {}

    def close(self):
        pass


if __name__ == "__main__":
    start_logging(logging.INFO)
    path = Path(sys.argv[1])
    serve(load_line(path), PolledDevices, path)
