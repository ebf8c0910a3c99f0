"""A new last layer for the skin network, from the marks that people pointed at on the line."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from station.learn.examples import Example, values_in
from station.learn.remeasure import remeasured
from station.learn.skin import UNSURE, fit_skin, spread
from station.records.browse import Fruit
from station.records.outlines import filled, polygons_of
from station.vision.compiled import Bytes
from station.vision.measure import Inspection, Measurer
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from station.vision.skin.network import NEUTRAL
from station.vision.skin.taught import TaughtSkin

_ENOUGH_PICTURES = 40  # of sound skin, and of defects that nobody disputes
_NEAR = 0.1  # of the picture's width


def teach_from_marks(
    marked: Sequence[Fruit], sound: Sequence[Fruit], others: Sequence[Fruit], running: Measurer
) -> TaughtSkin:
    """People gave the `sound` fruit the best grade. Nobody has said anything of the `others`.

    The running network's own findings keep what it knows from being forgotten. Those of a kind
    that a person has overruled anywhere teach nothing.
    """
    own_kinds = running.taught.own_kinds if running.taught else ()
    numbers = {kind.name.lower(): int(kind) for kind in Kind}
    numbers |= {name: len(Kind) + i for i, name in enumerate(own_kinds)}
    pointed = [
        (seen, _said_of(fruit, picture["station"], seen, numbers))
        for fruit in marked
        for picture, seen in zip(fruit["pictures"], remeasured(fruit, running), strict=False)
    ]
    overruled = {
        kind
        for seen, said in pointed
        for kind in np.unique(_found(seen)[(said != UNSURE) & (said < FIRST_DEFECT)]).tolist()
    } - {0}

    def example(seen: Inspection, said: Bytes | None = None) -> Example:
        plain, found = Example.sound(seen), _found(seen)
        kinds = np.where(np.isin(found, list(overruled)), UNSURE, found)
        kinds = np.where(found > 0, kinds, plain.kinds)
        if said is not None:
            # A tap may take in only part of a mark that was missed, so what is near is not sound.
            missed = ((said >= FIRST_DEFECT) & (said != UNSURE) & (found == 0)).view(np.uint8)
            near = cv2.distanceTransform(1 - missed, cv2.DIST_L2, 3) < _NEAR * len(said)
            kinds = np.where(said != UNSURE, said, np.where(near & (found == 0), UNSURE, kinds))
        return replace(plain, kinds=kinds.astype(np.uint8))

    drawn = [example(seen, said) for seen, said in pointed if (said != UNSURE).any()]
    clean = [example(seen) for fruit in spread(sound) for seen in remeasured(fruit, running)]
    known: list[Example] = []
    for seen in (seen for fruit in others for seen in remeasured(fruit, running)):
        found = set(values_in(_found(seen))) - {0}
        if not found and len(clean) < _ENOUGH_PICTURES:
            clean.append(example(seen))
        elif found - overruled and len(known) < _ENOUGH_PICTURES:
            known.append(example(seen))
    white_balance = running.taught.white_balance if running.taught else NEUTRAL
    # What was pointed at is never outnumbered by what the network already believed.
    drawn = drawn * (1 + len(known) // max(len(drawn), 1)) + known
    return fit_skin(clean, drawn, [], running.skin_network, white_balance, own_kinds, seed=0)


def _found(seen: Inspection) -> Bytes:
    assert seen.skin
    return seen.skin.defects.mask


def _said_of(fruit: Fruit, station: int, seen: Inspection, numbers: dict[str, int]) -> Bytes:
    """Each pixel's kind where someone pointed, the latest word last; and elsewhere UNSURE."""
    assert seen.crop
    said = np.full_like(seen.crop.fruit, UNSURE)
    for mark in fruit["marks"]:
        if mark["station"] == station and mark["kind"] in numbers:
            polygons = [seen.crop.grid.from_frame(p) + 0.5 for p in polygons_of(mark["path"])]
            patch, kind = filled(polygons, said.shape), numbers[mark["kind"]]
            if kind < FIRST_DEFECT:  # or the false mark's rim would be left
                patch = np.asarray(cv2.dilate(patch, np.ones((5, 5))), np.uint8)
            said[(patch & seen.crop.fruit) > 0] = kind
    return said
