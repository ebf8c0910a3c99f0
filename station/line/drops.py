"""Between the packer and the people: full lamps, carton changers, buttons and alarms."""

from collections.abc import Callable

from station.config.line import LineConfig, Outlet
from station.errors import InputError, StationError
from station.line.alarms import Alarms, Kind
from station.line.cartons import Ending
from station.line.clocks import Odometer
from station.line.messages import NO_FRUIT, Cancel, Command, Fire, Lamp, Outcome, Result
from station.line.packing import Packer

_FALL_S = 0.25  # after its stroke, for a carton's last fruit to land before the carton moves


class Drops:
    def __init__(
        self,
        config: LineConfig,
        packer: Packer,
        odometer: Odometer,
        alarms: Alarms,
        send: Callable[[Command], None],
    ) -> None:
        self._config, self._packer, self._odometer = config, packer, odometer
        self._alarms, self._send = alarms, send
        outlets = config.outlets.items()
        self._lamps = {o.lamp: name for name, o in outlets if o.lamp is not None}
        self._by_signal = {o.full_output: name for name, o in outlets if o.full_output is not None}
        self._lit: dict[int, bool] = {}
        self._pulsing: set[str] = set()
        self._signalled_s: dict[str, float] = {}
        self._tended: int | None = None
        """The packer's revision, while nothing is to be done until that changes."""

    def restart(self) -> None:
        """The board has forgotten what it was told."""
        self._tended = None
        self._lit.clear()
        self._pulsing.clear()

    def close(self, outlet: str) -> None:
        """End an outlet's carton short."""
        if self._known(outlet) not in self._packer.cartons:
            raise StationError(f"No carton is begun at {outlet}.")
        self._packer.close(outlet, Ending.BY_HAND)

    def emptied(self, outlet: str) -> None:
        """An outlet's closed carton has been changed for an empty one."""
        if not self._packer.is_full(self._known(outlet)):
            raise StationError(f"{outlet} is not full. To end its carton short, close it first.")
        self._packer.emptied(outlet)
        self._signalled_s.pop(outlet, None)
        if (
            outlet in self._pulsing
            and (output := self._config.outlets[outlet].full_output) is not None
        ):
            self._send(Cancel(output, NO_FRUIT))  # or the changer would move the new one

    def pressed(self, lamp: int) -> None:
        """A button that is not lit does nothing, since anyone may lean on it."""
        if self._lit.get(lamp) and self._packer.is_full(self._lamps[lamp]):
            self.emptied(self._lamps[lamp])

    def takes(self, outcome: Outcome, now_s: float) -> bool:
        """Whether this is of a full signal. One that did not fire is sent again."""
        if (name := self._by_signal.get(outcome.output)) is None:
            return False
        self._pulsing.discard(name)
        if outcome.result == Result.FIRED and self._packer.is_full(name):
            self._signalled_s[name] = now_s
        return True

    def tend(self, now_s: float, armed: bool) -> None:
        packer = self._packer
        if self._tended == packer.revision:
            return
        waiting = [name for name in packer.cartons if packer.is_full(name)]
        self._tended = None if waiting else packer.revision
        for name in waiting:
            self._signal(name, self._config.outlets[name], now_s, armed)
        for lamp, name in self._lamps.items():
            if self._lit.get(lamp) != (full := packer.is_full(name)):
                self._lit[lamp] = full
                self._send(Lamp(lamp, full))
        unsure = [name for name, carton in packer.cartons.items() if carton.unsure]
        blocked = sorted({name for partners in packer.blocked for name in partners})
        for kind, names in ((Kind.CARTON_UNSURE, unsure), (Kind.OUTLETS_FULL, blocked)):
            self._alarms.show(kind, bool(names), detail=", ".join(names))

    def _signal(self, name: str, outlet: Outlet, now_s: float, armed: bool) -> None:
        if name in self._signalled_s:
            if outlet.change_s is not None and now_s >= self._signalled_s[name] + outlet.change_s:
                self.emptied(name)
        elif outlet.full_output is None:
            self._signalled_s[name] = now_s
        elif armed and name not in self._pulsing:
            lead_s = (outlet.lag_ms + outlet.pulse_ms) / 1000 + _FALL_S
            at_mm = self._odometer.position_mm + self._config.belt.fastest_mm_s * lead_s
            self._pulsing.add(name)
            self._send(Fire(outlet.full_output, NO_FRUIT, self._odometer.to_counts(at_mm)))

    def _known(self, outlet: str) -> str:
        if outlet not in self._config.outlets:
            known = ", ".join(self._config.outlets)
            raise InputError(f"This line has no outlet {outlet!r}. Use one of: {known}.")
        return outlet
