"""The faults that can be injected. Each is given as its chance for each fruit fed."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from station.errors import InputError


@dataclass(frozen=True, slots=True)
class Faults:
    lost_frame: float = 0
    late_frame: float = 0
    doubled_frame: float = 0
    stray_frame: float = 0
    corrupt_byte: float = 0
    speed_change: float = 0
    belt_stop: float = 0
    close_pair: float = 0
    link_drop: float = 0
    board_reset: float = 0
    emergency_stop: float = 0
    jam: float = 0
    dead_encoder: float = 0

    @classmethod
    def named(cls, chances: Mapping[str, float]) -> "Faults":
        for name in chances:
            if name not in NAMES:
                raise InputError(f"There is no fault {name!r}. Use one of: {', '.join(NAMES)}.")
        return cls(**chances)


NAMES = tuple(field.name for field in fields(Faults))
