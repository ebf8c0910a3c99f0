import pickle
import zlib
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from station.config.recipe import RECHECK, load_recipe
from station.service.setup import load_setup
from station.sim.cutouts import PIXEL_FORMAT, SCENE, Cutouts
from station.sim.fruit import Fruit, Spot
from station.sim.layout import simulated_line
from station.sim.render import expose, render
from station.sim.stock import Regraded, prepare_stock
from station.vision.measure import Measurer
from station.vision.view import Seen


def line_of(count, folder, cameras=2):
    simulation = {"count": count}
    return simulated_line(load_recipe("apple"), 5, cameras, state_dir=folder, simulation=simulation)


@pytest.fixture
def dozen(tmp_path):
    config = line_of(12, tmp_path)
    setup = load_setup(config)
    return setup, prepare_stock(config, tmp_path).graded(setup.program, setup.measurers)


def test_two_hundred_fruit_fed_are_all_different_and_take_little_disk(tmp_path):
    stock = prepare_stock(line_of(5000, tmp_path, cameras=1), tmp_path)
    frame = stock.frames[0].open()
    assert len({zlib.crc32(frame(stock.which(n)).pixels[900:1000]) for n in range(200)}) == 200
    assert Regraded(stock).report(5000)["distinct_fruit"] == 200
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 35e6


@pytest.mark.parametrize(("count", "prepared"), [(0, 1), (3, 3)])
def test_no_more_fruit_are_prepared_than_will_be_fed(tmp_path, count, prepared):
    assert len(prepare_stock(line_of(count, tmp_path), tmp_path).fruit) == prepared


def test_a_pasted_frame_is_the_whole_render_whatever_came_before(tmp_path):
    small = Fruit(50, blush=(150, 34, 30), stem=True, spots=(Spot(5, 5, 9),)), 20, -10
    frame = Cutouts.write(tmp_path / "cutouts", [small, (Fruit(90), -40, 20)]).open()
    bare, first = frame(-1).pixels.copy(), frame(0).pixels.copy()
    whole = expose(render(SCENE, small), PIXEL_FORMAT, noise=0)
    assert (first.shape, first.dtype) == ((1944, 2592), np.uint8)
    assert np.mean(np.abs(first.astype(np.int16) - whole) > 25) < 0.004
    for index, before in ((0, first), (-1, bare)):
        frame(1)
        assert np.array_equal(frame(index).pixels, before)


def test_each_station_measures_the_fruit_at_its_true_size(dozen):
    setup, stock = dozen
    for *views, bare in stock.views(setup.measurers):
        widest_mm = [view.value("widest_mm") for view in views]
        assert widest_mm == pytest.approx(stock.diameters_mm, abs=1.2)
        assert bare.seen == Seen.EMPTY


def test_a_regrade_measures_again_only_if_the_measuring_has_changed(dozen):
    setup, stock = dozen
    measurers = setup.measurers
    with mock.patch.object(Measurer, "inspect", side_effect=AssertionError):
        assert stock.graded(setup.program, measurers).outlets == stock.outlets
    others = [replace(one, scaled=not one.scaled) for one in measurers]
    assert stock.views(others)[0][0].measured_as == others[0].version
    assert pickle.loads(pickle.dumps(stock)) == stock


def test_a_recheck_or_a_wrong_outlet_is_not_a_true_grade(dozen):
    _, stock = dozen
    harvest = Regraded(stock)
    assert harvest.report(0) == {"distinct_fruit": 0, "true_grade_pct": None}
    wrong = "first" if stock.deserves(3) == "premium" else "premium"
    for number, outlet in enumerate([stock.deserves(0), stock.deserves(1), RECHECK, wrong]):
        harvest.landed(SimpleNamespace(number=number, landed=outlet))
    assert harvest.report(5) == {"distinct_fruit": 5, "true_grade_pct": 50}
