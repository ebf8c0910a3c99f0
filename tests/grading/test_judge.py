from dataclasses import replace

import numpy as np
import pytest

from station import Grader, InputError
from station.config import shipped
from station.config.recipe import Limits, Segmentation, load_recipe
from station.grading.judge import Judge
from station.grading.limits import Bound
from station.sim.fruit import SPECIES, Fruit, Spot, grow
from tests.support import SMALL, inspect, marked, photo


def judged(grader, *fruit, **changes):
    judge = Judge(grader.judge.recipe.model_copy(update=changes))
    return judge.judge([inspect(grader, one).view for one in fruit])


def limits(**premium):
    return {"premium": Limits(**premium), "first": Limits(), "second": Limits(), "reject": Limits()}


@pytest.mark.parametrize("species", SPECIES)
@pytest.mark.parametrize(
    ("defect_pct", "grade"), [(0, "premium"), (2.5, "first"), (7.5, "second"), (20, "reject")]
)
def test_each_shipped_recipe_grades_its_own_fruit(species, defect_pct, grade):
    fruit = replace(grow(species, defect_pct, np.random.default_rng(4), ["scab"]), blush=None)
    verdict = Grader.load(species).grade(photo(fruit), "BGR8")
    assert (verdict.status, verdict.grade, verdict.doubt) == ("graded", grade, None)


@pytest.mark.parametrize("species", SPECIES)
@pytest.mark.parametrize("kind", ["rot", "mould"])
def test_a_little_decay_on_one_side_rejects_any_fruit(species, kind):
    rng = np.random.default_rng(4)
    sides = grow(species, 0, rng), grow(species, 6, rng, [kind])
    verdict = Grader.load(species).grade_views(map(photo, sides), "BGR8")
    assert (verdict.grade, verdict.doubt) == ("reject", None)
    assert verdict.reason.startswith(
        f"rot or mould covers {round(verdict.decay_pct, 1):g}%; second allows none"
    )


@pytest.mark.parametrize("name", shipped.recipe_names())
def test_each_shipped_model_is_unscaled_and_its_card_says_what_taught_it(name):
    recipe = load_recipe(name)
    card = recipe.model_path.with_name("card.md").read_text()
    assert not Judge(recipe).model.metadata.scaled
    assert "learned from photographs" in card
    assert ("no photograph of a loquat" in card) == (name == "loquat")
    assert all(limits.max_decay_pct == 0 for limits in list(recipe.grades.values())[:-1])


def test_the_reason_gives_the_figure_and_the_limit_that_it_broke(grader):
    verdict = judged(grader, marked(6.2))
    assert verdict.reason == f"defects cover {verdict.defect_pct:.1f}%; first allows 5%"


def test_a_figure_is_never_rounded_onto_its_limit():
    assert Bound("defect_pct", 5, True).explain(5.004, "first").startswith("defects cover 5.004%")


@pytest.mark.parametrize(("pct", "shown"), [(0, "0"), (0.0312, "0.03"), (0.004, "0.004")])
def test_a_speck_is_never_rounded_to_nothing(pct, shown):
    reason = Bound("defect_pct", 0.5, True).explain(pct, "premium")
    assert reason == f"defects cover {shown}%; premium allows 0.5%"


def test_the_limits_can_only_lower_the_forests_grade(grader):
    strict = judged(grader, marked(0), grades=limits(min_diameter_mm=80))
    assert (strict.model_grade, strict.grade) == ("premium", "first")
    assert strict.reason.endswith("mm; premium needs 80 mm")
    lax = judged(grader, marked(20, "rot"), grades=limits())
    assert lax.grade == "reject"
    assert lax.reason.startswith("it looks spoilt")


@pytest.mark.parametrize("kind", ["scab", "russet"])
def test_loosening_a_limit_moves_a_fruit_up(grader, kind):
    looser = grader.judge.recipe.grades | {"first": Limits(max_decay_pct=0, max_defect_pct=9)}
    before, after = judged(grader, marked(7, kind)), judged(grader, marked(7, kind), grades=looser)
    assert (before.grade, after.grade, after.doubt) == ("second", "first", None)
    assert after.blemish_pct == pytest.approx(7, abs=1)


def test_each_kind_of_defect_can_have_its_own_limit(grader):
    grades = limits(max_damage_pct=1, max_blemish_pct=6)
    bruised, scabbed = (judged(grader, marked(4, k), grades=grades) for k in ("bruise", "scab"))
    assert (bruised.grade, scabbed.grade) == ("first", "premium")
    assert bruised.reason.startswith("bruises and cuts cover")


def test_a_mark_on_one_side_is_graded_by_the_figure_that_the_reason_gives(grader):
    verdict = judged(grader, marked(0), marked(16, "russet"))
    assert (verdict.grade, verdict.doubt) == ("second", None)
    assert verdict.reason == f"defects cover {round(verdict.defect_pct, 1):g}%; first allows 5%"


