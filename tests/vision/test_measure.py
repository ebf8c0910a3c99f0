"""Rendered fruit, whose size and defects are known."""

from dataclasses import replace

import numpy as np
import pytest

from station import Grader, InputError
from station.sim.fruit import Fruit, Spot
from station.sim.render import BELTS, Scene, expose, render
from station.vision.drawing import DEFECT, label_image
from station.vision.features import catalogue
from station.vision.pixels.frame import Frame
from tests.support import SMALL, inspect, marked, photo

FORMATS = [f"Bayer{pattern}{bits}" for pattern in ("RG", "GR", "GB", "BG") for bits in (8, 10, 12)]
FORMATS += ["RGB8", "BGR8", "RGBa8", "BGRa8", "RGB10", "BGR12", "RGB16", "BayerRG12p"]
RED = (150, 34, 30)


@pytest.fixture(scope="module")
def five_megapixels():
    return Grader.load("apple", mm_per_px=Scene().mm_per_px)


@pytest.mark.parametrize("pixel_format", FORMATS)
def test_every_pixel_format_gives_the_same_measurements(pixel_format):
    scene, grader = Scene(961, 721, 0.15), Grader.load("apple", mm_per_px=0.15)
    picture = render(scene, marked(3, skin=RED))
    view, reference = (
        grader.measurer.inspect(Frame.of(expose(picture, name), name)).view
        for name in (pixel_format, "RGB8")
    )
    assert view.value("widest_mm") == pytest.approx(75, abs=0.3)
    assert view.value("defect_pct") == pytest.approx(3, abs=0.2)
    assert view.value("hue_mean_deg") == pytest.approx(reference.value("hue_mean_deg"), abs=0.5)
    assert view.value("intensity_mean") == pytest.approx(
        reference.value("intensity_mean"), abs=0.004
    )


@pytest.mark.parametrize("belt", BELTS)
@pytest.mark.parametrize("skin", [RED, (190, 185, 60)])
def test_a_fruit_is_sized_without_its_stem_or_shadow(five_megapixels, belt, skin):
    picture = render(Scene(belt=belt), (Fruit(72, skin, stem=True, angle=1), 9, -6))
    verdict = five_megapixels.grade(expose(picture, "BayerRG8"), "BayerRG8")
    assert verdict.diameter_mm == pytest.approx(72, abs=0.15)
    assert (verdict.grade, verdict.defect_pct, verdict.doubt) == ("premium", 0, None)


@pytest.mark.parametrize("belt", BELTS)
def test_an_empty_belt_is_empty_even_with_a_shadow_on_it(grader, belt):
    out_of_view = Fruit(), -112, 0
    verdict = grader.grade(photo(out_of_view, scene=replace(SMALL, belt=belt)), "BGR8")
    assert (verdict.status, verdict.grade, verdict.defect_pct) == ("empty", None, None)


@pytest.mark.parametrize("belt", BELTS)
@pytest.mark.parametrize("x_mm", [0, -27])
def test_grey_mould_stays_inside_the_fruit_even_at_its_rim(grader, belt, x_mm):
    fruit = Fruit(skin=(235, 125, 20), spots=(Spot(x_mm, 0, 34, "mould"),))
    verdict = grader.grade(photo(fruit, scene=replace(SMALL, belt=belt)), "BGR8")
    assert verdict.diameter_mm == pytest.approx(75, abs=1)
    assert verdict.defect_pct > 12
    assert verdict.grade == "reject"


@pytest.mark.parametrize("place_mm", [(0, 0), (13.3, -7.1), (-20.2, 11.7)])
def test_a_black_spot_of_one_and_a_half_millimetres_is_found(five_megapixels, place_mm):
    picture = render(Scene(), Fruit(85, spots=(Spot(*place_mm, 1.5),)))
    verdict = five_megapixels.grade(expose(picture, "BayerRG8"), "BayerRG8")
    assert verdict.defect_count == 1
    assert verdict.defect_mm2 == pytest.approx(1.77, rel=0.4)


@pytest.mark.parametrize("kind", ["rot", "scab", "mould"])
@pytest.mark.parametrize("defect_pct", [1, 7, 30, 60])
def test_the_defect_share_is_the_painted_one(grader, kind, defect_pct):
    view = inspect(grader, marked(defect_pct, kind)).view
    # Mould's white fringe fades into the skin, and has no dark edge to trace.
    slack = max(0.2 * defect_pct, 0.5) if kind == "mould" else 0.08 * defect_pct
    assert view.value("defect_pct") == pytest.approx(defect_pct, abs=slack)


