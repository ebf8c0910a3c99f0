"""What each cup of one lane weighs when it is empty, learnt from those that the camera saw so.

On a full line a cup comes round empty only now and then, while the cell's zero moves under all of
them. So each empty cup corrects the zero a little, and its own tare a little more.
"""

from collections.abc import Sequence

_ZERO_GAIN, _CUP_GAIN = 0.1, 0.3
_STEP_CUPS = 3  # when so many in a row are out by as much, it is the cell that has moved


class Tares:
    def __init__(self, cups: int, drift_g: float, known_g: Sequence[float | None] = ()) -> None:
        known = enumerate(known_g) if len(known_g) == cups else ()
        self.zero_g = 0.0
        """How far the cell has moved since its tares were accepted."""
        self._cups, self._drift_g = cups, drift_g
        self._tares_g = {cup: grams for cup, grams in known if grams is not None}
        self._accepted_g = dict(self._tares_g)
        self._suspects: dict[int, float] = {}
        """Each cup whose last empty reading was far out, and by how much."""
        self._out_in_a_row: list[int] = []

    @property
    def known_g(self) -> list[float | None]:
        return [None if (g := self.of(cup)) is None else round(g, 1) for cup in range(self._cups)]

    @property
    def share_known(self) -> float:
        return len(self._tares_g) / self._cups

    @property
    def drifted_cups(self) -> list[int]:
        moved = (c for c, g in self._tares_g.items() if self._differs(g, self._accepted_g[c]))
        return sorted({*moved, *self._suspects})

    @property
    def zero_has_drifted(self) -> bool:
        return self._differs(self.zero_g, 0)

    def of(self, cup: int) -> float | None:
        """None if it is unknown or suspect."""
        if cup in self._tares_g and cup not in self._suspects:
            return self._tares_g[cup] + self.zero_g
        return None

    def accept(self) -> None:
        """Measure drift from the present tares."""
        self._tares_g = {cup: grams + self.zero_g for cup, grams in self._tares_g.items()}
        self._accepted_g, self.zero_g = dict(self._tares_g), 0.0

    def learn(self, cup: int, empty_g: float) -> None:
        if cup not in self._tares_g:
            self._tares_g[cup] = self._accepted_g[cup] = empty_g - self.zero_g
            return
        out_g, last_out_g = (
            empty_g - self.zero_g - self._tares_g[cup],
            self._suspects.pop(cup, None),
        )
        if not self._differs(out_g, 0):
            self.zero_g += _ZERO_GAIN * out_g
            self._tares_g[cup] += _CUP_GAIN * out_g
            self._out_in_a_row.clear()
        elif last_out_g is not None and not self._differs(out_g, last_out_g):
            self._tares_g[cup] += out_g  # twice the same is dirt, and not a fruit that was missed
        else:
            self._suspects[cup] = out_g
            self._follow_a_step(cup)

    def _follow_a_step(self, cup: int) -> None:
        others = [c for c in self._out_in_a_row if c != cup and c in self._suspects]
        cups = self._out_in_a_row = [*others, cup][-_STEP_CUPS:]
        outs_g = [self._suspects[each] for each in cups]
        if len(cups) == _STEP_CUPS and not self._differs(max(outs_g), min(outs_g)):
            self.zero_g += sum(outs_g) / len(outs_g)
            for each in cups:
                del self._suspects[each]

    def _differs(self, a_g: float, b_g: float) -> bool:
        return abs(a_g - b_g) > self._drift_g