def test_a_recipe_that_names_no_model_grades_by_its_limits_and_still_rejects_rot(tmp_path):
    (tmp_path / "pear.yaml").write_text(
        "name: pear\ngrades: {a: {max_defect_pct: 1}, b: , waste: }"
    )
    grader = Grader.load(tmp_path / "pear.yaml")
    fruit = marked(0), marked(4), marked(15, "rot")
    assert [grader.grade(photo(one), "BGR8").grade for one in fruit] == ["a", "b", "waste"]


@pytest.mark.parametrize("mm_per_px", [0.03, 3])
def test_an_impossible_size_is_rechecked(mm_per_px):
    verdict = Grader.load("apple", mm_per_px).grade(photo(Fruit()), "BGR8")
    assert verdict.doubt == "impossible_size"
    assert verdict.reason.endswith("mm across, outside 30 to 140 mm")


def test_shares_are_means_and_areas_add_up_over_the_views(grader):
    clean, spotted = marked(0), marked(8)
    both, one = judged(grader, clean, spotted), judged(grader, spotted)
    assert both == judged(grader, spotted, clean)
    assert (both.grade, both.defect_pct) == ("first", pytest.approx(one.defect_pct / 2))
    assert judged(grader, spotted, spotted).defect_mm2 == pytest.approx(2 * one.defect_mm2)
    assert judged(grader, *[spotted] * 6).defect_mm2 == pytest.approx(2 * one.defect_mm2)


def test_the_equator_comes_from_the_end_view_and_the_height_from_the_side(grader):
    end_on, from_the_side = Fruit(70, pole=(0, 0.1)), Fruit(78, aspect=70 / 78, pole=(0.7, 0))
    verdict = judged(grader, from_the_side, end_on)
    assert (verdict.diameter_mm, verdict.height_mm) == pytest.approx((70, 78), abs=0.5)


def test_weight_and_size_class_follow_from_the_outline(grader):
    verdict = judged(grader, Fruit(70), density_g_cm3=1.0)
    assert verdict.weight_g == pytest.approx(np.pi / 6 * 7**3, rel=0.015)
    assert verdict.size_class == "medium"


@pytest.mark.parametrize(
    ("defect_pct", "grade", "doubt"), [(0, "premium", "cut"), (25, "reject", None)]
)
def test_a_cut_fruit_is_graded_but_only_a_reject_is_trusted(grader, defect_pct, grade, doubt):
    verdict = judged(grader, (marked(defect_pct), 0, 30))
    assert (verdict.status, verdict.grade, verdict.doubt) == ("graded", grade, doubt)
    assert verdict.diameter_mm is verdict.weight_g is verdict.size_class is None


def test_low_confidence_changes_only_the_doubt_and_the_reason(grader):
    sure, unsure = judged(grader, marked(2)), judged(grader, marked(2), min_confidence=1)
    assert (unsure.doubt, sure.doubt) == ("low_confidence", None)
    assert replace(unsure, doubt=None, reason=sure.reason) == sure


@pytest.mark.parametrize(
    "thing",
    [
        Fruit(90, (60, 130, 40), aspect=0.35),
        Fruit(80, (170, 70, 190)),
        Fruit(skin=(235, 125, 20), species="orange"),
    ],
)
def test_an_object_that_is_no_apple_is_rechecked(grader, thing):
    assert judged(grader, thing).doubt in ("unfamiliar", "not_this_fruit")


def test_a_fruit_that_no_grade_allows_is_rechecked(grader):
    grades = limits() | {"reject": Limits(max_defect_pct=15)}
    assert judged(grader, marked(30, "rot"), grades=grades).doubt == "out_of_limits"


def test_a_view_measured_by_another_recipe_is_not_graded(grader):
    assert judged(grader, marked(0), segmentation=Segmentation()).status == "wrong_recipe"


@pytest.mark.parametrize(
    ("fruit", "grade", "says"),
    [
        (Fruit(70), "extra", "extra allows 20 mm²; it looks saleable"),
        (Fruit(70, spots=(Spot(0, 0, 9),)), "class-1", "extra allows 20 mm²"),
        (Fruit(70, spots=(Spot(0, 0, 13),)), "class-2", "class-1 allows 100 mm²"),
        (Fruit(59), "extra", "extra"),  # under 60 mm, but over 90 g
        (Fruit(55), "reject", "class-2 needs 60 mm; weight is"),
    ],
)
def test_the_unece_recipe_works_in_square_millimetres_and_grams(fruit, grade, says):
    verdict = Grader.load("apple-unece", SMALL.mm_per_px).grade(photo(fruit), "BGR8")
    assert verdict.grade == grade
    assert says in verdict.reason


def test_without_a_scale_millimetre_fields_are_empty_and_limits_on_them_are_refused():
    verdict = Grader.load("apple").grade(photo(Fruit(55)), "BGR8")
    assert verdict.diameter_mm is verdict.defect_mm2 is verdict.weight_g is None
    with pytest.raises(InputError, match="has limits in mm or g, so it needs a scale"):
        Grader.load("apple-unece")


@pytest.mark.parametrize("mm_per_px", [0, -1, float("nan"), 58])
def test_an_impossible_scale_is_refused(mm_per_px):
    with pytest.raises(InputError, match="mm per pixel"):
        Grader.load("apple", mm_per_px)
