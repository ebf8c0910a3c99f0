"""What the controller and the motor board say to each other. docs/protocol.md has the rules.

Only a PLC knows Lamp, Weight and Button, which docs/plc.md has.
Positions are encoder counts and times are microseconds, both as 32-bit counters that wrap.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

TAGS = 2**16
NO_FRUIT = 0
"""A tag that the board gives to none."""
UNKNOWN = 2**16 - 1
"""In a Weight, for a cup or a reading."""


class Role(IntEnum):
    UNUSED = 0
    MOTOR = 1
    TRIGGER = 2
    """The board fires it by itself, `offset` after each fruit's middle passes the photo-eye."""
    TRANSFER = 3
    """Likewise, but once there it waits for Release or `hold_ms`, and holds the feeder."""


class Wiring(IntFlag):
    NO_ENCODER = 1
    EYE_ACTIVE_LOW = 2
    FEEDER_ACTIVE_LOW = 4
    NO_EYE = 8


SILENCE_SHIFT = 4
"""Above its flags, `wiring` holds an n: the encoder may be silent for 64 µs x 2**n."""


class Flags(IntFlag):
    ARMED = 1
    EMERGENCY_STOP = 2
    """Stays set until Reset arrives with the input closed."""
    BELT_RUNNING = 4
    EYE_BLOCKED = 8
    FEEDING = 16


class Result(IntEnum):
    FIRED = 0
    MISSED = 1
    REFUSED = 2
    CANCELLED = 3


@dataclass(frozen=True, slots=True)
class Configure:
    wiring: int
    debounce_us: int
    heartbeat_timeout_ms: int


@dataclass(frozen=True, slots=True)
class SetOutput:
    output: int
    role: int
    active_low: bool
    pulse_100us: int
    offset: int = 0
    hold_ms: int = 0
    servo_rest_us: int = 0
    servo_out_us: int = 0


@dataclass(frozen=True, slots=True)
class Ping:
    token: int
    feed: bool


@dataclass(frozen=True, slots=True)
class Arm:
    pass


@dataclass(frozen=True, slots=True)
class Disarm:
    pass


@dataclass(frozen=True, slots=True)
class Reset:
    pass


@dataclass(frozen=True, slots=True)
class Fire:
    output: int
    tag: int
    position: int


@dataclass(frozen=True, slots=True)
class Cancel:
    output: int
    tag: int


@dataclass(frozen=True, slots=True)
class Release:
    tag: int


@dataclass(frozen=True, slots=True)
class Lamp:
    lamp: int
    lit: bool


@dataclass(frozen=True, slots=True)
class Status:
    position: int
    time_us: int
    token: int
    """The Ping's, or 0 when the board speaks of its own accord."""
    flags: int


@dataclass(frozen=True, slots=True)
class Eye:
    position: int
    time_us: int
    tag: int
    blocked: bool


@dataclass(frozen=True, slots=True)
class Outcome:
    position: int
    time_us: int
    tag: int
    output: int
    result: int


@dataclass(frozen=True, slots=True)
class Weight:
    position: int
    time_us: int
    lane: int
    cup: int
    """How many have been weighed since the chain's marked cup."""
    decigrams: int
    """The cup and all that is in it."""


@dataclass(frozen=True, slots=True)
class Button:
    position: int
    time_us: int
    lamp: int


Command = Configure | SetOutput | Ping | Arm | Disarm | Reset | Fire | Cancel | Release | Lamp
Event = Status | Eye | Outcome | Weight | Button
