"""Sizes, colours, partners and cartons, with no machine."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from station.config import document
from station.config.recipe import Recipe, load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.grading.limits import size_class
from station.grading.verdict import GRADED, Doubt, Verdict
from station.line.cartons import Ending, Leftovers
from station.line.packing import Packer
from station.line.routing import Assignment, Program

REST = Assignment(("first", "second", "reject"))


@pytest.fixture(scope="module")
def judge():
    return Judge(load_recipe("apple-packed"))


def premium(grams=180.0, size="100", colour="red", **fields):
    return Verdict(
        status=GRADED,
        reason="",
        grade="premium",
        weight_g=grams,
        size_class=size,
        colour_band=colour,
        **fields,
    )


class Table:
    """Outlets `a` and `b` both take premium fruit."""

    def __init__(self, judge, left=None, b=None, **a):
        outlets = {"a": Assignment(("premium",), **a), "b": Assignment(("premium",), **(b or a))}
        self.program = Program(judge, outlets | {"rest": REST})
        self.packer, self.fed = Packer(self.program.outlets, left), 0

    def promise(self, grams=180.0):
        self.fed += 1
        return self.fed, self.packer.promise(self.fed, self.program, premium(grams))

    def drop(self, grams=180.0):
        fruit_id, outlet = self.promise(grams)
        if not isinstance(outlet, Doubt):
            self.packer.settle(fruit_id, outlet, True, dropped=True)
        return outlet


def test_counts_part_halfway_between_their_mean_weights(judge):
    # 100 to an 18 kg carton is 180 g, between 144 and 225.
    classes = [size_class(judge.recipe, g) for g in (161.9, 162, 202.4, 202.5, 900, 70, 69)]
    assert classes == ["125", "100", "100", "80", "64", "216", None]


def test_counts_need_the_cartons_weight(judge):
    with pytest.raises(InputError, match="carton_kg is missing"):
        document.checked(judge.recipe.model_dump() | {"carton_kg": None}, Recipe)


def test_the_outlet_that_asks_most_closely_gets_the_fruit(judge):
    outlets = {
        "any": Assignment(("premium",)),
        "red": Assignment(("premium",), colours=("red",)),
        "100": Assignment(("premium",), ("100", "80")),
        "red 100": Assignment(("premium",), ("100",), ("red",)),
    }
    program = Program(judge, outlets | {"rest": REST})
    fruit = ("100", "red"), ("80", "red"), ("64", "red"), ("64", "pale")
    found = [program.outlets_for(premium(size=size, colour=colour)) for size, colour in fruit]
    assert found == [("red 100",), ("100",), ("red",), ("any",)]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [({"colours": ("blue",)}, "bands are: pale, red"), ({"fill_count": 1, "fill_kg": 1}, "both")],
)
def test_an_outlet_that_cannot_be_packed_is_refused(judge, settings, problem):
    with pytest.raises(InputError, match=problem):
        Table(judge, **settings)


def test_partners_take_turns_or_their_shares(judge):
    turns, shares = Table(judge), Table(judge, share=3, b={"share": 1})
    assert [turns.drop() for _ in range(4)] == ["a", "b", "a", "b"]
    assert Counter(shares.drop() for _ in range(40)) == {"a": 30, "b": 10}


def test_a_full_outlet_passes_to_its_partner_and_then_fruit_ride_on(judge):
    table = Table(judge, fill_count=2)
    assert [table.drop() for _ in range(5)] == ["a", "a", "b", "b", Doubt.OUTLETS_FULL]
    assert table.packer.blocked == {("a", "b")}
    table.packer.emptied("b")
    assert (table.drop(), table.packer.blocked) == ("b", set())


def test_a_carton_whose_last_fruit_never_drops_is_topped_up_first(judge):
    table = Table(judge, fill_count=2)
    table.drop()
    last, _ = table.promise()
    assert (table.drop(), table.packer.is_full("a")) == ("b", False)
    table.packer.settle(last, "a", True, dropped=False)
    assert (table.drop(), table.packer.is_full("a")) == ("a", True)


@given(st.lists(st.tuples(st.floats(80, 300), st.booleans()), min_size=30, max_size=80))
def test_a_carton_by_weight_is_never_short_and_over_by_less_than_a_fruit(judge, fruit):
    table, flying = Table(judge, fill_kg=1), []
    for grams, drops in fruit:
        flying.append((*table.promise(grams), drops))
        if len(flying) > 3 and not isinstance((landing := flying.pop(0))[1], Doubt):
            table.packer.settle(*landing[:2], True, dropped=landing[2])
            table.packer.emptied(landing[1])
    assert all(1000 <= c.weight_g < 1300 for c in table.packer.changes if c.ending)


def test_a_carton_holds_one_lot(judge):
    table = Table(judge, fill_count=9)
    table.drop()
    last, _ = table.promise()
    table.program = replace(table.program, lot_id=7)
    table.packer.change_over(table.program)
    assert (table.drop(), table.packer.is_full("a")) == ("b", False)
    table.packer.settle(last, "a", True, dropped=True)
    cartons = [(c.lot_id, c.count, c.ending) for c in table.packer.cartons.values()]
    assert cartons == [(None, 2, Ending.CHANGEOVER), (7, 1, None)]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_fill_goes_on_after_a_restart_and_is_unsure_after_a_crash(judge, crashed):
    before = Table(judge, fill_count=2)
    before.drop()
    left = Leftovers(tuple(before.packer.cartons.values()), next_id=2, unsure=crashed)
    after = Table(judge, left, fill_count=2)
    assert [after.drop(), after.drop()] == ["a", "b"]
    cartons = [(c.id, c.count, c.unsure) for c in after.packer.cartons.values()]
    assert cartons == [(1, 2, crashed), (2, 1, crashed)]


@pytest.mark.parametrize(
    ("settings", "missing_matters", "odd_matters"),
    [
        ({}, False, False),
        ({"fill_count": 9}, False, True),
        ({"fill_kg": 9}, True, True),
        ({"sizes": ("64",)}, True, True),
    ],
)
def test_a_doubtful_weight_means_recheck_where_weight_matters(
    judge, settings, missing_matters, odd_matters
):
    program = Table(judge, **settings).program
    doubts = Doubt.NO_WEIGHT, Doubt.WEIGHT_AT_ODDS
    held = [program.outlets_for(premium(weight_doubt=doubt)) == doubt for doubt in doubts]
    assert held == [missing_matters, odd_matters]
