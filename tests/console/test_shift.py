"""A shift on the simulated line. What is shown is true."""

import csv
import zipfile
from collections import Counter

from playwright.sync_api import expect

from tests.console.screens import rows, settle, sort
from tests.support import eventually

GROWER = '=<img src=x onerror="alert(1)">Müller'
FIRST = "first: all defects at most"


def outlets(fruit):
    return Counter(outlet for _, outlet in fruit)


def test_a_lot_from_its_start_to_its_report(screen, line):
    engineer = screen("engineer", "/lots")
    engineer.start_lot(GROWER)
    expect(engineer("#lot")).to_contain_text(GROWER)
    lot, landed = line.status()["lot_id"], Counter(line.status()["simulation"]["landings"])
    engineer.open("/").tap("Start")
    expect(engineer("#state")).to_have_text("running")
    line.sorts(20)
    engineer.page.mouse.move(600, 400)
    engineer.page.mouse.down()  # a finger rests on the screen
    line.ask("recipe", recipe="orange")
    expect(engineer("#bar")).to_contain_text("orange")
    engineer.page.mouse.up()
    line.sorts(3)
    line.ask("restore", version=1)
    expect(engineer("#latest image").first).to_be_visible()
    engineer.open("/reports")
    expect(engineer("#provisional")).to_contain_text("more fruit are on the belt")
    engineer.tap("Stop")
    settle(line)

    truth = Counter(line.status()["simulation"]["landings"]) - landed
    expect(engineer.open("/")("#count")).to_have_text(str(truth.total()))
    assert engineer.figures("#pack-out", "premium") == [truth["premium"]]
    line.ask("end_lot")
    expect(engineer.open("/lots")(f"#lot-{lot}")).to_contain_text(f"{truth.total()} fruit")
    engineer.open(f"/reports/{lot}")
    expect(engineer("#recipes")).to_contain_text("orange, version")
    expect(engineer("#provisional")).to_have_count(0)
    assert engineer.figures("#by-grade", "premium") == [truth["premium"]]
    with engineer.page.expect_download() as download:
        engineer.page.get_by_role("link", name="Export CSV").click()
    table = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert Counter(row["outlet"] for row in table for _ in range(int(row["count"]))) == truth
    assert {(r["grower"], r["recipe"], r["final"]) for r in table} == {
        (f"'{GROWER}", "apple; orange", "yes")
    }
    assert all(row["started"][:2] == row["ended"][:2] == "20" for row in table)

    engineer.open("/lots?q=MÜLLER")
    expect(engineer(".lot")).to_have_count(1)
    # The oldest ran as an apple. Under the orange recipe, the model alone may reject one.
    engineer.open(f"/fruit?lot={lot}&show=grade:reject")(".card").last.click()
    expect(engineer(".broken").first).to_be_visible()


def test_the_preview_is_against_the_running_recipe_and_says_where_fruit_will_go(screen, line):
    line.ask("start_lot", grower="North", variety="Gala")
    assert outlets(sort(line, 20))["first"]
    engineer = screen("engineer", "/recipe")
    engineer.type(FIRST, "0,6")
    engineer.preview()
    now, then = engineer.figures("#effect-outlets", "first")
    assert then == 0 < now
    assert engineer("#limit-max_defect_pct .edge").last.locator("image").count() == 4
    engineer.look("preview")
    engineer.tap("Apply")
    engineer.is_told("sorts from the next fruit")
    assert not outlets(sort(line, 10))["first"]

    # The lot's history is now mixed. Loosening the limit can only add to first.
    engineer.open("/recipe").type(FIRST, "5")
    engineer.preview()
    now, then = engineer.figures("#effect-outlets", "first")
    assert now == 0 < then
    engineer.type("Recheck a fruit unless the model is this sure, %", "99,9")
    engineer.field("Outlet second").get_by_label("second").uncheck()
    engineer.preview()
    expect(engineer("#effect")).to_contain_text("No outlet takes the grade second")
    expect(engineer("#effect")).to_contain_text("Least confidence: 70% → 99.9%")
    assert engineer.button("Apply").count() == 0


def test_grades_sizes_colours_and_cartons_are_edited_and_fruit_follow(screen, line):
    engineer = screen("engineer", "/recipe")
    engineer.type("Name of grade 1", "export")
    engineer.tap("Add a colour")
    engineer.type("Name of colour 1", "any red")
    engineer.type("new colour figure", "0")
    engineer.tap("Add a size")
    engineer.type("Name of size 5", "tiny")
    engineer.type("new size figure", "1")
    engineer.preview()
    first, second = engineer.field("Outlet first"), engineer.field("Outlet second")
    first.get_by_label("first").uncheck()
    second.get_by_label("first").check()
    first.get_by_label("export").check()
    first.get_by_text("Sizes, colours and cartons").click()
    first.get_by_label("any red").check()
    first.get_by_label("Fill to").fill("2")
    engineer.preview()
    engineer.tap("Apply")
    engineer.is_told("sorts from the next fruit")

    fruit = sort(line, 20)
    assert [grade for grade, outlet in fruit if outlet == "first"] == ["export"] * 2
    assert ("first", "second") in fruit
    engineer.open("/")
    expect(engineer(".drop.full")).to_contain_text("export, any red")
    engineer.look("live-carton")
    engineer.tap("Carton changed")
    expect(engineer(".drop.full")).to_have_count(0)
    engineer.open("/log?q=outlet+first&kind=actions")
    expect(engineer(".event").nth(0)).to_contain_text(
        "Outlet first: from first to export, colour any red"
    )

    line.ask("restore", version=1)
    options = engineer.open("/fruit?lot=0")("[name=show] option").all_inner_texts()
    assert "export" in options
    expect(engineer.open("/lots")("#lot-0")).to_contain_text("Fruit outside any lot")


def test_the_log_names_the_lot_and_recipe_and_has_nothing_that_did_not_happen(screen, line):
    line.ask("start_lot", grower="Logged", variety="Gala")
    for command, arguments in (("stop", {}), ("reset", {}), ("restore", {"version": 1})):
        assert line.ask(command, **arguments)["done"] == ""
    lot = line.ask("start")["lot_id"]
    eventually(
        lambda: "Started the f" in rows(line, "SELECT text FROM events ORDER BY seq DESC")[0][0]
    )
    events = screen("operator", "/log?kind=actions")(".event")
    expect(events.nth(0)).to_contain_text(f"Started the feeder, in lot {lot} with apple")
    expect(events.nth(1)).to_contain_text(f"Started lot {lot}: Logged, Gala.")


def test_an_operator_sees_no_button_of_an_engineers(screen, line):
    line.ask("recipe", recipe="orange")
    operator = screen("operator", "/recipe")
    operator.type(FIRST, "4")
    operator.preview()
    seen = set(operator("#page button").all_inner_texts())
    for path in ("/recipe/versions/1", "/teach", "/setup"):
        seen |= set(operator.open(path)("#page button, #page a").all_inner_texts())
    assert {"Preview", "Stop"} <= seen
    assert not seen & {"Apply", "Change to apple", "Retrain", "Back up now", "Setup"}


def test_a_backup_is_a_button(screen, line):
    engineer = screen("engineer", "/setup")
    engineer.tap("Back up now")
    with engineer.page.expect_download() as download:
        engineer.page.get_by_role("link", name="Download the backup").click()
    with zipfile.ZipFile(download.value.path()) as copy:
        assert {"state/records.sqlite", "state/users.yaml", "config/line.yaml"} <= set(
            copy.namelist()
        )
    assert screen("operator").context.request.get(f"{line.home}/setup/backup.zip").status == 403
