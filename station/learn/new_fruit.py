"""A recipe for a new fruit, from the pictures that the line kept of sound ones."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from station.config.calibration import Calibration
from station.config.camera import Region
from station.config.recipe import Recipe
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.learn.examples import Example
from station.learn.remeasure import remeasured
from station.learn.skin import _bare_examples, fit_skin, white_balance_of
from station.learn.sound import need_enough, train_gate
from station.learn.train import Lesson
from station.records import browse
from station.records.database import connect
from station.vision.measure import Measurer


@dataclass(frozen=True, slots=True)
class Bare:
    """A camera's whole picture of the carrier with no fruit, and how that camera is set up."""

    path: Path
    calibration: Calibration | None
    region: Region | None

    def examples(self, plain: Measurer) -> list[Example]:
        camera = FolderCamera(
            self.path.parent,
            self.calibration,
            lambda optics, region: replace(plain, optics=optics, region=region),
            self.region,
        )
        return _bare_examples(Shot(self.path.name, 0, None), camera)


def learn_fruit(
    state_dir: Path, base: Recipe, fruit_ids: Sequence[int], bare: Sequence[Bare], out: Path
) -> int:
    """Write it to `out`, with the base's name and limits. Return how many fruit it learned from."""
    with contextlib.closing(connect(state_dir)) as db:
        examples = browse.these_fruit(db, fruit_ids)
    plain = Measurer(base.segmentation, scaled=False, optics=None)
    sound = [Example.sound(seen) for fruit in examples for seen in remeasured(fruit, plain)]
    need_enough(count := sum(bool(fruit["pictures"]) for fruit in examples), "the line has kept")
    network = plain.skin_network
    carrier = [example for picture in bare for example in picture.examples(plain)]
    skin = fit_skin(sound, [], carrier, network, white_balance_of(sound, network), (), seed=0)
    taught = replace(plain, taught=skin)
    seen = [(each, fruit["id"]) for fruit in examples for each in remeasured(fruit, taught)]
    train_gate(Lesson(out, base, base.name), seen, taught).save(out)
    return count
