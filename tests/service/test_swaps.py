"""Swaps told from rendered frames, on a crop that set none of the limits."""

import itertools

import cv2
import numpy as np
import pytest

from station.config.calibration import Calibration
from station.line.swaps import swapped
from station.service.field import place_of
from station.sim.cups import Shown
from station.sim.stock import prepare_stock
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found
from tests.line.rollers import roller_config

FRUIT = 40


def filmed_bands(folder, fruit=FRUIT, frames=7):
    """Each frame's bands, as the cups would travel and as if they travelled down the picture."""
    config = roller_config(rate=60, lanes=4, seed=1, simulation={"count": fruit})
    stock, scale = prepare_stock(config, folder), config.rendered_mm_per_px
    sensor, optics = stock.sensors[0](), Optics(Calibration(mm_per_px=scale))
    bands = {"right": [[] for _ in range(frames)], "down": [[] for _ in range(frames)]}
    for first, k in itertools.product(range(0, fruit, 40), range(frames)):
        shown = [
            Shown(n, 95 * (i // 4 - 5 + k % 3), config.rollers.lanes_mm[i % 4], n + 38 * k / mm)
            for i, (n, mm) in enumerate(list(enumerate(stock.diameters_mm))[first : first + 40])
        ]
        pixels = sensor((0, shown)).pixels
        views = {"right": Frame.of(pixels, "BayerRG8")}
        views["down"] = Frame.of(cv2.transpose(pixels), "BayerRG8")
        for (travel, frame), each in itertools.product(views.items(), shown):
            middle = 1296 + each.along_mm / scale, 972 + each.across_mm / scale
            x, y = middle if travel == "right" else middle[::-1]
            outline = np.float32([[x - 1, y], [x, y + 1], [x + 1, y]])
            found = Found(outline, x, y, stock.diameters_mm[each.number] / scale, False, False)
            bands[travel][k].append(place_of(found, frame, optics, travel).band)
    return bands


def shares_told(frames, step):
    """The share of all pairs that seem to have swapped: when they have not, and when they have."""
    told = [
        [bool(swapped([old[a], old[b]], now)) for now in ([new[a], new[b]], [new[b], new[a]])]
        for old, new in zip(frames, frames[step:], strict=False)
        for a, b in itertools.combinations(range(len(old)), 2)
    ]
    return np.mean(told, axis=0)


@pytest.fixture(scope="module")
def bands(tmp_path_factory):
    return filmed_bands(tmp_path_factory.mktemp("stock"))


@pytest.mark.parametrize(("travel", "step"), [("right", 1), ("right", 2), ("down", 1)])
def test_nine_swaps_in_ten_are_told_by_colour_alone_and_hardly_any_imagined(bands, travel, step):
    imagined, told = shares_told(bands[travel], step)
    assert imagined < 0.001 and told > 0.9
