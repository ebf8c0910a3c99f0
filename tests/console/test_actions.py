"""An action lands on what the person saw, once."""

import time

import pytest
from playwright.sync_api import expect

from station.errors import StationError
from tests.console.screens import frozen, rows
from tests.support import eventually

FIRST = "first: all defects at most"


def lots(line):
    return len(rows(line, "SELECT id FROM lots"))


def applied(screen, label, text):
    screen.type(label, text)
    screen.preview()
    screen.tap("Apply")
    screen.is_told("sorts from the next fruit")


def test_end_lot_on_a_stale_page_spares_the_newer_lot(screen, line):
    line.ask("start_lot", grower="North", variety="Gala")
    olga, omar = screen("olga", "/lots"), screen("omar", "/lots")
    old = line.status()["lot_id"]
    omar.start_lot("South")
    omar.is_told(f"Started lot {old + 1}")
    olga.tap(f"End lot {old}")
    olga.confirm()
    olga.is_told(f"Lot {old + 1} was started meanwhile")
    assert line.status()["lot_id"] == old + 1
    olga.tap(f"End lot {old + 1}")
    olga.confirm()
    eventually(lambda: line.status()["lot_id"] is None)


def test_a_stale_apple_as_now_starts_no_orange_lot_and_keeps_what_was_typed(screen, line):
    olga, before = screen("olga", "/lots"), lots(line)
    line.ask("recipe", recipe="orange")
    olga.start_lot("North")
    olga.is_told("changed the recipe meanwhile, to orange")
    assert lots(line) == before
    expect(olga.field("Grower")).to_have_value("North")
    olga("[name=recipe]").select_option("apple")
    olga.tap("Start lot")
    olga.is_told("with apple")
    assert (lots(line), line.status()["recipe"]) == (before + 1, "apple")


def test_a_double_tap_makes_one_lot_and_one_version(screen, line):
    anna, before = screen("anna", "/lots"), lots(line)
    anna.type("Grower", "North")
    anna.type("Variety", "Gala")
    anna.double_tap("Start lot")
    anna.is_told("Started lot")
    version = line.status()["version"]
    anna.open("/recipe").type(FIRST, "4")
    anna.preview()
    anna.double_tap("Apply")
    anna.is_told(f"Version {version + 1} sorts from the next fruit")
    assert (lots(line), line.status()["version"]) == (before + 1, version + 1)


def test_a_form_that_arrives_twice_is_done_once_and_answered_alike(screen, line):
    olga, before = screen("olga", "/lots"), lots(line)
    olga.type("Grower", "North")
    olga.type("Variety", "Gala")
    answers = olga("#start form").evaluate(
        """form => Promise.all([1, 2].map(async () => (await fetch(form.action, {
            method: "POST", headers: {"X-Requested-With": "console"},
            body: new URLSearchParams(new FormData(form))})).json()))"""
    )
    assert answers[0] == answers[1] and "Started lot" in answers[0]["done"]
    assert lots(line) == before + 1


def test_restore_spares_a_colleagues_change_and_names_a_change_of_fruit(screen, line):
    ben = screen("ben", "/recipe")
    applied(ben, FIRST, "4")
    anna = screen("anna", "/recipe/versions/1")
    expect(anna("#compared")).to_contain_text("first, all defects at most: 4% → 5%")
    applied(ben, "second: all defects at most", "9")
    version = line.status()["version"]
    anna.tap("Restore version 1")
    anna.is_told("changed the recipe meanwhile")
    expect(anna("#compared")).to_contain_text("second, all defects at most: 9% → 10%")
    assert line.status()["version"] == version

    line.ask("recipe", recipe="orange")
    anna.open("/recipe/versions/1")
    expect(anna("#restore")).to_contain_text("changes the fruit from orange to apple")
    anna.tap("Change to apple")
    anna.confirm()
    anna.is_told("Restored")
    assert line.status()["recipe"] == "apple"


def test_an_edit_is_laid_on_top_of_a_colleagues_and_undoes_none_of_it(screen, line):
    anna, ben = screen("anna", "/recipe"), screen("ben", "/recipe")
    anna.type(FIRST, "3")
    anna.preview()
    applied(ben, "second: all defects at most", "9")
    version = line.status()["version"]
    anna.tap("Apply")
    expect(anna("#effect")).to_contain_text(f"ben applied version {version} meanwhile")
    assert line.status()["version"] == version
    anna.tap("Apply")
    anna.is_told(f"Version {version + 1}")
    expect(anna.field(FIRST)).to_have_value("3")
    expect(anna.field("second: all defects at most")).to_have_value("9")


def test_a_silent_line_is_shown_as_such_and_drops_a_start_that_timed_out(screen, line):
    olga = screen("olga")
    expect(olga("#state")).to_have_text("stopped")
    olga.page.route("**/bar", lambda route: route.abort())  # so that Start stays on offer
    with frozen(line.process.pid):
        olga.tap("Start")
        with pytest.raises(StationError, match="does not answer"):
            line.ask("start", timeout_s=3)
        olga.is_told("does not answer")
        expect(olga(".state:visible")).to_have_text("no answer")
        olga.page.unroute("**/bar")
    expect(olga(".state:visible")).to_have_text("stopped")
    assert (line.status()["started"], line.status()["on_belt"]) == (False, 0)


def test_a_start_that_was_held_up_before_the_console_is_dropped(screen, line):
    olga = screen("olga")
    form = {
        "csrf": olga("#bar").get_attribute("data-csrf"),
        "drawn_s": f"{time.monotonic() - 9:.2f}",
    }
    assert olga.context.request.post(f"{line.home}/line/start", form=form).status == 409
    assert not line.status()["started"]
