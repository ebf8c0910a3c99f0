from dataclasses import replace

import cv2
import numpy as np
import pytest

from station.sim.fruit import grow
from station.vision.lens_watch import LensWatch
from station.vision.pixels.frame import Frame
from tests.support import SMALL, photo


def watched(grader, watch, frames, exposure=1.0, spoil=lambda picture: picture):
    rng = np.random.default_rng(0)
    for _ in range(frames):
        placed = grow("apple", rng.choice([0, 0.4, 2]), rng), *rng.uniform(-5, 5, 2)
        frame = Frame.of(
            spoil(photo(placed, scene=replace(SMALL, belt="grey", exposure=exposure))), "BGR8"
        )
        watch.observe(grader.measurer.inspect(frame), frame)
    return watch.symptoms()


def test_drifting_light_is_noticed_until_it_is_accepted(grader):
    watch = LensWatch(None, triggered=True)
    usual = watched(grader, watch, 45)
    assert (usual.drift, usual.dirty, usual.blocked) == (0, False, False)
    assert watched(grader, watch, 25, exposure=0.65).drift == pytest.approx(-0.35, abs=0.03)
    watch.accept_light()
    assert watch.symptoms().drift == 0


def test_a_speck_on_the_lens_is_told_from_spots_on_the_fruit(grader):
    def speck(picture):
        return cv2.circle(picture, (270, 150), 5, (20, 20, 20), -1)

    assert watched(grader, LensWatch(None, triggered=True), 55, spoil=speck).dirty


def test_a_covered_lens_is_noticed(grader):
    assert watched(grader, LensWatch(None, triggered=True), 9, spoil=np.zeros_like).blocked
