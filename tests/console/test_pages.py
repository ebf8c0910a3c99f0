"""Every page is fit to be used, at three sizes. `test_setup` has them before any fruit."""

import re

import pytest
from playwright.sync_api import expect

from station.config.line import RENDERED_PX
from station.config.recipe import load_recipe
from station.console import charts
from station.line.alarms import Alarm, Kind
from station.records.words import plainly
from station.sim.layout import simulated_packhouse
from tests.console.screens import SCREENSHOTS, rows, served, settle
from tests.support import eventually


def test_every_page_is_sound_while_fruit_run(screen, line):
    line.ask("start_lot", grower="Riverbend Growers' Co-operative", variety="Royal Gala")
    first = line.ask("start")["next_fruit_id"]
    line.sorts(30)
    engineer = screen("engineer")
    for name in engineer.tour(fruit=first):
        engineer.look(f"busy-{name}")


def test_every_page_shows_a_fault_and_its_remedy(screen, line):
    no_apple_fits = load_recipe("apple").model_dump(mode="json") | {"possible_mm": (5, 6)}
    line.ask("apply", version=line.status()["version"], edited=no_apple_fits)
    first, engineer = line.ask("start")["next_fruit_id"], screen("engineer")
    expect(engineer("#state")).to_have_text("fault")
    expect(engineer("#rechecks")).to_be_in_viewport()
    for name in engineer.tour(fruit=first):
        expect(engineer("#alarms")).to_contain_text("Every fruit is going to recheck")
        expect(engineer("#state")).to_have_text("fault")
        if name == "live" or SCREENSHOTS:  # the others differ from a busy page only by the alarm
            engineer.look(f"fault-{name}")
    operator = screen("operator")
    operator.tap("Acknowledge", "#alarm-recheck_run-")
    expect(operator("#alarms .seen")).to_have_count(1)
    operator.tap("Reset", "#bar")
    expect(operator("#state")).to_have_text("stopped")


def test_every_page_of_a_packhouse_has_its_lanes_drops_and_cartons(screen_on):
    content = simulated_packhouse(8, simulation={"count": 12}).model_dump(mode="json")
    content["weigher"]["cups"] = 4
    with served(content) as line:
        line.ask("start_lot", grower="Hillside Orchards", variety="Royal Gala")
        engineer = screen_on(line, "engineer")
        line.ask("start")
        eventually(lambda: line.status()["fed"] == 12, 120)
        settle(line)
        expect(engineer("#count")).to_have_text("12")
        expect(engineer(".drop")).to_have_count(12)
        expect(engineer("#drops .carton").first).to_be_in_viewport()
        fed = [f"Lane {each['lane']} {each['fed']} fruit" for each in line.status()["lanes"]]
        expect(engineer("#lanes h3")).to_have_text(fed)
        keys = {text.split()[0] for text in engineer("#lanes .dot").all_inner_texts()}
        landed = rows(line, "SELECT iif(outlet = 'recheck', outlet, grade) FROM fruit")
        assert keys == {name for (name,) in landed}
        engineer.look("packhouse-drops")
        parts = {"live": "#lanes", "recipe": "#outlet-1", "report": "#cartons"}
        for name in engineer.tour(("live", "one-fruit", "recipe", "teach", "report", "camera")):
            engineer.look(f"packhouse-{name}", parts.get(name))

        engineer.type("Lane 1", "50")
        assert (
            engineer("[data-lane]").first.evaluate("e => e.y1.baseVal.value") > RENDERED_PX[1] / 2
        )
        engineer.tap("Save")
        engineer.is_told("The row of lanes has 55 after 50")


@pytest.mark.parametrize("kind", Kind)
def test_no_alarm_is_shown_in_internal_names(kind):
    shown = plainly(f"{Alarm(kind, 'station1').text} {kind.remedy}")
    assert "(camera 1)" in shown and not re.search("[_`]|station ctl", shown)


def test_an_outlets_own_name_is_not_reworded():
    text = Alarm(Kind.OUTLETS_FULL, detail="station1, station2").text
    assert plainly(text) == text


def test_a_share_of_no_fruit_is_a_gap_in_its_curve():
    assert charts.curve([10, None, 5], 10) == "M0.0,0.0h0M100.0,50.0h0"


def test_close_limits_take_two_rows_and_equal_ones_share_a_label():
    limits = [("a", 0), ("b", 0), ("large", 75), ("extra-large", 85)]
    shown = charts.of_counts({50: 1}, 1, limits, (0, 100)).limits
    assert [(s.label, s.row) for s in shown] == [("a, b", 0), ("large", 0), ("extra-large", 1)]
