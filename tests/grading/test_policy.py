import pytest
from hypothesis import given
from hypothesis import strategies as st

from station.config.recipe import Limits, load_recipe
from station.grading.policy import Opinion, decide
from station.grading.reasons import WHY_RECHECK
from station.grading.verdict import Doubt
from station.vision.view import Flaw

APPLE = load_recipe("apple")
ANY = [True] * 4


@given(
    st.builds(Opinion, st.integers(0, 3), st.floats(0, 1)),
    st.lists(st.booleans(), min_size=3, max_size=3),
    st.lists(st.sampled_from(list(WHY_RECHECK)), max_size=2),
)
def test_a_good_grade_is_given_only_within_its_limits_and_beyond_all_doubt(opinion, kept, doubts):
    rank, doubt = decide(APPLE, opinion, [*kept, True], doubts)
    assert rank >= opinion.rank
    if rank < 3 and doubt is None:
        assert (kept[rank], doubts) == (True, [])
        assert opinion.confidence >= APPLE.min_confidence


@pytest.mark.parametrize("flaw", [flaw for flaw in Flaw if flaw != Flaw.HIDDEN])
def test_a_bad_picture_is_rechecked_even_if_it_looks_rotten(flaw):
    assert decide(APPLE, Opinion(3, 1, True), [False] * 3 + [True], [Doubt(flaw)]).doubt == flaw


def test_an_unsure_model_cannot_save_a_fruit_that_the_limits_reject():
    assert decide(APPLE, Opinion(0, 0.5), [False] * 3 + [True], []) == (3, None)
    assert decide(APPLE, Opinion(3, 0.5, True), ANY, []) == (3, "low_confidence")


def test_a_spoilt_fruit_is_rechecked_by_a_recipe_that_has_no_reject():
    grades = {"first": Limits(max_defect_pct=5), "second": Limits(max_defect_pct=10)}
    recipe = APPLE.model_copy(update={"grades": grades})
    assert decide(recipe, Opinion(1, 1, True), [True, True], []).doubt == "out_of_limits"
