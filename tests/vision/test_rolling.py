"""One ball's views, laid on its map. The balls are rendered, so each figure is known."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from station import Grader
from station.vision.pixels.frame import Frame
from station.vision.rolling.look import look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import survey, usual_width_px
from station.vision.rolling.turning import Basis, steps_between
from tools.accuracy.balls import MM_PER_PX, Ball, Scene, skin_of

SCENE = Scene(lanes=1, width_px=300)
GREEN, BLACK = (150, 185, 60), (25, 22, 20)
DIAMETER_MM = 70


@pytest.fixture(scope="module")
def grader():
    return Grader.load("apple", MM_PER_PX)


def views(spots=(), angles=range(0, 400, 25), seed=0, colour=GREEN):
    """`spots` are each a diameter, a latitude and a longitude, in degrees."""
    placed = [(mm, math.radians(up), math.radians(along), BLACK) for mm, up, along in spots]
    skin = skin_of(colour, 0.04, DIAMETER_MM, placed, np.random.default_rng(seed))
    ball = Ball(1, 0, DIAMETER_MM, [mm for mm, *_ in spots], 0, skin)
    return [SCENE.portrait(ball, math.radians(angle)) for angle in angles]


def looks(grader, pictures):
    frames = [Frame.of(picture, "BGR8") for picture in pictures]
    return [look_at(grader.measurer, f, survey(grader.measurer, f, 175))[0] for f in frames]


def judged(grader, pictures):
    mapped = lay_out(looks(grader, pictures))
    return grader.judge.judge(mapped.views, mapped.surface, 60)


@pytest.mark.parametrize("angles", [(0, 25, 50, 75, 100, 125), (0, -20, -40, -40, -80, -100, -135)])
@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_each_turn_is_measured_whichever_way_it_goes(grader, angles, quarter_turns):
    pictures = [np.ascontiguousarray(np.rot90(view, quarter_turns)) for view in views((), angles)]
    steps, _ = steps_between([look.print for look in looks(grader, pictures)])
    measured = [math.degrees(step.turn[1 - quarter_turns]) for step in steps]
    assert measured == pytest.approx(np.diff(angles), abs=1.5)
    assert {step.basis for step in steps} <= {Basis.MEASURED, Basis.STILL}


def test_a_spot_that_comes_round_again_is_counted_once_at_its_true_area(grader):
    verdict = judged(grader, views([(8, 30, 10), (5, -20, 200)], range(0, 500, 25)))
    assert verdict.defect_count == 2
    assert verdict.defect_mm2 == pytest.approx(math.pi * (4**2 + 2.5**2), rel=0.12)
    assert verdict.defect_length_mm == pytest.approx(8, abs=1)
    assert verdict.diameter_mm == pytest.approx(DIAMETER_MM, abs=0.3)


@pytest.mark.parametrize(("turn", "seen_pct"), [(0, 30), (100, 55), (200, 81), (375, 92)])
def test_the_skin_seen_is_the_band_that_faced_the_camera(grader, turn, seen_pct):
    verdict = judged(grader, views((), range(0, turn + 1, 25)))
    assert verdict.seen_pct == pytest.approx(seen_pct, abs=2.5)
    assert verdict.doubt == ("not_turned" if seen_pct < 60 else None)


@pytest.mark.parametrize("noise", [2, 5, 9])
def test_a_fruit_that_rocks_and_then_sticks_is_not_taken_to_roll_on(grader, noise):
    rng = np.random.default_rng(0)
    stuck = views((), [0, 25, *[50] * 12])
    noisy = [
        (view + rng.normal(0, noise, view.shape)).clip(0, 255).astype(np.uint8) for view in stuck
    ]
    assert judged(grader, noisy).seen_pct < 48


def test_a_mark_that_stays_put_while_the_skin_turns_is_cleared(grader):
    smudged = [cv2.circle(view, (170, 130), 7, BLACK, -1) for view in views()]
    assert all(look.view.value("defect_count") == 1 for look in looks(grader, smudged))
    assert judged(grader, smudged).defect_count == 0


def test_a_mark_in_one_view_alone_is_cleared(grader):
    pictures = views()
    cv2.circle(pictures[7], (150, 145), 12, BLACK, -1)
    assert (judged(grader, pictures).defect_count, judged(grader, pictures[7:8]).defect_count) == (
        0,
        1,
    )


def test_views_that_cannot_be_related_clear_nothing(grader):
    pictures = [views((), [0], seed)[0] for seed in range(8)]
    pictures[3] = views([(12, 0, 180)], [0], 3)[0]
    verdict = judged(grader, pictures)
    assert (verdict.defect_count, verdict.doubt) == (1, "not_turned")


def test_colour_shares_are_of_the_whole_skin(grader):
    green, red = (
        skin_of(colour, 0.04, DIAMETER_MM, [], np.random.default_rng(0))
        for colour in (GREEN, (190, 60, 45))
    )
    green[:, :180] = red[:, :180]
    ball = Ball(1, 0, DIAMETER_MM, [], 0, green)
    angles = [*range(0, 180, 15), *range(180, 390, 30)]  # most of the views show one half
    verdict = judged(grader, [SCENE.portrait(ball, math.radians(angle)) for angle in angles])
    assert (verdict.blush_pct, verdict.green_pct) == pytest.approx((25, 75), abs=3)


def test_a_few_spoilt_views_are_left_out_and_many_are_a_doubt(grader):
    def blurred(count):
        return [cv2.blur(v, (15, 15)) if i < count else v for i, v in enumerate(views())]

    assert [judged(grader, blurred(count)).doubt for count in (2, 9)] == [None, "out_of_focus"]


def test_fruit_that_touch_are_parted_and_one_on_the_edge_is_cut(grader):
    scene = replace(SCENE, width_px=720)
    skin = skin_of(GREEN, 0.04, 70, [], np.random.default_rng(0))
    places = 20, 250, 426, 620
    frame = Frame.of(scene.portrait(Ball(1, 0, 70, [], 0, skin), 0, places), "BGR8")
    assert usual_width_px(grader.measurer, [frame]) == pytest.approx(175, rel=0.1)
    found = sorted(survey(grader.measurer, frame, 175), key=lambda each: each.x_px)
    assert [each.cut for each in found] == [True, False, False, False]
    assert [each.x_px for each in found[1:]] == pytest.approx(places[1:], abs=2)


@pytest.mark.parametrize(
    ("x", "radius", "is_fruit", "widths"), [(65, 6, 0, [26]), (75, 7, 1, [13, 28])]
)
def test_a_bite_of_rot_makes_no_second_fruit_but_a_small_neighbour_does(
    grader, monkeypatch, x, radius, is_fruit, widths
):
    mask = cv2.circle(np.zeros((128, 128), np.uint8), (56, 64), 14, 1, cv2.FILLED)
    cv2.circle(mask, (x, 64), radius, is_fruit, cv2.FILLED)
    monkeypatch.setattr("station.vision.rolling.survey.fruit_odds", lambda *_: mask - 0.5)
    found = survey(grader.measurer, Frame.of(np.full((128, 128, 3), 128, np.uint8), "BGR8"), 28)
    assert sorted(each.width_px for each in found) == pytest.approx(widths, abs=2)
