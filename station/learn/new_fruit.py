"""A recipe for a new fruit, from the pictures that the line kept of sound ones."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from station.config.recipe import Recipe
from station.learn.examples import Example
from station.learn.remeasure import remeasured
from station.learn.skin import skin_of_sound
from station.learn.sound import need_enough, train_gate
from station.learn.train import Lesson
from station.records import browse
from station.records.database import connect
from station.vision.measure import Measurer


def learn_fruit(state_dir: Path, base: Recipe, fruit_ids: Sequence[int], out: Path) -> int:
    """Write it to `out`, with the base's name and limits. Return how many fruit it learned from."""
    with contextlib.closing(connect(state_dir)) as db:
        examples = browse.these_fruit(db, fruit_ids)
    plain = Measurer(base.segmentation, scaled=False, optics=None)
    sound = [Example.sound(seen) for fruit in examples for seen in remeasured(fruit, plain)]
    need_enough(count := sum(bool(fruit["pictures"]) for fruit in examples), "the line has kept")
    taught = replace(plain, taught=skin_of_sound(sound, [], plain, seed=0))
    seen = [(each, fruit["id"]) for fruit in examples for each in remeasured(fruit, taught)]
    train_gate(Lesson(out, base, base.name), seen, taught).save(out)
    return count
