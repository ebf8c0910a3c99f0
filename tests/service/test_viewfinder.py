"""The technician's meters, and how what they set stands beside the config."""

import cv2
import numpy as np
import pytest

from station.config.calibration import Calibration
from station.config.line import load_line
from station.images.pictures import Picture
from station.service import adjustments
from station.service.adjustments import Adjustment
from station.service.setup import load_setup
from station.service.viewfinder import glimpse_of
from tests.service.lane import example, lane


def edge(blur_px, level, pixel_format):
    grey = np.full((600, 800), level / 8, np.float32)
    grey[:, 400:] = level
    grey = cv2.GaussianBlur(grey, (0, 0), blur_px)
    if pixel_format == "BGR8":
        return Picture(np.dstack([grey.astype(np.uint8)] * 3), pixel_format)
    return Picture((grey * 16).astype(np.uint16), pixel_format)


@pytest.mark.parametrize("pixel_format", ["BGR8", "BayerGR12"])
@pytest.mark.parametrize(("blur_px", "level"), [(2, 200), (4, 200), (4, 120)])
def test_the_focus_meter_reads_an_edges_width_whatever_the_exposure(pixel_format, blur_px, level):
    seen = glimpse_of(edge(blur_px, level, pixel_format), 0)
    assert seen.edge_px == pytest.approx(blur_px * np.sqrt(2 * np.pi), rel=0.2)
    assert (seen.level_pct, seen.clipped_pct) == (pytest.approx(level / 2.55, abs=1), 0)


def test_a_burnt_out_picture_has_nothing_to_focus_on():
    seen = glimpse_of(Picture(np.full((64, 64, 3), 255, np.uint8), "BGR8"), 0)
    assert (seen.edge_px, seen.clipped_pct) == (None, 100)


def test_an_adjustment_stands_in_for_a_setting_until_that_setting_is_edited():
    with lane(example()) as line:
        mine = Calibration(mm_per_px=0.1, mid_height=True)
        made = Adjustment(roi_px=(0, 0, 99, 99), calibration=mine)
        adjustments.keep(load_line(line.path), 1, made)
        setup = load_setup(load_line(line.path))
        assert [each.region for each in setup.measurers] == [None, (0, 0, 99, 99)]
        line.content["stations"][1]["roi_px"] = [5, 5, 50, 50]
        line.save()
        setup = load_setup(load_line(line.path))
        assert (setup.measurers[1].region, setup.calibrations[1]) == ((5, 5, 50, 50), mine)
