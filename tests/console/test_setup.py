"""Setting up a new fruit, teaching it, and setting up a camera, with no terminal."""

import numpy as np
import pytest
from playwright.sync_api import Error, expect

from station.config.line import RENDERED_PX
from station.sim.fruit import Fruit
from tests.console.screens import packhouse, restart, rows, settle, sort
from tests.support import eventually, marked, photo, save

KIWI = {"skin": (120, 82, 45), "aspect": 0.8}


@pytest.fixture(scope="module")
def kiwis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kiwis")
    for i in range(12):
        save(folder / f"sound/{i}.png", photo(Fruit(seed=i, angle=i, **KIWI), seed=i))
    for i in range(4):
        save(folder / f"mixed/sound-{i}.png", photo(Fruit(seed=50 + i, angle=i, **KIWI)))
        save(folder / f"mixed/scab-{i}.png", photo(marked(6, seed=60 + i, **KIWI)))
    for i in range(3):
        save(folder / f"mixed/mould-{i}.png", photo(marked(12, "mould", seed=70 + i, **KIWI)))
    return folder


@pytest.fixture(scope="module")
def new_line(kiwis):
    with packhouse(kiwis / "sound", max_rechecks_in_a_row=12) as line:
        yield line


def feed_from(line, folder):
    line.content["simulation"]["pictures"] = str(folder)
    line.save()
    restart(line)


def test_every_page_is_sound_before_any_fruit(screen_on, new_line):
    anna = screen_on(new_line, "anna")
    for path in (
        "/",
        "/lots",
        "/fruit",
        "/recipe",
        "/teach",
        "/reports",
        "/log",
        "/fruit/1",
        "/login",
    ):
        anna.open(path).look("empty" + path.replace("/", "-"))


def test_a_new_fruit_is_set_up_from_sound_examples_and_sorted(screen_on, new_line, kiwis):
    line, anna = new_line, screen_on(new_line, "anna", "/setup")
    anna.page.get_by_role("link", name="Set up a new fruit").click()
    anna.type("The fruit's name", "kiwi")
    anna.tap("Begin")
    expect(anna("#lot")).to_contain_text("Examples, kiwi")
    anna.tap("Start")
    anna("#examples .card").nth(15).wait_for()
    assert line.alarms() <= {"overload"}, "a run of rechecks is what is wanted here"
    anna.tap("Stop")
    settle(line)
    assert rows(line, "SELECT DISTINCT outlet FROM fruit") == [("recheck",)]
    anna("#examples [name=sound]").first.uncheck()
    anna.look("new-fruit-examples")
    anna.tap("Learn from these")
    anna.button("Try it").wait_for()

    feed_from(line, kiwis / "mixed")
    anna.tap("Try it")
    expect(anna("#lot")).to_contain_text("Trial, kiwi")
    before = sort(line, 11)
    assert {("premium", "premium"), ("second", "second"), ("reject", "reject")} <= set(before)
    expect(anna("#flagged .defects[d^=M]").first).to_be_attached()
    anna.look("new-fruit-trial")
    anna.page.get_by_role("link", name="Set limits and outlets").click()
    anna.type("first: all defects at most", "9,5")
    anna.preview()
    anna.tap("Apply")
    anna.is_told("sorts from the next fruit")
    after = {outlet for _, outlet in sort(line, 22)}
    assert after - {"recheck"} == {"premium", "first", "reject"}


