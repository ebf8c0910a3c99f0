"""The tuned loops, held against scikit-image, OpenCV and the float formulas."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import threshold_otsu
from skimage.measure import points_in_poly, regionprops

from station.sim.fruit import Fruit, Spot
from station.vision.features import catalogue, texture
from station.vision.features.shape import measure_shape
from station.vision.pixels import histograms
from station.vision.pixels.frame import Frame
from station.vision.pixels.hsi import to_hsi
from station.vision.pixels.masks import erode_dilate, fill_polygon
from station.vision.pixels.median import median_filtered
from station.vision.pixels.sampling import Grid, sample
from tests.support import inspect, photo

BICOLOUR = Fruit(blush=(150, 34, 30), aspect=0.85, angle=0.6, spots=(Spot(5, 5, 12, "rot"),))


@pytest.fixture(scope="module")
def seen(grader):
    return replace(grader.measurer, textured=True).inspect(Frame.of(photo(BICOLOUR), "BGR8"))


def textbook_hsi(rgb):
    r, g, b = rgb.astype(float)
    cosine = (2 * r - g - b) / (2 * np.sqrt((r - g) ** 2 + (r - b) * (g - b)) + 1e-12)
    angle = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    total = r + g + b
    return (
        np.where(b <= g, angle, 360 - angle),
        1 - 3 * rgb.min(axis=0).astype(float) / total,
        total / 3,
    )


def test_hsi_is_the_textbooks_to_half_a_step():
    rgb = np.random.default_rng(0).integers(1, 256, (3, 300, 300), np.uint8)
    hue, saturation, intensity = textbook_hsi(rgb)
    ours, coloured = to_hsi(rgb).astype(float), np.ptp(rgb, axis=0) > 0
    assert np.abs((ours[0] * 360 / 256 - hue + 180) % 360 - 180)[coloured].max() <= 0.71
    assert np.abs(ours[1] - 255 * saturation).max() <= 0.501
    assert np.abs(ours[2] - intensity).max() <= 0.501


def test_colour_features_are_those_of_the_float_formulas(seen):
    hue, saturation, intensity = (c[seen.crop.skin > 0] for c in textbook_hsi(seen.crop.rgb))
    signed, value = (hue + 120) % 360 - 120, seen.view.value
    mean_hue = np.degrees(np.angle(np.exp(1j * np.radians(hue)).mean()))
    assert value("hue_mean_deg") == pytest.approx(mean_hue, abs=0.1)
    assert value("saturation_mean") == pytest.approx(saturation.mean(), abs=0.001)
    assert value("intensity_mean") == pytest.approx(intensity.mean() / 255, abs=0.001)
    assert value("hue_p75_deg") == pytest.approx(np.percentile(signed, 75), abs=1)
    assert value("saturation_p10") == pytest.approx(np.percentile(saturation, 10), abs=0.004)
    assert value("blush_pct") == pytest.approx(100 * np.mean(signed < 25), abs=1)
    assert value("intensity_bin6_pct") == pytest.approx(
        100 * np.mean(intensity.round() // 16 == 5), abs=0.01
    )
    for prefix in ("hue_", "saturation_bin", "intensity_bin", "lbp_r1", "lbp_r3"):
        bins = [f.name for f in catalogue.FEATURES if f.name.startswith(prefix) and f.unit == "%"]
        assert sum(map(value, bins)) == pytest.approx(100, abs=0.01)


def test_the_mean_hue_of_red_is_red_and_not_cyan(grader):
    either_side_of_zero = Fruit(skin=(170, 45, 30), blush=(170, 30, 45))
    assert abs(inspect(grader, either_side_of_zero).view.value("hue_mean_deg")) < 3


@pytest.mark.parametrize("distance", catalogue.GLCM_DISTANCES)
def test_haralick_features_are_scikit_images(seen, distance):
    grey, skin = seen.crop.hsi[2], seen.crop.skin
    counts = np.bincount(grey[skin > 0], minlength=256).astype(np.int32)[None]
    levels = texture.grey_levels(grey, histograms.percentiles(counts, np.array([0.5]))[0, 0])
    pairs = graycomatrix((levels + 1) * skin, [distance], [0, np.pi / 2], 33, symmetric=True)
    matrix = pairs[1:, 1:].sum(axis=3, keepdims=True)
    for ours, theirs, factor in [
        ("energy", "ASM", 1),
        ("contrast", "contrast", 1),
        ("homogeneity", "homogeneity", 1),
        ("correlation", "correlation", 1),
        ("entropy", "entropy", 1 / np.log(2)),
    ]:
        expected = factor * graycoprops(matrix, theirs)[0, 0]
        assert seen.view.value(f"glcm_{ours}_d{distance}") == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("radius", catalogue.LBP_RADII)
def test_local_binary_patterns_are_scikit_images(seen, radius):
    grey = np.random.default_rng(0).integers(0, 256, seen.crop.skin.shape, np.uint8)
    grey = cv2.GaussianBlur(grey, (3, 3), 0.6)
    classes = local_binary_pattern(grey, 8, radius, "uniform")[seen.crop.skin > 0].astype(int)
    expected = 100 * np.bincount(classes, minlength=10) / len(classes)
    assert texture.lbp_shares(grey, seen.crop.skin, radius) == pytest.approx(expected, abs=0.1)


def test_fine_mottle_is_the_float_band_pass(seen):
    def halved(plane):
        return plane.reshape(len(plane) // 2, 2, -1, 2).mean(axis=(1, 3))

    share = (halved(seen.crop.skin) == 1).astype(float)
    level, taps = halved(seen.skin.shading.redness) * share, np.array([1, 4, 6, 4, 1]) / 16
    blurred, weight = (
        ndimage.convolve(p, np.outer(taps, taps), mode="constant") for p in (level, share)
    )
    departures = level[share > 0] - blurred[share > 0] / weight[share > 0]
    for p in catalogue.MOTTLE_PERCENTILES:
        ours = seen.view.value(f"mottle_fine_redness_p{p}")
        assert ours == pytest.approx(np.percentile(departures, p), abs=0.003)


def test_otsu_is_scikit_images():
    rng = np.random.default_rng(1)
    values = np.r_[rng.normal(60, 12, 4000), rng.normal(150, 30, 900)].clip(0, 255).astype(np.uint8)
    assert histograms.otsu(np.bincount(values, minlength=256))[0] == threshold_otsu(values)


def test_shape_is_scikit_images(seen):
    mask = np.zeros((3600, 4800), np.uint8)
    fill_polygon(seen.outline * 10, mask)
    (region,), shape = regionprops(mask), measure_shape(seen.outline * 10)
    assert shape.area == pytest.approx(region.area, rel=1e-4)
    assert shape.eccentricity == pytest.approx(region.eccentricity, abs=1e-3)
    assert shape.widest == pytest.approx(region.feret_diameter_max, rel=2e-3)


@given(st.floats(20, 60), st.floats(0.4, 1), st.floats(0, 3.2))
def test_an_ellipse_has_its_analytic_shape(a, aspect, angle):
    b, turn = a * aspect, np.linspace(0, 2 * np.pi, 360, endpoint=False)
    points = (a * np.cos(turn) + 1j * b * np.sin(turn)) * np.exp(1j * angle) + 100
    shape = measure_shape(np.column_stack([points.real, points.imag]).astype(np.float32))
    ramanujan = np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
    assert (shape.widest, shape.narrowest) == pytest.approx((2 * a, 2 * b), rel=3e-3)
    assert (shape.area, shape.perimeter) == pytest.approx((np.pi * a * b, ramanujan), rel=1e-3)
    assert (shape.roundness, shape.solidity, shape.score) == pytest.approx((aspect, 1, 1), abs=2e-3)


@pytest.mark.parametrize("size", [(40, 57), (3, 2), (5, 1), (1, 9)])
def test_the_median_filter_is_opencvs(size):
    planes = np.random.default_rng(0).integers(0, 256, (3, *size), np.uint8)
    expected = np.array([cv2.medianBlur(plane, 3) for plane in planes])
    expected[:, [0, -1]] = planes[:, [0, -1]]
    assert (median_filtered(planes) == expected).all()


def test_binning_is_the_mean_of_each_block():
    rgb = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)
    expected = rgb.reshape(20, 3, 30, 3, 3).mean(axis=(1, 3)).transpose(2, 0, 1)
    assert np.abs(sample(Frame.of(rgb, "RGB8"), Grid(0, 0, 3, 30, 20)) - expected).max() <= 0.51


def test_enlarging_is_bilinear():
    rgb = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    expected = cv2.resize(rgb.astype(np.float32), (60, 40)).transpose(2, 0, 1)
    assert np.abs(sample(Frame.of(rgb, "RGB8"), Grid(0, 0, 0.5, 60, 40)) - expected).max() <= 0.51


def test_masks_are_filled_shrunk_and_grown_as_the_libraries_do():
    polygon = np.array(
        [[-3.2, 4.1], [30.7, 2.2], [15.3, 14.9], [44.6, 35.5], [6.4, 28.8]], np.float32
    )
    mask = np.zeros((32, 40), np.uint8)
    fill_polygon(polygon, mask)
    centres = np.argwhere(np.ones_like(mask))[:, ::-1]
    assert (mask.ravel() == points_in_poly(centres, polygon)).all()
    cross, square = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), np.ones((3, 3), np.uint8)
    shrunk = cv2.erode(cv2.erode(mask, cross), square)
    assert (erode_dilate(mask, 2, 0) == shrunk).all()
    assert (erode_dilate(mask, 2, 1) == cv2.dilate(shrunk, cross)).all()
