"""The rules of docs/protocol.md in Python, which a board keeps whatever it speaks."""

import bisect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from station.config.line import CLOCK_COUNT_S
from station.hardware.channel import Channel
from station.hardware.protocol import Packet
from station.line import messages
from station.line.clocks import WRAP, signed
from station.line.messages import SILENCE_SHIFT, TAGS, Flags, Result, Role, Wiring

_MAX_PULSE_100US = 20_000
_STOP_DEBOUNCE_S = 0.001
_FLAGS = [flag.value for flag in Flags]


@dataclass(slots=True, eq=False)
class _Entry:
    output: int
    tag: int
    due: int
    """On a count that does not wrap."""
    push_at_s: float = math.inf
    """For a transfer push that has reached its position: when it stops waiting."""
    released: bool = False


@dataclass(slots=True)
class _Input:
    """An input that counts only once it has held, so that a spike of noise does nothing."""

    held: bool = False
    counts_at_s: float = math.inf

    def sample(self, raised: bool, now_s: float) -> None:
        if not raised or now_s >= self.counts_at_s:
            self.held, self.counts_at_s = raised, math.inf
        elif not self.held:
            self.counts_at_s = min(self.counts_at_s, now_s + _STOP_DEBOUNCE_S)


@dataclass(slots=True)
class _EncoderWatch:
    """A dead encoder is as silent as a stopped belt. Only the belt-running input tells which."""

    wired: bool = False
    """Whether that input has said that the belt runs, and so can be believed when it does not."""
    moved: bool = False
    excused: bool = True
    heard_s: float = 0

    def sample(self, moved: bool, running: bool, now_s: float) -> None:
        if moved or self.excused:
            self.heard_s = now_s
        self.moved |= moved
        self.excused = not running and (self.wired or not self.moved)


