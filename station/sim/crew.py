"""The people and machines that change cartons, and their own count of what was in each."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from station.config.line import LineConfig
from station.line.cartons import Carton, Ending
from station.sim.belt import Body
from station.sim.board_rules import BoardRules
from station.sim.plc import SimulatedPlc

_CHANGE_S, _PRESS_AGAIN_S = 1.0, 0.5
_WEIGHED_TO = 0.01  # of a carton's weight, where each of its fruit was weighed


class Crew:
    """It goes by the board's lamps and signals alone, and then checks the station's record."""

    def __init__(
        self, config: LineConfig, later: Callable[[float, Callable[[], None]], None]
    ) -> None:
        self.cartons = Counter(right=0, wrong=0, unsure=0)
        """One that the station said was unsure is wrong only if it holds too few. One that is
        light by no more than the dirt that was in its fruit's cups is counted as `soiled`."""
        self.signals = {
            o.full_output: n for n, o in config.outlets.items() if o.full_output is not None
        }
        self._outlets, self._later = config.outlets, later
        self._lamps = {o.lamp: name for name, o in config.outlets.items() if o.lamp is not None}
        self._held: dict[str, list[Body]] = defaultdict(list)
        self._begun: dict[str, int] = {}
        self._closed: dict[str, Carton] = {}
        self._plc: SimulatedPlc | None = None

    def watch(self, board: BoardRules) -> None:
        if isinstance(board, SimulatedPlc):
            self._plc, board.on_lamp = board, self._on_lamp

    def landed(self, body: Body) -> None:
        if body.landed in self._begun:
            self._held[body.landed].append(body)

    def hear(self, carton: Carton) -> None:
        """A carton that was begun in an earlier run is not judged, since its fruit are gone."""
        if not (carton.ending or carton.count):
            self._begun[carton.outlet] = carton.id
        elif carton.ending and not carton.taken and self._begun.get(carton.outlet) == carton.id:
            self._closed[carton.outlet] = carton
        if carton.taken:  # unless a signal has had it taken already
            self.take(carton.outlet)

    def take(self, outlet: str) -> None:
        held = self._held.pop(outlet, [])
        if carton := self._closed.pop(outlet, None):
            self.cartons[_verdict(carton, held)] += 1
            del self._begun[outlet]
        elif held:
            self.cartons["wrong"] += 1

    def _on_lamp(self, lamp: int) -> None:
        if self._outlets[self._lamps[lamp]].change_s is None:
            self._later(_CHANGE_S, partial(self._change, lamp))

    def _change(self, lamp: int) -> None:
        if self._plc and lamp in self._plc.lamps:
            self.take(self._lamps[lamp])
            self._plc.press(lamp)
            self._later(_PRESS_AGAIN_S, partial(self._change, lamp))


def _verdict(carton: Carton, held: list[Body]) -> str:
    if carton.unsure:
        return "unsure" if len(held) >= carton.count else "wrong"
    held_g = [body.weight_g for body in held]
    if _is_right(carton, held_g, 0):
        return "right"
    return "soiled" if _is_right(carton, held_g, sum(body.dirt_g for body in held)) else "wrong"


def _is_right(carton: Carton, held_g: list[float], dirt_g: float) -> bool:
    true_g, right = sum(held_g), len(held_g) == carton.count
    margin_g = _WEIGHED_TO * true_g
    if carton.weighed == carton.count:
        right &= -margin_g <= carton.weight_g - true_g <= margin_g + dirt_g
    if carton.ending == Ending.FULL and carton.fill_count:
        right &= len(held_g) == carton.fill_count
    elif carton.ending == Ending.FULL and carton.fill_kg and carton.weighed:
        over_g = true_g - 1000 * carton.fill_kg
        right &= -margin_g - dirt_g <= over_g < max(held_g, default=0) + margin_g
    return right
