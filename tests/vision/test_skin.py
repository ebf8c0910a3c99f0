"""The skin's stages, given what a network might have said."""

import numpy as np
import pytest
from scipy.special import softmax

from station.config.recipe import SkinColour
from station.sim.fruit import Fruit, Spot
from station.vision.skin.defects import find_defects
from station.vision.skin.kinds import Kind
from station.vision.skin.network import CELLS, NEUTRAL, chances_of, portrait
from station.vision.skin.poles import axis_of, find_pole
from tests.support import inspect, marked


def said(kind=Kind.SOUND, radius=0.0, x=16, chance=1.0):
    """Sound skin, but for a disc of this kind, in cells."""
    ys, xs = np.indices((CELLS, CELLS)) + 0.5
    chances = np.zeros((len(Kind), CELLS, CELLS), np.float32)
    chances[kind] = chance * (np.hypot(xs - x, ys - 16) < radius)
    chances[Kind.SOUND] += 1 - chances.sum(axis=0)
    return chances


def found(seen, chances, sound_skin=()):
    pole = find_pole(chances, seen.crop)
    defects = find_defects(seen.crop, seen.skin.shading, chances, pole, sound_skin).found
    return [(kind, 100 * patch.area / seen.crop.area) for kind, patch in defects]


@pytest.fixture(scope="module")
def plain(grader):
    return inspect(grader, Fruit())


@pytest.fixture(scope="module")
def spotted(grader):
    return inspect(grader, Fruit(spots=(Spot(0, 0, 5),)))


def test_chances_are_the_softmax():
    scores = np.random.default_rng(0).normal(0, 6, (6, CELLS, CELLS)).astype(np.float32)
    assert chances_of(scores) == pytest.approx(softmax(scores, axis=0), abs=0.003)


def test_the_network_is_shown_nothing_of_the_surroundings():
    rng, fruit = np.random.default_rng(0), np.pad(np.ones((8, 8), np.uint8), 4)
    a, b = rng.integers(0, 256, (2, 3, 16, 16), np.uint8)
    b[:, fruit > 0] = a[:, fruit > 0]
    assert (portrait(a, fruit, NEUTRAL) == portrait(b, fruit, NEUTRAL)).all()


def test_the_light_is_levelled_out_of_a_round_fruit(plain):
    assert np.percentile(np.abs(plain.skin.shading.darkness[plain.crop.skin > 0]), 90) < 0.08


def test_a_patch_with_no_edge_has_the_networks_kind_and_area(plain):
    assert found(plain, said(Kind.DAMAGE, 6)) == [(Kind.DAMAGE, pytest.approx(15.5, abs=1.5))]


def test_a_crisp_spot_has_its_own_area_whatever_the_network_said(spotted):
    size = pytest.approx(100 * (5 / 75) ** 2, rel=0.06)
    assert found(spotted, said()) == [(Kind.BLEMISH, size)]
    assert found(spotted, said(Kind.DAMAGE, 1)) == [(Kind.DAMAGE, size)]


@pytest.mark.parametrize("kind", [Kind.END, Kind.OTHER])
def test_a_dark_spot_that_is_the_calyx_or_on_a_sticker_is_excused(spotted, kind):
    assert found(spotted, said(kind, 3)) == []


def test_a_speck_is_never_decay(plain):
    assert [kind for kind, _ in found(plain, said(Kind.DECAY, 0.8, x=16.5))] != [Kind.DECAY]
    assert [kind for kind, _ in found(plain, said(Kind.DECAY, 2))] == [Kind.DECAY]


def test_a_colour_that_the_recipe_does_not_list_is_a_blemish(grader):
    yellow = (SkinColour(hue_deg=(40, 80), min_saturation=0.1),)
    assert found(inspect(grader, marked(0)), said(), yellow) == []
    ((kind, pct),) = found(inspect(grader, Fruit(skin=(150, 34, 30))), said(), yellow)
    assert (kind, pct > 70) == (Kind.BLEMISH, True)


def test_a_pole_in_the_middle_is_end_on_and_one_aside_gives_the_axis(grader):
    seen = inspect(grader, Fruit(80, aspect=0.9))
    end_on, aside, none = (
        axis_of(find_pole(chances, seen.crop), seen.crop, seen.outline)
        for chances in (said(Kind.END, 2), said(Kind.END, 2, x=28), said())
    )
    assert (end_on, none) == ((True, None, None), (False, None, None))
    assert (0.3 * aside.along, 0.3 * aside.across) == pytest.approx((80, 72), abs=0.5)