class BoardRules(ABC):
    """Its owner sets the inputs, and calls `run` after any change and by the times it asks for."""

    def __init__(
        self,
        on_output: Callable[[int, bool], None],
        boot_id: int = 1,
        queue_depth: int = 32,
        event_depth: int = 40,
        counters_from: tuple[int, int] = (0, 0),
    ) -> None:
        self.encoder_counts = 0
        self.eye_blocked = self.emergency_stop = False
        self.belt_running = True
        self.counting = False
        """Set while the count is sure to go on changing, to spare the calls that would check it."""
        self._on_output = on_output
        self._boot_id, self._queue_depth, self._event_depth = boot_id, queue_depth, event_depth
        self._first_count, self._first_us = counters_from
        self._channel: Channel | None = None
        self._session = 0
        self._late_counts = math.inf
        self._settings = messages.Configure(Wiring.NO_EYE, 0, 1000)
        self._no_encoder, self._silence_s = False, math.inf
        self._outputs: dict[int, messages.SetOutput] = {}
        self._off_at_s: dict[int, float] = {}
        self._queue: list[_Entry] = []
        """In the order in which they fall due."""
        self._armed = self._stop_latched = self._feed = self._eye = False
        self._stop, self._belt_stop, self._belt_run = _Input(), _Input(), _Input()
        self._encoder = _EncoderWatch()
        self._tag = 0
        self._front: int | None = None
        self._edge: tuple[float, int] | None = None
        self._now_s = self._heard_s = 0.0
        self._travel = self._position = 0

    @property
    def feeding(self) -> bool:
        if not (self._armed and self._feed):
            return False
        pushes = [output for output, s in self._outputs.items() if s.role == Role.TRANSFER]
        busy = pushes and [*self._off_at_s, *(entry.output for entry in self._queue)]
        return not pushes or not (self._eye or any(output in pushes for output in busy))

    def due(self) -> tuple[float, float]:
        """When it next has something to do: a time, and encoder counts from now."""
        times = [self._stop.counts_at_s, self._belt_stop.counts_at_s, self._belt_run.counts_at_s]
        times += self._off_at_s.values()
        if not self.counting:
            times.append(self._silent_at_s)
        counts = math.inf
        for entry in self._queue:
            if entry.push_at_s == math.inf:
                counts = entry.due - self._travel
                break
            times.append(entry.push_at_s)
        if self._channel:
            times.append(self._heard_s + self._timeout_s)
        if self._edge:
            times.append(self._edge[0] + self._settings.debounce_us / 1e6)
        if self._no_encoder:
            times.append((self._now_s // CLOCK_COUNT_S + counts + 0.01) * CLOCK_COUNT_S)
            counts = math.inf
        return min(times), counts

    @abstractmethod
    def run(self, now_s: float, received: bytes = b"") -> bytes:
        """Act on the inputs and on bytes from the host, and return the bytes for the host."""

    def power_off(self) -> None:
        self._disarm()

    @property
    @abstractmethod
    def _output_count(self) -> int: ...

    def _sense(self, now_s: float) -> None:
        self._now_s, before = now_s, self._position
        self._read_position()
        self._read_safety_inputs(moved=self._position != before)
        self._read_eye()

    def _act(self) -> None:
        for output, at_s in list(self._off_at_s.items()):
            if self._now_s >= at_s:
                self._switch_off(output)
        self._run_queue()
        if self._channel and self._now_s >= self._heard_s + self._timeout_s:
            self._end_session()

    def _begin_session(self, session: int, channel: Channel) -> None:
        self._disarm()
        self._session, self._channel, self._heard_s = session, channel, self._now_s
        self._outputs.clear()

    def _accept(self, packet: Packet) -> bool:
        """Obey a command, if it is the next one and there is room to answer it."""
        channel = self._channel
        has_room = channel is not None and channel.backlog < self._event_depth // 2
        if accepted := bool(channel and channel.receive(packet, self._now_s, has_room)):
            self._obey(packet.message)
        return accepted

    @property
    def _timeout_s(self) -> float:
        return self._settings.heartbeat_timeout_ms / 1000

    @property
    def _silent_at_s(self) -> float:
        watched = self._armed and not self._encoder.excused
        return self._encoder.heard_s + self._silence_s if watched else math.inf

    def _read_position(self) -> None:
        clocked = self._no_encoder
        self._travel = int(self._now_s // CLOCK_COUNT_S) if clocked else self.encoder_counts
        self._position = (self._first_count + self._travel) % WRAP

    def _may_arm(self) -> bool:
        blind = self._no_encoder and self._belt_stop.held
        return not (self._stop_latched or blind)

    def _read_safety_inputs(self, moved: bool) -> None:
        self._stop.sample(self.emergency_stop, self._now_s)
        self._belt_stop.sample(not self.belt_running, self._now_s)
        self._belt_run.sample(self.belt_running, self._now_s)
        self._encoder.wired |= self._belt_run.held
        self._encoder.sample(moved, self.belt_running, self._now_s)
        newly_stopped = self._stop.held and not self._stop_latched
        self._stop_latched |= newly_stopped
        silent = self._now_s >= self._silent_at_s
        if newly_stopped or silent or (self._armed and not self._may_arm()):
            self._disarm()
            self._report_status(0)

    def _read_eye(self) -> None:
        if self.eye_blocked == self._eye or self._settings.wiring & Wiring.NO_EYE:
            self._edge = None
            return
        self._edge = self._edge or (self._now_s, self._position)
        since_s, position = self._edge
        if self._now_s < since_s + self._settings.debounce_us / 1e6:
            return
        self._eye, self._edge = self.eye_blocked, None
        if self._eye:
            self._tag = self._tag % (TAGS - 1) + 1
        self._report(messages.Eye(position, self._time_us(since_s), self._tag, self._eye))
        if not self._eye and self._front is not None and self._channel:
            middle = self._front + signed(position - self._front) // 2
            for output, setting in sorted(self._outputs.items()):
                if setting.role in (Role.TRIGGER, Role.TRANSFER):
                    self._enqueue(output, self._tag, (middle + setting.offset) % WRAP)
        self._front = position if self._eye and self._armed else None

    def _obey(self, command: object) -> None:
        match command:
            case messages.Configure():
                self._disarm()
                self._settings = command
                self._no_encoder = bool(command.wiring & Wiring.NO_ENCODER)
                silence = command.wiring >> SILENCE_SHIFT
                self._silence_s = CLOCK_COUNT_S * 2**silence if silence else math.inf
                self._read_position()
            case messages.SetOutput() if command.output < self._output_count and not self._armed:
                self._outputs[command.output] = command
            case messages.Ping(token, feed):
                self._heard_s, self._feed = self._now_s, feed
                self._report_status(token)
            case messages.Arm():
                self._encoder = _EncoderWatch(wired=self._belt_run.held)
                self._encoder.sample(False, self.belt_running, self._now_s)
                self._armed = self._may_arm()
            case messages.Disarm():
                self._disarm()
            case messages.Reset():
                self._stop_latched &= self.emergency_stop
            case messages.Fire(output, tag, position):
                self._enqueue(output, tag, position)
            case messages.Cancel(output, tag):
                for entry in [e for e in self._queue if (e.output, e.tag) == (output, tag)]:
                    self._queue.remove(entry)
                    self._report_outcome(output, tag, Result.CANCELLED)
            case messages.Release(tag):
                for entry in self._queue:
                    entry.released |= entry.tag == tag

    def _enqueue(self, output: int, tag: int, position: int) -> None:
        in_use = output in self._outputs and self._outputs[output].role != Role.UNUSED
        if not (self._armed and in_use and len(self._queue) < self._queue_depth):
            self._report_outcome(output, tag, Result.REFUSED)
        elif signed(position - self._position) < 0:
            self._report_outcome(output, tag, Result.MISSED)
        else:
            due = self._travel + signed(position - self._position)
            bisect.insort(self._queue, _Entry(output, tag, due), key=attrgetter("due"))

    def _run_queue(self) -> None:
        reached = []
        for entry in self._queue:
            if entry.due <= self._travel:
                reached.append(entry)
            elif entry.push_at_s < math.inf:
                entry.push_at_s = math.inf  # the belt has rolled back
            else:
                break
        for entry in reached:
            setting = self._outputs[entry.output]
            late = entry.push_at_s == math.inf and self._travel - entry.due > self._late_counts
            if setting.role == Role.TRANSFER and not late:
                entry.push_at_s = min(entry.push_at_s, self._now_s + setting.hold_ms / 1000)
                if not entry.released and self._now_s < entry.push_at_s:
                    continue
            self._queue.remove(entry)
            if late or entry.output in self._off_at_s:  # which would lengthen its on-time
                self._report_outcome(entry.output, entry.tag, Result.MISSED)
                continue
            pulse_s = min(setting.pulse_100us, _MAX_PULSE_100US) / 1e4
            self._off_at_s[entry.output] = self._now_s + pulse_s
            self._on_output(entry.output, True)
            self._report_outcome(entry.output, entry.tag, Result.FIRED)

    def _switch_off(self, output: int) -> None:
        del self._off_at_s[output]
        self._on_output(output, False)

    def _disarm(self) -> None:
        self._armed = self._feed = False
        self._front = None
        self._queue.clear()
        for output in list(self._off_at_s):
            self._switch_off(output)

    def _end_session(self) -> None:
        """The feeder stops and nothing more is scheduled, but the queue runs on."""
        self._session, self._channel, self._feed = 0, None, False

    def _time_us(self, time_s: float) -> int:
        return (self._first_us + round(time_s * 1e6)) % WRAP

    def _report_status(self, token: int) -> None:
        running = not self._belt_stop.held
        levels = self._armed, self._stop_latched, running, self._eye, self.feeding
        flags = sum(itertools.compress(_FLAGS, levels))
        self._report(messages.Status(self._position, self._time_us(self._now_s), token, flags))

    def _report_outcome(self, output: int, tag: int, result: Result) -> None:
        time_us = self._time_us(self._now_s)
        self._report(messages.Outcome(self._position, time_us, tag, output, result))

    def _report(self, event: messages.Event) -> None:
        if self._channel and self._channel.backlog >= self._event_depth:
            self._end_session()  # the host would have a gap in its account
        elif self._channel:
            self._channel.send(event)
