from collections import Counter
from dataclasses import replace

import pytest

from station.config.recipe import load_recipe
from station.sim.fruit import SPECIES, Fruit, Spot
from station.sim.orchard import pick, true_figures, true_grade


@pytest.mark.parametrize(("seed", "species"), list(enumerate(SPECIES)))
def test_a_picking_is_mostly_good_with_some_near_each_limit_and_some_decayed(seed, species):
    picked = pick(species, 200, 2, seed)
    figures = [true_figures(sides) for sides in picked]
    pcts = [one["defect_pct"] for one in figures]
    assert sum(pct < 5 for pct in pcts) > 140
    for limit in (0.5, 5, 10):
        assert any(0.75 * limit < pct < limit for pct in pcts)
        assert any(limit < pct < 1.25 * limit for pct in pcts)
    for defect in ("decay", "damage", "blemish"):
        assert sum(one[f"{defect}_pct"] > 0 for one in figures) >= 10
    marked_sides = Counter(sum(bool(side.spots) for side in sides) for sides in picked)
    assert min(marked_sides[0], marked_sides[1], marked_sides[2]) > 30
    assert len({side.seed for sides in picked for side in sides}) == 400
    for feature in ("blush", "stem", "pole"):
        assert 10 < sum(bool(getattr(sides[0], feature)) for sides in picked) < 190


@pytest.mark.parametrize("stations", [1, 3, 6])
def test_every_side_is_of_the_same_fruit(stations):
    for sides in pick("apple", 30, stations, 0):
        assert len(sides) == stations
        assert len({(side.diameter_mm, side.skin, side.blush) for side in sides}) == 1
        assert max(side.defect_pct for side in sides) < 60


def test_the_true_grade_is_of_the_mean_over_the_sides():
    sound = Fruit(100)
    sides = sound, replace(sound, spots=(Spot(0, 0, 40, "russet"),))
    figures = true_figures(sides)
    assert (figures["defect_pct"], figures["blemish_pct"], figures["decay_pct"]) == (8, 8, 0)
    assert figures["weight_g"] is None
    assert true_grade(sides, load_recipe("apple")) == "second"
