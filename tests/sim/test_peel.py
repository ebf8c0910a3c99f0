import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from station.sim.cups import Cups, Shown
from station.sim.fruit import Fruit, Spot
from station.sim.orchard import true_figures
from station.sim.peel import peel_of
from station.sim.roller_frames import RollerFrames
from tests.line.rollers import roller_config

PLAIN = Fruit(80, aspect=0.9, angle=1, gloss=0)


def spotted(*spots):
    return replace(PLAIN, spots=spots)


@pytest.mark.parametrize("place", [(0, 0), (18, -10)])
def test_a_spot_covers_its_true_share_of_the_whole_skin_wherever_it_lies(place):
    sides = spotted(Spot(*place, 14)), spotted(Spot(*place, 8))
    changed = np.abs(peel_of(sides).rgb.astype(int) - peel_of((PLAIN, PLAIN)).rgb).max(axis=2) > 75
    assert 100 * changed.mean() == pytest.approx(true_figures(sides)["defect_pct"], rel=0.05)


def test_a_spot_moves_across_the_picture_as_its_fruit_turns(tmp_path):
    config = roller_config()
    sensor = RollerFrames.write(
        tmp_path / "peels", [(spotted(Spot(0, 0, 4)), PLAIN)], config
    ).open()
    for turned in (-0.5, 0, 0.7):
        raw = sensor((0, [Shown(0, 0, 0, turned)])).pixels
        middle = cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2GRAY)[962:982, 1226:1366]
        along_mm = (np.nonzero(middle < 60)[1].mean() + 0.5 - 70) * config.rendered_mm_per_px
        assert along_mm == pytest.approx(40 * math.sin(turned), abs=0.7)


def test_small_fruit_turn_further_some_slip_and_a_stuck_one_does_not_turn():
    cups = Cups(roller_config(), on_landing=None)
    for diameter_mm, stuck in [(60, False)] * 50 + [(90, False)] * 50 + [(60, True)]:
        cups.seat(diameter_mm, 0, 0, stuck)
    cups.position_mm = 300
    before = np.array([shown.turned for shown in cups.shown()])
    cups.position_mm = 1300
    small, large, stuck = np.split([shown.turned for shown in cups.shown()] - before, [50, 100])
    assert np.median(small) / np.median(large) == pytest.approx(1.5, rel=0.03)
    assert (small.min() < 0.85 * np.median(small), stuck.item()) == (True, 0)
