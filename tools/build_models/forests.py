"""The shipped forests: for each fruit, whether this is a saleable one of its kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from station.config.recipe import ANY_FRUIT, Recipe, load_recipe
from station.grading.model import SALEABLE, SPOILT, STRANGER
from station.learn.dataset import Dataset
from station.learn.sound import GATE_FEATURES
from station.learn.train import Prepared, Trained, train_on
from station.parallel import in_parallel
from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.finding.locate import Located
from station.vision.finding.outline import refine
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models.close_ups import CloseUp, CloseUps
from tools.build_models.labels import UNKNOWN
from tools.build_models.lessons import NO_FRUIT, Deck

_SIDE_PX, _FILL = 208, 0.82
_OWN_SHARE = 0.7  # of a forest's examples, which are of its own fruit
_NO_FRUIT_SHARE, _BROWNED_SHARE = 0.05, 0.08
_SPECK, _ROTTEN = 0.015, 0.1  # of its skin
_BAD_LEMON = 0.015  # of its skin, painted with marks
_GATE_ANSWERS = [SALEABLE, SPOILT, STRANGER]
_NOTE = (
    "It learned from photographs, turned, relit and painted on, and from rendered fruit. "
    "[The networks' card](../networks/card.md) credits the photographs. The skin network learned "
    "from the same fruit, so the figure below flatters: see `docs/accuracy.md` for fruit that were "
    "left out of both."
)


@dataclass(frozen=True)
class Forest:
    own: tuple[str, ...] | None
    """The species that count as this fruit, or None for all."""
    alike: tuple[str, ...] = ()
    """Species that look so like it that calling them strangers would cost its own fruit."""
    note: str = ""


FORESTS = {
    "apple": Forest(("apple",)),
    "orange": Forest(("orange",), ("lime", "kumquat", "loquat")),
    "pomegranate": Forest(("pomegranate",)),
    "loquat": Forest(
        ("loquat", "apricot", "kumquat", "peach", "mango"),
        ("orange", "lemon", "lime", "apple"),
        "**It has seen no photograph of a loquat.** It rests on rendered loquats, and on "
        "photographs of apricots, kumquats, peaches and mangoes. Teach it your own with "
        "`station train --sound-only`.",
    ),
    ANY_FRUIT: Forest(None, note="It serves a recipe that names no model."),
}
LEMON = "lemon"


def train_gate(name: str, close_ups: CloseUps, networks: Path, count: int) -> Trained:
    close_ups.restart(list(FORESTS).index(name))
    forest, lessons = FORESTS[name], [*close_ups.photographed.lessons, *close_ups.rendered]
    own = Deck([each for each in lessons if forest.own is None or each.species in forest.own])

    def answer(close_up: CloseUp) -> int | None:
        species = close_up.lesson.species
        decayed = np.mean(close_up.kinds[close_up.outlined > 0] == Kind.DECAY)
        if 0 < decayed < _SPECK:
            return None  # the limit on decay sees to these, and they would cast doubt on any spot
        if species != NO_FRUIT and (forest.own is None or species in forest.own):
            return None if close_up.spoilt is None else int(close_up.spoilt)
        if close_up.spoilt:  # rot can hide what fruit it was, and any rotten one is a reject
            return _GATE_ANSWERS.index(SPOILT) if decayed > _ROTTEN else None
        return None if species in (None, *forest.alike) else _GATE_ANSWERS.index(STRANGER)

    def deal() -> CloseUp:
        chance = close_ups.rng.random()
        lesson = own.deal(close_ups.rng) if chance < _OWN_SHARE else close_ups.deal()
        if chance < _BROWNED_SHARE:
            return close_ups.browned(lesson, _SIDE_PX, _FILL)
        lesson = close_ups.no_fruit() if chance > 1 - _NO_FRUIT_SHARE else lesson
        return close_ups.of(lesson, _SIDE_PX, _FILL, paint_chance=0.35)

    recipe = load_recipe("apple" if name == ANY_FRUIT else name).model_copy(update={"name": name})
    dealt = (deal() for _ in range(count))
    rows = ((each, label) for each in dealt if (label := answer(each)) is not None)
    return _trained(recipe, _GATE_ANSWERS, rows, networks, forest.note)


def train_lemon(close_ups: CloseUps, networks: Path, count: int) -> Trained:
    """The lemon recipe has no limits on marks, so this forest gives its grades."""
    close_ups.restart(len(FORESTS))
    lemons = Deck([each for each in close_ups.photographed.lessons if each.folder == "lemons"])
    dealt = (close_ups.of(lemons.deal(close_ups.rng), _SIDE_PX, _FILL, 0.25) for _ in range(count))

    def answer(close_up: CloseUp) -> int | None:
        if not close_up.painted:
            return int(bool(close_up.spoilt))
        marked = (close_up.kinds >= FIRST_DEFECT) & (close_up.kinds != UNKNOWN)
        return 1 if marked.sum() > _BAD_LEMON * close_up.outlined.sum() else None

    rows = ((each, label) for each in dealt if (label := answer(each)) is not None)
    return _trained(load_recipe(LEMON), ["good", "bad"], rows, networks, "")


def _trained(
    recipe: Recipe,
    answers: list[str],
    rows: Iterable[tuple[CloseUp, int]],
    networks: Path,
    note: str,
) -> Trained:
    measurer = Measurer(recipe.segmentation, False, None, networks=networks)
    numbers: dict[object, int] = {}

    def measured(row: tuple[CloseUp, int]) -> tuple[Array, int, object]:
        close_up, label = row
        return (
            _features(close_up, measurer),
            label,
            close_up.lesson.fruit_name or id(close_up.lesson),
        )

    vectors = [
        (vector, label, numbers.setdefault(fruit, len(numbers)))
        for vector, label, fruit in in_parallel(measured, rows)
    ]
    gate = answers == _GATE_ANSWERS
    features = catalogue.select([*GATE_FEATURES, *([] if gate else ["defects"])], scaled=False)
    ready = Prepared(recipe, Dataset.of_vectors(answers, vectors), features, measurer, gate)
    return train_on(ready, 0, f"{note}\n\n{_NOTE}".strip())


def _features(close_up: CloseUp, measurer: Measurer) -> Array:
    frame = Frame.of(close_up.rgb, "RGB8")
    contours, _ = cv2.findContours(close_up.outlined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rough = np.asarray(max(contours, key=len)[:, 0] + 0.5, np.float32)
    outline, _ = refine(frame, Located(rough, 1.5, False, False), frame.box_of(None))
    features = measurer.of_outline(frame, outline).view.features
    assert features is not None
    return features
