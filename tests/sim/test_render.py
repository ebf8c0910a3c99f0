import math
from dataclasses import replace

import numpy as np
import pytest

from station.sim.fruit import DEFECT_OF, SPECIES, Fruit, Spot, grow
from station.sim.portrait import Label
from station.sim.render import Scene, render, truth

SCENE = Scene(320, 320, 0.32, shadow=0)


def share_pct(labels, label):
    return 100 * np.count_nonzero(labels == label) / np.count_nonzero(labels)


def kinds_grown(defect_pct):
    rng = np.random.default_rng(0)
    return {spot.kind for _ in range(60) for spot in grow("apple", defect_pct, rng).spots}


@pytest.mark.parametrize("kind", DEFECT_OF)
@pytest.mark.parametrize("defect_pct", [0.6, 4, 12, 45])
def test_a_spot_covers_its_stated_share_under_its_own_label(kind, defect_pct):
    rng = np.random.default_rng(1)
    for species in SPECIES:
        fruit = grow(species, defect_pct, rng, [kind])
        labels = truth(replace(SCENE, mm_per_px=fruit.diameter_mm / 300), fruit)
        assert fruit.pct_of(DEFECT_OF[kind]) == pytest.approx(defect_pct)
        label = Label[DEFECT_OF[kind].upper()]
        assert share_pct(labels, label) == pytest.approx(defect_pct, rel=0.03)
        assert set(np.unique(labels)) <= {Label.NOT_FRUIT, Label.SOUND, Label.END, label}


@pytest.mark.parametrize("scene", [SCENE, Scene(1000, 900, 0.1)])
def test_the_outline_is_the_ellipse_whatever_stands_out_from_it(scene):
    labels = truth(scene, (Fruit(70, aspect=0.8, angle=1, stem=True), 3, -2))
    rows, columns = np.nonzero(labels)
    assert len(rows) * scene.mm_per_px**2 == pytest.approx(math.pi * 35 * 28, rel=0.001)
    middle_px = columns.mean() + 0.5 - scene.width_px / 2, rows.mean() + 0.5 - scene.height_px / 2
    assert np.multiply(middle_px, scene.mm_per_px) == pytest.approx((3, -2), abs=0.03)


@pytest.mark.parametrize("kind", DEFECT_OF)
def test_a_spot_is_painted_where_it_is_labelled(kind):
    sound = Fruit(seed=3)
    marked = replace(sound, spots=(Spot(8, -5, 16, kind),))
    change = np.abs(render(SCENE, marked).astype(int) - render(SCENE, sound)).max(axis=2)
    changed, labelled = change > 20, truth(SCENE, marked) > Label.END
    assert (changed & labelled).sum() / (changed | labelled).sum() > 0.75


def test_a_small_scab_is_round_crisp_and_near_black():
    scene = Scene(200, 200, 0.058)
    dark = render(scene, Fruit(spots=(Spot(0, 0, 1.5),))).max(axis=2) < 70
    assert dark.sum() * scene.mm_per_px**2 == pytest.approx(math.pi * 0.75**2, rel=0.06)
    assert dark.any(axis=0).sum() == dark.any(axis=1).sum()


@pytest.mark.parametrize("species", SPECIES)
@pytest.mark.parametrize("stem", [False, True])
def test_an_end_is_labelled_and_is_no_defect(species, stem):
    labels = truth(SCENE, Fruit(species=species, pole=(0.3, 0), stem=stem))
    assert labels[160, 160 + round(0.3 * 37.5 / SCENE.mm_per_px)] == Label.END == labels.max()
    assert 1 < share_pct(labels, Label.END) < 6


def test_fruit_may_overlap_each_other_and_the_edge():
    placed = Fruit(spots=(Spot(20, 0, 8),)), (Fruit(), 40, 0), (Fruit(stem=True), 500, 0)
    assert truth(SCENE, *placed).max() == Label.SOUND
    assert np.array_equal(truth(SCENE, *placed) > 0, truth(SCENE, *placed[:2]) > 0)
    assert np.array_equal(render(SCENE, *placed), render(SCENE, *placed[:2]))


def test_only_a_fruit_that_is_a_reject_anyway_grows_decay_unasked():
    assert kinds_grown(3) | kinds_grown(10) == {"scab", "russet", "bruise", "cut"}
    assert kinds_grown(11) >= {"rot", "mould", "scab", "russet", "bruise"}
