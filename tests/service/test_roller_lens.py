"""A dirty or blocked lens over rollers, on rendered frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from station.sim.stock import prepare_stock
from station.vision.finding.locate import by_contrast
from station.vision.lens_watch import LensWatch
from station.vision.pixels.frame import Frame
from tests.line.rollers import FilmedRollers, roller_config


def test_a_speck_over_one_cups_place_is_told_from_the_fruits_own_spots_until_it_is_wiped(tmp_path):
    line = FilmedRollers(roller_config(lanes=1, rate=10, simulation={"count": 20}), tmp_path)
    clean, turntable = line.sensor, line.album

    def specked(scene):
        picture = clean(scene)
        return replace(picture, pixels=cv2.circle(picture.pixels.copy(), (1310, 960), 6, 12, -1))

    seen = []
    for line.sensor, count in ((clean, 20), (specked, 100), (clean, 30)):
        line.sort_all(count)
        turntable.check_lens()
        seen.append(turntable.dirty)
    assert seen == [False, True, False]


@pytest.fixture(scope="module")
def empty_chain(tmp_path_factory):
    config = roller_config(lanes=1, rate=10, simulation={"count": 1})
    return prepare_stock(config, tmp_path_factory.mktemp("stock")).sensors[0]()((0, ())).pixels


@pytest.mark.parametrize(
    ("spoil", "blocked"),
    [
        (lambda pixels: pixels, False),
        (lambda pixels: np.zeros_like(pixels) + 6, True),
        (lambda pixels: np.zeros_like(pixels) + np.linspace(20, 160, pixels.shape[1]), True),
    ],
    ids=["empty cups", "a cap", "a leaf with the light behind it"],
)
def test_a_blocked_lens_is_told_from_empty_cups(empty_chain, spoil, blocked):
    noise = np.random.default_rng(0).normal(0, 2, empty_chain.shape)
    frame = Frame.of((spoil(empty_chain) + noise).clip(0).astype(np.uint8), "BayerRG8")
    watch = LensWatch(None, triggered=False)
    for _ in range(8):
        watch.observe_rollers(by_contrast(frame, frame.box_of(None), 100, None)[0], dirty=False)
    assert watch.symptoms().blocked == blocked
