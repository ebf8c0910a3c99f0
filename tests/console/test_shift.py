"""A shift on the simulated line. What is shown is true."""

import csv
import zipfile
from collections import Counter

from playwright.sync_api import expect

from station.config.recipe import load_recipe
from tests.console.screens import SCREENSHOTS, rows, settle, sort
from tests.support import eventually

GROWER = '=<img src=x onerror="alert(1)">Müller'
FIRST = "first: all defects at most"
OPERATORS_PAGES = (
    "/",
    "/lots",
    "/fruit",
    "/recipe",
    "/recipe/versions",
    "/teach",
    "/reports",
    "/log",
)


def outlets(fruit):
    return Counter(outlet for _, outlet in fruit)


def test_a_lot_from_its_start_to_its_report(screen, line):
    anna = screen("anna", "/lots")
    anna.start_lot(GROWER)
    expect(anna("#lot")).to_contain_text(GROWER)
    lot, landed = line.status()["lot_id"], Counter(line.status()["simulation"]["landings"])
    anna.open("/").tap("Start")
    expect(anna("#state")).to_have_text("running")
    line.sorts(20)
    anna.page.mouse.move(600, 400)
    anna.page.mouse.down()  # a finger rests on the screen
    line.ask("recipe", recipe="orange")
    expect(anna("#bar")).to_contain_text("orange")
    anna.page.mouse.up()
    line.sorts(3)
    line.ask("restore", version=1)
    expect(anna("#latest image").first).to_be_visible()
    anna.look("live")
    anna.open("/reports")
    expect(anna("#provisional")).to_contain_text("more fruit are on the belt")
    anna.tap("Stop")
    settle(line)

    truth = Counter(line.status()["simulation"]["landings"]) - landed
    expect(anna.open("/")("#count")).to_have_text(str(truth.total()))
    assert anna.figures("#pack-out", "premium") == [truth["premium"]]
    line.ask("end_lot")
    expect(anna.open("/lots")(f"#lot-{lot}")).to_contain_text(f"{truth.total()} fruit")
    anna.open(f"/reports/{lot}")
    expect(anna("#recipes")).to_contain_text("orange, version")
    expect(anna("#provisional")).to_have_count(0)
    assert anna.figures("#by-grade", "premium") == [truth["premium"]]
    with anna.page.expect_download() as download:
        anna.page.get_by_role("link", name="Export CSV").click()
    table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert Counter(row["outlet"] for row in table for _ in range(int(row["count"]))) == truth
    assert {(r["grower"], r["recipe"], r["final"]) for r in table} == {
        (f"'{GROWER}", "apple; orange", "yes")
    }
    assert all(row["started"][:2] == row["ended"][:2] == "20" for row in table)

    anna.open("/lots?q=MÜLLER")
    expect(anna(".lot")).to_have_count(1)
    anna.open(f"/fruit?lot={lot}&show=grade:reject")(".card").first.click()
    expect(anna(".broken").first).to_be_visible()
    anna.look("one-fruit")
    for path in (*OPERATORS_PAGES[1:], "/recipe/versions/1", "/setup", "/setup/new-fruit"):
        anna.open(path).look(path.replace("/", "-")[1:])


def test_the_preview_is_against_the_running_recipe_and_says_where_fruit_will_go(screen, line):
    line.ask("start_lot", grower="North", variety="Gala")
    assert outlets(sort(line, 20))["first"]
    anna = screen("anna", "/recipe")
    anna.type(FIRST, "0,6")
    anna.preview()
    now, then = anna.figures("#effect-outlets", "first")
    assert then == 0 < now
    assert anna("#limit-max_defect_pct .edge").last.locator("image").count() == 4
    anna.look("preview")
    anna.tap("Apply")
    anna.is_told("sorts from the next fruit")
    assert not outlets(sort(line, 10))["first"]

    # The lot's history is now mixed. Loosening the limit can only add to first.
    anna.open("/recipe").type(FIRST, "5")
    anna.preview()
    now, then = anna.figures("#effect-outlets", "first")
    assert now == 0 < then
    anna.type("Recheck a fruit unless the model is this sure, %", "99,9")
    anna.field("Outlet second").get_by_label("second").uncheck()
    anna.preview()
    expect(anna("#effect")).to_contain_text("No outlet takes the grade second")
    expect(anna("#effect")).to_contain_text("Least confidence: 70% → 99.9%")
    assert anna.button("Apply").count() == 0