def test_teaching_outlives_a_restart_and_moves_fruit_until_it_is_rolled_back(
    screen_on, new_line, kiwis
):
    """It goes on from the kiwi above, whose scabbed fruit this packhouse wants in second."""
    line = new_line
    assert line.status()["recipe"] == "kiwi"
    ids = [
        n for (n,) in rows(line, "SELECT id FROM fruit WHERE version = ?", line.status()["version"])
    ]
    anna = screen_on(line, "anna", "/teach")
    for start in (0, 12):
        anna.open(f"/teach?fruit={'+'.join(map(str, ids[start : start + 12]))}")
        for card in anna(".card").all():
            given = card.locator(".caption b").inner_text().replace("first", "second")
            if card.get_by_role("button", name=given).count():
                card.get_by_role("button", name=given).press("Enter")
                expect(card.locator("[aria-pressed=true]")).to_have_text(given)
    anna.page.get_by_label("a blemish").check()
    anna(".card [data-pointable]").first.click()
    expect(anna(".said")).to_have_count(1)
    anna.look("teach-marked")
    anna.tap("Remove 1 mark")
    anna.tap("Retrain")
    anna("#comparison").wait_for()
    restart(line)
    anna.page.reload()
    was, now = anna.figures("#comparison", "reach too good")
    assert now == 0 < was
    anna("#comparison").scroll_into_view_if_needed()
    anna.look("teach-compared")

    version = line.status()["version"]
    anna.double_tap("Promote")
    anna.is_told("The new model sorts")
    assert (line.status()["version"], anna("#confirm").is_visible()) == (version + 1, False)
    assert {outlet for _, outlet in sort(line, 11)} - {"recheck"} == {"premium", "second", "reject"}
    expect(screen_on(line, "olga", "/recipe")("#effect")).to_contain_text("the model holds them")

    ben = screen_on(line, "ben", "/teach")
    for person, told in ((anna, "Rolled back"), (ben, "changed the recipe meanwhile")):
        person.tap("Roll back")
        person.confirm()
        person.is_told(told)
        expect(person.button("Roll back")).to_have_count(0)
    assert line.status()["version"] == version + 2
    assert "first" in {outlet for _, outlet in sort(line, 11)}


def test_a_technician_looks_calibrates_and_sets_the_region(screen_on, new_line, tmp_path):
    line, side_px = new_line, 800
    square = np.full((*RENDERED_PX[::-1], 3), (200, 205, 210), np.uint8)
    square[570 : 570 + side_px, 900 : 900 + side_px] = 25
    save(tmp_path / "square.png", square)
    line.content["max_rechecks_in_a_row"] = 0
    feed_from(line, tmp_path)
    anna = screen_on(line, "anna", "/setup/cameras/1")
    anna("#picture img").wait_for()  # of the bare belt, since no fruit passes to trigger it
    assert line.status()["fed"] == 0
    anna.tap("Start")
    expect(anna("#meters")).to_contain_text("The brightest part is at 82%")
    anna.page.get_by_text("2. Take the scale").click()
    anna.page.get_by_label("The square is at the fruit's mid-height").check()
    anna.tap("Measure the square")
    expect(anna("#draft")).to_contain_text("0.0625")
    anna.tap("Use it")
    anna.is_told("Stop the feeder")
    anna.look("camera")
    settle(line)
    anna.page.reload()
    anna.tap("Use it")
    anna.is_told("Saved")
    eventually(lambda: shows(anna, "/setup/cameras/1", "In use: 0.0625 mm a pixel"))

    anna.tap("Start")
    expect(anna("#meters")).to_contain_text("82%")
    anna.page.reload()
    box = anna("#overlay").bounding_box()
    anna.page.mouse.move(box["x"] + 2, box["y"] + 2)
    anna.page.mouse.down()
    anna.page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    anna.page.mouse.up()
    assert int(anna.field("Width").input_value()) == pytest.approx(RENDERED_PX[0] / 4, abs=20)
    height = anna.field("Height").input_value()
    settle(line)
    anna.tap("Save")
    anna.is_told("Saved")
    eventually(lambda: shows(anna, "/setup/cameras/1", f'name="height" value="{height}"'))
    assert set(sort(line, 3)) == {(None, "recheck")}
    assert rows(line, "SELECT doubt FROM fruit ORDER BY seq DESC LIMIT 1") == [("empty",)]
    assert "Adjusted camera 1: region set." in anna.open("/log")("main").inner_text()
    assert not [entry for entry in line.log() if entry["level"] == "error"]


def shows(screen, path, text):
    """Whether the console, which may be restarting, has it yet."""
    try:
        screen.open(path)
    except Error:
        return False
    return text in screen.page.content() and "stopped" in screen("#state").inner_text().lower()
