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
    anna, version = screen("anna", "/recipe"), line.status()["version"]
    anna.type(FIRST, "25")
    anna("#other-limits summary").click()
    anna.type("premium: largest defect at most", "ten")
    anna("#other-limits summary").click()
    anna.preview()
    expect(anna("#limit-max_defect_pct .error")).to_contain_text(
        "first would allow 25%, but second only 10%"
    )
    expect(anna("#limit-max_defect_largest_mm2 .error")).to_be_visible()
    expect(anna.field("premium: largest defect at most")).to_have_value("ten")
    assert anna.button("Apply").count() == 0
    anna.look("recipe-refused")

    anna.open("/log").page.go_back()
    expect(anna.field("premium: largest defect at most")).to_have_value("ten")
    anna.type("premium: largest defect at most", "")
    anna.type(FIRST, "2,5")
    anna.preview()
    expect(anna(".changes li")).to_have_text(["Grade first, all defects at most: 5% → 2.5%"])
    anna.type(FIRST, "2,6")
    expect(anna.button("Apply")).to_be_disabled()
    assert line.status()["version"] == version


def test_after_a_logout_the_action_waits_for_a_login_and_stop_needs_none(screen, line):
    olga = screen("olga", "/lots")
    olga.type("Grower", "Kept")
    olga.type("Variety", "Gala")
    olga.context.clear_cookies()
    olga.tap("Start lot")
    expect(olga("#login .why")).to_contain_text("Start lot")
    line.ask("start")
    olga.tap("Stop")
    eventually(lambda: not line.status()["started"])
    olga.look("login-dialog")
    for _ in range(5):
        with olga.page.expect_response("**/login"):
            olga.log_in("nobody", "a wrong guess")
    olga.log_in("nobody", "a wrong guess")
    expect(olga("#login .why")).to_contain_text("Too many wrong logins for that name")
    olga.log_in("omar")
    expect(olga("#lot")).to_contain_text("Kept")
    eventually(lambda: rows(line, "SELECT 1 FROM events WHERE who = 'omar' AND text LIKE '%Kept%'"))


def test_a_restart_loses_no_login_lot_edit_or_grade(screen, line):
    sort(line, 4)
    olga, anna, omar = screen("olga", "/lots"), screen("anna", "/recipe"), screen("omar", "/teach")
    olga.type("Grower", "Patient")
    olga.type("Variety", "Gala")
    anna.type(FIRST, "4")
    anna.preview()
    line.ask("start")
    expect(olga(".state:visible")).to_have_text("running")
    line.end()
    expect(olga(".state:visible")).to_have_text("no answer")
    olga.tap("Start lot")
    olga.is_told("What you typed is still here")
    olga.look("lots-silent")
    line.launch().console(line.port)
    expect(olga(".state:visible")).to_have_text("stopped")
    olga.tap("Start lot")
    expect(olga("#lot")).to_contain_text("Patient")
    anna.tap("Apply")
    anna.is_told("sorts from the next fruit")
    omar.tap("second", ".card >> nth=0")
    expect(omar("[aria-pressed=true]")).to_have_text("second")
    omar.tap("Remove grade")
    expect(omar("[aria-pressed=true]")).to_have_count(0)


def test_teach_stays_put_from_tap_to_tap_and_over_a_reload(screen, line):
    sort(line, 14)
    olga = screen("olga", "/teach")
    cards = olga(".card")
    batch = cards.evaluate_all("cards => cards.map(card => card.id)")
    cards.nth(7).scroll_into_view_if_needed()
    places = [cards.nth(i).bounding_box() for i in range(12)]
    for grade in ("first", "reject"):  # the second comes before the first is answered
        olga.button(grade, ".card >> nth=7").click()
    expect(olga("[aria-pressed=true]")).to_have_text("reject")
    assert [cards.nth(i).bounding_box() for i in range(12)] == places
    fruit_id = int(batch[7].removeprefix("fruit-"))
    assert rows(line, "SELECT fruit_id, grade FROM corrections") == [(fruit_id, "reject")]
    sort(line, 2)
    olga.page.reload()
    assert cards.evaluate_all("cards => cards.map(card => card.id)") == batch
    olga.tap("Remove grade")
    eventually(lambda: not rows(line, "SELECT * FROM corrections"))
