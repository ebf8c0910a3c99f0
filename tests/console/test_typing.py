"""Nothing that is typed or tapped is lost or misread."""

import pytest
from playwright.sync_api import expect

from station.console import forms
from tests.console.screens import rows, sort
from tests.support import eventually

FIRST = "first: all defects at most"


@pytest.mark.parametrize(
    ("typed", "read"), [("2,5", 2.5), (" 2.5 ", 2.5), (",5", 0.5), ("0,125", 0.125), ("", None)]
)
def test_a_number_is_read_as_it_was_meant(typed, read):
    assert forms.number({"x": typed}, "x") == read


@pytest.mark.parametrize("typed", ["lots", "2 5", "1,250", "2,5,1", "nan", "1e3", "-1", "٣"])
def test_a_doubtful_number_is_refused(typed):
    with pytest.raises(forms.FieldError):
        forms.number({"x": typed}, "x")


def test_a_limit_is_read_with_a_comma_and_every_mistake_is_shown_where_it_is(screen, line):
    engineer, version = screen("engineer", "/recipe"), line.status()["version"]
    engineer.type(FIRST, "25")
    engineer("#other-limits summary").click()
    engineer.type("premium: largest defect at most", "ten")
    engineer("#other-limits summary").click()
    engineer.preview()
    expect(engineer("#limit-max_defect_pct .error")).to_contain_text(
        "first would allow 25%, but second only 10%"
    )
    expect(engineer("#limit-max_defect_largest_mm2 .error")).to_be_visible()
    expect(engineer.field("premium: largest defect at most")).to_have_value("ten")
    assert engineer.button("Apply").count() == 0
    engineer.look("recipe-refused")

    engineer.open("/log").page.go_back()
    expect(engineer.field("premium: largest defect at most")).to_have_value("ten")
    engineer.type("premium: largest defect at most", "")
    engineer.type(FIRST, "2,5")
    engineer.preview()
    expect(engineer(".changes li")).to_have_text(["Grade first, all defects at most: 5% → 2.5%"])
    engineer.type(FIRST, "2,6")
    expect(engineer.button("Apply")).to_be_disabled()
    assert line.status()["version"] == version


def test_after_a_logout_the_action_waits_for_a_login_and_stop_needs_none(screen, line):
    operator = screen("operator", "/lots")
    operator.type("Grower", "Kept")
    operator.type("Variety", "Gala")
    operator.context.clear_cookies()
    operator.tap("Start lot")
    expect(operator("#login .why")).to_contain_text("Start lot")
    line.ask("start")
    operator.tap("Stop")
    eventually(lambda: not line.status()["started"])
    operator.look("login-dialog")
    for _ in range(5):
        with operator.page.expect_response("**/login"):
            operator.log_in("nobody", "a wrong guess")
    operator.log_in("nobody", "a wrong guess")
    expect(operator("#login .why")).to_contain_text("Too many wrong logins for that name")
    operator.log_in("night-operator")
    expect(operator("#lot")).to_contain_text("Kept")
    eventually(
        lambda: rows(
            line, "SELECT 1 FROM events WHERE who = 'night-operator' AND text LIKE '%Kept%'"
        )
    )


def test_a_restart_loses_no_login_lot_edit_or_grade(screen, line):
    sort(line, 4)
    operator, engineer, relief = (
        screen("operator", "/lots"),
        screen("engineer", "/recipe"),
        screen("night-operator", "/teach"),
    )
    operator.type("Grower", "Patient")
    operator.type("Variety", "Gala")
    engineer.type(FIRST, "4")
    engineer.preview()
    line.ask("start")
    expect(operator(".state:visible")).to_have_text("running")
    line.end()
    expect(operator(".state:visible")).to_have_text("no answer")
    operator.tap("Start lot")
    operator.is_told("What you typed is still here")
    operator.look("lots-silent")
    line.launch().console(line.port)
    expect(operator(".state:visible")).to_have_text("stopped")
    operator.tap("Start lot")
    expect(operator("#lot")).to_contain_text("Patient")
    engineer.tap("Apply")
    engineer.is_told("sorts from the next fruit")
    relief.tap("second", ".card >> nth=0")
    expect(relief("[aria-pressed=true]")).to_have_text("second")
    relief.tap("Remove grade", ".card >> nth=0")
    expect(relief("[aria-pressed=true]")).to_have_count(0)


def test_teach_stays_put_from_tap_to_tap_and_over_a_reload(screen, line):
    sort(line, 14)
    operator = screen("operator", "/teach")
    cards = operator(".card")
    batch = cards.evaluate_all("cards => cards.map(card => card.id)")
    cards.nth(7).scroll_into_view_if_needed()
    places = [cards.nth(i).bounding_box() for i in range(12)]
    for grade in ("first", "reject"):  # the second comes before the first is answered
        operator.button(grade, ".card >> nth=7").click()
    expect(operator("[aria-pressed=true]")).to_have_text("reject")
    assert [cards.nth(i).bounding_box() for i in range(12)] == places
    fruit_id = int(batch[7].removeprefix("fruit-"))
    assert rows(line, "SELECT fruit_id, grade FROM corrections") == [(fruit_id, "reject")]
    sort(line, 2)
    operator.page.reload()
    assert cards.evaluate_all("cards => cards.map(card => card.id)") == batch
    operator.tap("Remove grade", ".card >> nth=7")
    eventually(lambda: not rows(line, "SELECT * FROM corrections"))
