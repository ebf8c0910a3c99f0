from dataclasses import replace

import cv2
import numpy as np
import pytest

from station import InputError
from station.sim.fruit import Fruit
from station.vision.finding.belt import contrast_with_belt
from station.vision.finding.blobs import blobs_of, without_stem
from station.vision.finding.crowding import has_rival, is_touching
from station.vision.finding.locate import Located
from station.vision.finding.outline import edge_width_px, refine
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Grid
from tests.support import SMALL, inspect, marked, photo

GRID = Grid(0.0, 0.0, 1.0, 120, 90)
WHOLE = 0.0, 0.0, 480.0, 360.0


def discs(*circles):
    mask = np.zeros((GRID.height, GRID.width), np.uint8)
    for x, y, radius in circles:
        cv2.circle(mask, (x, y), radius, 1, cv2.FILLED)
    return mask


def ring(radius):
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return np.float32(radius * np.column_stack([np.cos(turns), np.sin(turns)]) + (240, 180))


def test_a_shadow_does_not_differ_from_the_belt_but_a_colour_does():
    planes = np.full((3, 90, 120), 180, np.uint8)
    planes[:, discs((30, 45, 15)) > 0] = 90
    planes[:, discs((90, 45, 15)) > 0] = [[170], [60], [40]]
    contrast = contrast_with_belt(planes)
    assert (contrast.differing[45, 30], contrast.differing[45, 90], contrast.plain) == (0, 1, True)


def test_a_stalk_is_taken_off():
    (blob,) = blobs_of(cv2.line(discs((60, 55, 25)), (60, 55), (60, 5), 1, 3), 1)
    assert cv2.boundingRect(without_stem(blob, GRID))[1] == pytest.approx(30, abs=2)


@pytest.mark.parametrize(
    ("circles", "touching", "rivalled"),
    [
        ([(60, 45, 15), (103, 45, 14)], False, False),
        ([(30, 45, 18), (92, 45, 18)], False, True),
        ([(35, 45, 18), (112, 45, 18)], False, False),
        ([(58, 45, 18), (97, 45, 17)], True, False),
    ],
)
def test_a_neighbour_matters_if_it_is_close_or_as_central(circles, touching, rivalled):
    blobs = sorted(blobs_of(discs(*circles), 1), key=lambda blob: blob[:, 0, 0].min())
    own = blobs[0]
    assert (is_touching(own, own, blobs, GRID), has_rival(own, blobs, GRID)) == (touching, rivalled)


def test_a_rough_outline_is_moved_onto_the_edge():
    outline, cut = refine(
        Frame.of(photo(Fruit()), "BGR8"), Located(ring(121), 4.0, False, False), WHOLE
    )
    assert (np.hypot(*(outline - (240, 180)).T), cut) == (pytest.approx(125, abs=0.5), 0)


@pytest.mark.parametrize("sigma", [2, 4])
def test_an_edges_width_follows_its_blur(sigma):
    frame = Frame.of(cv2.GaussianBlur(photo(Fruit()), (0, 0), sigma), "BGR8")
    outline, _ = refine(frame, Located(ring(124), 4.0, False, False), WHOLE)
    assert edge_width_px(frame, outline, 250.0) == pytest.approx(2.5 * sigma, rel=0.45)


def test_the_finder_is_asked_only_where_the_threshold_leaves_doubt(grader):
    assert inspect(grader, Fruit()).overview.odds is None
    picture = photo(Fruit(), scene=replace(SMALL, belt="grey"))
    ys, xs = np.indices(picture.shape[:2])
    picture[(np.hypot(xs - 239.5, ys - 179.5) > 125) & (xs // 40 % 2 == 0)] = 60, 120, 170
    seen = grader.measurer.inspect(Frame.of(picture, "BGR8"))
    assert seen.overview.odds is not None
    assert seen.view.value("widest_mm") == pytest.approx(75, abs=1.5)


def test_only_the_region_of_interest_is_looked_at(grader):
    frame = Frame.of(photo((marked(9, diameter_mm=50), -40, 0), (Fruit(56), 25, 0)), "BGR8")

    def view(*region):
        return replace(grader.measurer, region=region).inspect(frame).view

    left = view(0, 0, 215, 360)
    assert (left.value("widest_mm"), left.flaw) == (pytest.approx(50, abs=0.5), None)
    assert view(0, 0, 140, 360).cut
    assert view(0, 0, 480, 60).seen == "empty"
    with pytest.raises(InputError, match="runs off a frame of 480x360"):
        view(400, 0, 100, 100)