def test_grades_sizes_colours_and_cartons_are_edited_and_fruit_follow(screen, line):
    anna = screen("anna", "/recipe")
    anna.type("Name of grade 1", "export")
    anna.tap("Add a colour")
    anna.type("Name of colour 1", "any red")
    anna.type("new colour figure", "0")
    anna.tap("Add a size")
    anna.type("Name of size 5", "tiny")
    anna.type("new size figure", "1")
    anna.preview()
    first, second = anna.field("Outlet first"), anna.field("Outlet second")
    first.get_by_label("first").uncheck()
    second.get_by_label("first").check()
    first.get_by_label("export").check()
    first.get_by_text("Sizes, colours and cartons").click()
    first.get_by_label("any red").check()
    first.get_by_label("Fill to").fill("2")
    anna.preview()
    anna.tap("Apply")
    anna.is_told("sorts from the next fruit")

    fruit = sort(line, 20)
    assert [grade for grade, outlet in fruit if outlet == "first"] == ["export"] * 2
    assert ("first", "second") in fruit
    anna.open("/")
    expect(anna(".drop.full")).to_contain_text("apple, export, any red")
    anna(".drop.full").scroll_into_view_if_needed()
    anna.look("live-carton")
    anna.tap("Carton changed")
    expect(anna(".drop.full")).to_have_count(0)
    anna.open("/log?q=outlet+first&kind=actions")
    expect(anna(".event").nth(0)).to_contain_text(
        "Outlet first: from first to export, colour any red"
    )

    line.ask("restore", version=1)
    options = anna.open("/fruit?lot=0")("[name=show] option").all_inner_texts()
    assert "export" in options
    expect(anna.open("/lots")("#lot-0")).to_contain_text("Fruit outside any lot")


def test_the_log_names_the_lot_and_recipe_and_has_nothing_that_did_not_happen(screen, line):
    line.ask("start_lot", grower="Logged", variety="Gala")
    for command, arguments in (("stop", {}), ("reset", {}), ("restore", {"version": 1})):
        assert line.ask(command, **arguments)["done"] == ""
    lot = line.ask("start")["lot_id"]
    eventually(
        lambda: "Started the f" in rows(line, "SELECT text FROM events ORDER BY seq DESC")[0][0]
    )
    events = screen("olga", "/log?kind=actions")(".event")
    expect(events.nth(0)).to_contain_text(f"Started the feeder, in lot {lot} with apple")
    expect(events.nth(1)).to_contain_text(f"Started lot {lot}: Logged, Gala.")


def test_an_operator_sees_no_button_of_an_engineers(screen, line):
    line.ask("recipe", recipe="orange")
    olga = screen("olga", "/recipe")
    olga.type(FIRST, "4")
    olga.preview()
    seen = set(olga("#page button").all_inner_texts())
    for path in ("/recipe/versions/1", "/teach", "/setup"):
        seen |= set(olga.open(path)("#page button, #page a").all_inner_texts())
    assert {"Preview", "Stop"} <= seen
    assert not seen & {"Apply", "Change to apple", "Retrain", "Back up now", "Setup"}


def test_a_backup_is_a_button(screen, line):
    anna = screen("anna", "/setup")
    anna.tap("Back up now")
    with anna.page.expect_download() as download:
        anna.page.get_by_role("link", name="Download the backup").click()
    with zipfile.ZipFile(download.value.path()) as copy:
        assert {"state/records.sqlite", "state/users.yaml", "config/line.yaml"} <= set(
            copy.namelist()
        )
    assert screen("olga").context.request.get(f"{line.home}/setup/backup.zip").status == 403


def test_every_page_shows_a_fault_and_its_remedy(screen, line):
    no_apple_fits = load_recipe("apple").model_dump(mode="json") | {"possible_mm": (5, 6)}
    line.ask("apply", version=line.status()["version"], edited=no_apple_fits)
    line.ask("start")
    olga = screen("olga")
    for path in OPERATORS_PAGES:
        expect(olga.open(path)("#alarms")).to_contain_text("Every fruit is going to recheck")
        expect(olga("#state")).to_have_text("fault")
        if path == "/" or SCREENSHOTS:
            olga.look("fault" + path.replace("/", "-"))
    olga.tap("Acknowledge", "#alarm-recheck_run-")
    expect(olga("#alarms .seen")).to_have_count(1)
    olga.tap("Reset", "#bar")
    expect(olga("#state")).to_have_text("stopped")
