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
    # Only on rollers, where `close_pair` is two fruit in a cup.
    hop: float = 0
    swap: float = 0
    stuck: float = 0
    missed_cup: float = 0
    stray_pulse: float = 0
    # Only with a weigh cell.
    lost_weight: float = 0
    dirty_cup: float = 0

    @classmethod
    def named(cls, chances: Mapping[str, float], rollers: bool = False) -> Faults:
        known = (*ROLLER_NAMES, *WEIGHER_NAMES) if rollers else NAMES
        for name in chances:
            if name not in known:
                where = " on a belt" * (name in _ALL)
                raise InputError(
                    f"There is no fault {name!r}{where}. Use one of: {', '.join(known)}."
                )
        return cls(**chances)


_ALL = tuple(field.name for field in fields(Faults))
ROLLER_NAMES, WEIGHER_NAMES = _ALL[: _ALL.index("lost_weight")], _ALL[_ALL.index("lost_weight") :]
NAMES = ROLLER_NAMES[: ROLLER_NAMES.index("hop")]
