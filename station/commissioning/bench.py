"""The motor board on its own, with no sorting: for `jog` and `check`."""

import contextlib
import math
import select
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from station.config.line import LineConfig
from station.errors import InputError, StationError
from station.hardware.board import wait_s
from station.hardware.drivers import open_board
from station.hardware.session import BOOT_S
from station.line import messages
from station.line.clocks import BoardClock, Odometer, Window
from station.line.controller import PING_S, station_name
from station.line.messages import TAGS, Command, Event, Flags, Result, Role, Wiring
from station.line.setup import board_setup

_ANSWER_S = 1.0
_BY_HAND = ~Wiring.NO_ENCODER  # only flags, so that neither a stop nor a silent encoder disarms it


class Bench:
    """The feeder stays off, and the board fires nothing by itself. Positions are in counts."""

    def __init__(self, config: LineConfig) -> None:
        self.commands: list[Command] = []
        self.board = open_board(config, self)
        self.odometer = Odometer(mm_per_count=1)
        self.flags: Flags | None = None
        self.edges: list[tuple[float, bool]] = []
        self.weights: list[tuple[float, messages.Weight]] = []
        self.pressed: set[int] = set()
        self.round_trips_s: list[float] = []
        self._config = config
        self._outcomes: list[tuple[int, Window]] = []
        self._clock = BoardClock()
        self._pings: dict[int, float] = {}
        self._problem: str | None = None
        self._token, self._pinged_s = 0, 0.0

    def connected(self, boot_id: int) -> None:
        self.commands[:] = map(_by_hand, board_setup(self._config))

    def disconnected(self, detail: str) -> None:
        self._problem = detail

    def handle(self, event: Event, now_s: float) -> None:
        counts = self.odometer.update(event.position, event.time_us)
        token = event.token if isinstance(event, messages.Status) else 0
        asked_s = self._pings.pop(token, -math.inf)
        self._clock.observe(self.odometer.time_s, now_s, asked_s)
        if asked_s > -math.inf:
            self.round_trips_s.append(now_s - asked_s)
        if isinstance(event, messages.Status):
            self.flags = Flags(event.flags)
        elif isinstance(event, messages.Eye):
            self.edges.append((counts, event.blocked))
        elif isinstance(event, messages.Weight):
            self.weights.append((counts, event))
        elif isinstance(event, messages.Button):
            self.pressed.add(event.lamp)
        else:
            self._outcomes.append((event.result, self._clock.to_host(self.odometer.time_s)))

    def tick(self, now_s: float) -> None:
        if now_s - self._pinged_s >= max(PING_S, self._config.poll_s):
            self._token = self._token % (TAGS - 1) + 1
            self._pinged_s = self._pings[self._token] = now_s
            self.commands.append(messages.Ping(self._token, feed=False))

    def run_until(
        self,
        done: Callable[[], object],
        seconds: float = math.inf,
        meanwhile: Callable[[], None] | None = None,
    ) -> bool:
        """`meanwhile` is called in place of waiting, and must return within a few milliseconds."""
        deadline_s = time.monotonic() + seconds
        while not done():
            if time.monotonic() > deadline_s:
                return False
            self.board.write(time.monotonic())
            if self._problem:
                raise StationError(
                    f"The board at {self._config.board.port} does not answer: {self._problem}."
                )
            port, most_s = self.board.fileno(), wait_s(self.board, 0 if meanwhile else PING_S / 2)
            if port is not None and select.select([port], [], [], most_s)[0]:
                self.board.read()
            if meanwhile:
                meanwhile()
        return True

    def fire(self, name: str) -> None:
        """Pulse an outlet, a station's trigger or the transfer push, once."""
        outputs = named_outputs(self._config)
        if name not in outputs:
            raise InputError(f"There is no output {name!r}. Use one of: {', '.join(outputs)}.")
        self.arm()
        self.pulse(name)
        setup = {
            c.output: c for c in board_setup(self._config) if isinstance(c, messages.SetOutput)
        }
        self.run_until(lambda: False, setup[outputs[name]].pulse_100us / 1e4 + 0.05)

    def arm(self) -> None:
        self.commands += [messages.Reset(), messages.Arm()]
        if not self.run_until(lambda: self.flags and self.flags & Flags.ARMED, _ANSWER_S):
            raise StationError("The emergency stop is open. Release it, or check its wiring.")
        self.run_until(lambda: False, 4 * PING_S)

    def pulse(self, name: str, meanwhile: Callable[[], None] | None = None) -> Window:
        """Start a pulse from the armed board, and return when it began, on the host's clock."""
        # On a moving belt, a position that the board has only just reported is already past.
        ahead = self.odometer.position_mm + max(self.odometer.speed_mm_s, 0) * 0.2
        output = named_outputs(self._config)[name]
        self._outcomes.clear()
        self.commands.append(messages.Fire(output, 1, self.odometer.to_counts(ahead)))
        if (
            not self.run_until(lambda: self._outcomes, _ANSWER_S, meanwhile)
            or self._outcomes[0][0] != Result.FIRED
        ):
            raise StationError(
                f"The board did not fire {name}. Hold the belt's speed steady, or stop it."
            )
        return self._outcomes[0][1]


@contextlib.contextmanager
def bench(config: LineConfig) -> Iterator[Bench]:
    if config.simulated:
        raise InputError(
            "This line's board is simulated, and exists only while `station run` does."
        )
    made = Bench(config)
    with contextlib.closing(made.board):
        made.run_until(lambda: made.flags is not None, 2 * BOOT_S)
        try:
            yield made
        finally:
            made.commands.append(messages.Disarm())
            with contextlib.suppress(StationError):
                made.run_until(lambda: False, 0.05 + 3 * config.poll_s)  # for that to arrive


def named_outputs(config: LineConfig) -> dict[str, int]:
    triggers = {
        station_name(i): station.trigger_output
        for i, station in enumerate(config.stations)
        if station.trigger_output is not None and station.camera.trigger != "free"
    }
    transfer = {"transfer": config.transfer.output} if config.transfer else {}
    paddles = {p.name + f"/{p.lane + 1}" * (config.lanes > 1): p.output for p in config.paddles}
    outlets = config.outlets.items()
    signals = {f"{n}/full": o.full_output for n, o in outlets if o.full_output is not None}
    return triggers | transfer | paddles | signals


def _by_hand(command: Command) -> Command:
    if isinstance(command, messages.Configure):  # so that the belt need not be running
        return replace(command, wiring=command.wiring & _BY_HAND)
    return replace(command, role=Role.MOTOR) if isinstance(command, messages.SetOutput) else command
