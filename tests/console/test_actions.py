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
    operator, relief = screen("operator", "/lots"), screen("night-operator", "/lots")
    old = line.status()["lot_id"]
    relief.start_lot("South")
    relief.is_told(f"Started lot {old + 1}")
    operator.tap(f"End lot {old}")
    operator.confirm()
    operator.is_told(f"Lot {old + 1} was started meanwhile")
    assert line.status()["lot_id"] == old + 1
    operator.tap(f"End lot {old + 1}")
    operator.confirm()
    eventually(lambda: line.status()["lot_id"] is None)


def test_a_stale_apple_as_now_starts_no_orange_lot_and_keeps_what_was_typed(screen, line):
    operator, before = screen("operator", "/lots"), lots(line)
    line.ask("recipe", recipe="orange")
    operator.start_lot("North")
    operator.is_told("changed the recipe meanwhile, to orange")
    assert lots(line) == before
    expect(operator.field("Grower")).to_have_value("North")
    operator("[name=recipe]").select_option("apple")
    operator.tap("Start lot")
    operator.is_told("with apple")
    assert (lots(line), line.status()["recipe"]) == (before + 1, "apple")


def test_a_double_tap_makes_one_lot_and_one_version(screen, line):
    engineer, before = screen("engineer", "/lots"), lots(line)
    engineer.type("Grower", "North")
    engineer.type("Variety", "Gala")
    engineer.double_tap("Start lot")
    engineer.is_told("Started lot")
    version = line.status()["version"]
    engineer.open("/recipe").type(FIRST, "4")
    engineer.preview()
    engineer.double_tap("Apply")
    engineer.is_told(f"Version {version + 1} sorts from the next fruit")
    assert (lots(line), line.status()["version"]) == (before + 1, version + 1)


def test_a_form_that_arrives_twice_is_done_once_and_answered_alike(screen, line):
    operator, before = screen("operator", "/lots"), lots(line)
    operator.type("Grower", "North")
    operator.type("Variety", "Gala")
    answers = operator("#start form").evaluate(
        """form => Promise.all([1, 2].map(async () => (await fetch(form.action, {
            method: "POST", headers: {"X-Requested-With": "console"},
            body: new URLSearchParams(new FormData(form))})).json()))"""
    )
    assert answers[0] == answers[1] and "Started lot" in answers[0]["done"]
    assert lots(line) == before + 1


def test_restore_spares_a_colleagues_change_and_names_a_change_of_fruit(screen, line):
    colleague = screen("night-engineer", "/recipe")
    applied(colleague, FIRST, "4")
    engineer = screen("engineer", "/recipe/versions/1")
    expect(engineer("#compared")).to_contain_text("first, all defects at most: 4% → 5%")
    applied(colleague, "second: all defects at most", "9")
    version = line.status()["version"]
    engineer.tap("Restore version 1")
    engineer.is_told("changed the recipe meanwhile")
    expect(engineer("#compared")).to_contain_text("second, all defects at most: 9% → 10%")
    assert line.status()["version"] == version

    line.ask("recipe", recipe="orange")
    engineer.open("/recipe/versions/1")
    expect(engineer("#restore")).to_contain_text("changes the fruit from orange to apple")
    engineer.tap("Change to apple")
    engineer.confirm()
    engineer.is_told("Restored")
    assert line.status()["recipe"] == "apple"


def test_an_edit_is_laid_on_top_of_a_colleagues_and_undoes_none_of_it(screen, line):
    engineer, colleague = screen("engineer", "/recipe"), screen("night-engineer", "/recipe")
    engineer.type(FIRST, "3")
    engineer.preview()
    applied(colleague, "second: all defects at most", "9")
    version = line.status()["version"]
    engineer.tap("Apply")
    expect(engineer("#effect")).to_contain_text(
        f"night-engineer applied version {version} meanwhile"
    )
    assert line.status()["version"] == version
    engineer.tap("Apply")
    engineer.is_told(f"Version {version + 1}")
    expect(engineer.field(FIRST)).to_have_value("3")
    expect(engineer.field("second: all defects at most")).to_have_value("9")


def test_a_new_fruit_is_not_begun_while_another_is_being_fed(screen, line):
    engineer = screen("engineer", "/setup/new-fruit")
    line.ask("start")
    engineer.type("The fruit's name", "kiwi")
    engineer.tap("Begin")
    engineer.is_told("Stop the feeder first")
    assert line.status()["recipe"] == "apple"


def test_a_silent_line_is_shown_as_such_and_drops_a_start_that_timed_out(screen, line):
    operator = screen("operator")
    expect(operator("#state")).to_have_text("stopped")
    operator.page.route("**/bar", lambda route: route.abort())  # so that Start stays on offer
    with frozen(line.process.pid):
        operator.tap("Start")
        with pytest.raises(StationError, match="does not answer"):
            line.ask("start", timeout_s=3)
        operator.is_told("does not answer")
        expect(operator(".state:visible")).to_have_text("no answer")
        operator.page.unroute("**/bar")
    expect(operator(".state:visible")).to_have_text("stopped")
    assert (line.status()["started"], line.status()["on_belt"]) == (False, 0)


def test_a_start_that_was_held_up_before_the_console_is_dropped(screen, line):
    operator = screen("operator")
    form = {
        "csrf": operator("#bar").get_attribute("data-csrf"),
        "drawn_s": f"{time.monotonic() - 9:.2f}",
    }
    assert operator.context.request.post(f"{line.home}/line/start", form=form).status == 409
    assert not line.status()["started"]