def test_a_spot_near_the_rim_is_corrected_for_foreshortening(grader):
    view = inspect(grader, Fruit(spots=(Spot(0.7 * 37.5, 0, 6),))).view
    assert view.value("defect_mm2") == pytest.approx(np.pi * 9 / np.sqrt(1 - 0.7**2), rel=0.06)


def test_calyx_and_blush_are_not_defects_but_a_spot_beside_the_calyx_is(grader):
    sound = Fruit(blush=RED, pole=(0.1, -0.2))
    assert inspect(grader, sound).view.value("defect_pct") == 0
    spotted = inspect(grader, replace(sound, spots=(Spot(3.75, 4, 4),))).view
    assert spotted.value("defect_mm2") == pytest.approx(np.pi * 4, rel=0.2)


def test_glare_is_not_mould():
    picture = render(SMALL, Fruit(skin=(235, 125, 20))).astype(float)
    ys, xs = np.indices(picture.shape[:2])
    picture += 190 * np.exp(-((xs - 220) ** 2 + (ys - 150) ** 2) / 500)[..., None]
    verdict = Grader.load("orange").grade(picture.clip(0, 255).astype(np.uint8), "RGB8")
    assert verdict.defect_pct == 0


@pytest.mark.parametrize("gap_mm", [-8, 0, 3])
def test_touching_fruit_are_never_one_large_fruit(grader, gap_mm):
    pair = (Fruit(60), -30, 0), (Fruit(54, RED), 27 + gap_mm, 4)
    verdict = grader.grade(photo(*pair), "BGR8")
    assert (verdict.status, verdict.grade, verdict.diameter_mm) == ("touching", None, None)


def test_a_neighbour_at_the_frames_edge_is_left_out(grader):
    verdict = grader.grade(photo(Fruit(60), (marked(30), 85, 0)), "BGR8")
    assert (verdict.grade, verdict.doubt) == ("premium", None)


def test_an_unscaled_models_features_do_not_tell_how_near_the_camera_was():
    grader, fruit = Grader.load("lemon"), marked(4, aspect=0.8)
    measurer = replace(grader.measurer, textured=True)
    frames = (Frame.of(photo(fruit, scene=Scene(w, w, 110 / w)), "BGR8") for w in (1400, 700))
    near, far = (measurer.inspect(frame).view for frame in frames)
    for name in ("roundness", "defect_pct", "hue_mean_deg", "glcm_contrast_d4"):
        assert near.value(name) == pytest.approx(far.value(name), rel=0.04)
    assert all(near.value(f.name) is None for f in catalogue.FEATURES if f.needs_scale)


def test_every_feature_is_measured_and_named_once(grader):
    measurer = replace(grader.measurer, textured=True)
    vector = measurer.inspect(Frame.of(photo(marked(3)), "BGR8")).view.features
    assert len(vector) == len(catalogue.FEATURES) == len(catalogue.INDEX)
    assert np.isfinite(vector).all()


def test_the_mask_shows_the_fruit_and_its_defect(grader):
    frame = Frame.of(photo(marked(9)), "BGR8")
    labels = label_image(grader.measurer.inspect(frame), frame)
    assert (labels > 0).sum() == pytest.approx(np.pi * 125**2, rel=0.01)
    assert np.argwhere(labels == DEFECT).mean(axis=0) + 0.5 == pytest.approx((170, 253.3), abs=0.5)


@pytest.mark.parametrize("seed", range(40))
def test_no_picture_however_odd_raises(grader, seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([16, 17, 40, 131, 900], 2)
    blocks = rng.integers(0, 256, (*rng.integers(1, 9, 2), 3), np.uint8)
    picture = blocks[np.arange(height) * len(blocks) // height][
        :, np.arange(width) * blocks.shape[1] // width
    ]
    for name in ("BGR8", "BayerGB12"):
        verdict = grader.grade(expose(picture, name, seed, rng.choice([0, 2, 60])), name)
        assert verdict.status in ("graded", "empty", "touching")


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "says"),
    [
        ((40, 40), np.uint8, "Mono8", "cannot be graded"),
        ((40, 40, 3), np.uint8, "BayerRG8", r"shape \(rows, columns\)"),
        ((40, 40), np.uint8, "BayerRG12", "is a uint16 array"),
        ((4, 40, 3), np.uint8, "RGB8", "too small"),
    ],
)
def test_a_frame_that_is_not_what_it_claims_is_refused(grader, shape, dtype, name, says):
    with pytest.raises(InputError, match=says):
        grader.grade(np.zeros(shape, dtype), name)
