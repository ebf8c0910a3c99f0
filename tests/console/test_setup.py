"""Setting up a new fruit and teaching it, with no terminal."""

import pytest
from playwright.sync_api import expect

from station.sim.fruit import Fruit
from tests.console.screens import packhouse, restart, rows, settle, sort
from tests.support import marked, photo, save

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
    engineer = screen_on(new_line, "engineer")
    for name in engineer.tour():
        engineer.look(f"empty-{name}")


def test_a_new_fruit_is_set_up_from_sound_examples_and_sorted(screen_on, new_line, kiwis):
    line, engineer = new_line, screen_on(new_line, "engineer", "/setup")
    engineer.page.get_by_role("link", name="Set up a new fruit").click()
    engineer.type("The fruit's name", "kiwi")
    engineer.tap("Begin")
    expect(engineer("#lot")).to_contain_text("Examples, kiwi")
    engineer.tap("Start")
    engineer("#examples [name=sound]").nth(15).wait_for()
    assert line.alarms() <= {"overload"}, "a run of rechecks is what is wanted here"
    engineer.tap("Stop")
    settle(line)
    assert rows(line, "SELECT DISTINCT outlet FROM fruit") == [("recheck",)]
    # How many were fed depends on timing, so only the first lap of them is kept.
    engineer.page.reload()
    for tick in engineer("#examples [name=sound]").all()[12:]:
        tick.dispatch_event("click")
    engineer.look("new-fruit-examples")
    engineer.tap("Learn from these")
    expect(engineer("#progress")).to_contain_text("It has learned from 12 sound fruit")

    feed_from(line, kiwis / "mixed")
    engineer.tap("Try it")
    expect(engineer("#lot")).to_contain_text("Trial, kiwi")
    before = sort(line, 11)
    print(
        "DEBUG", *rows(line, "SELECT grade, outlet, reason FROM fruit WHERE lot_id = 2"), sep="\n"
    )
    assert {("premium", "premium"), ("second", "second"), ("reject", "reject")} <= set(before)
    expect(engineer("#flagged .defects[d^=M]").first).to_be_attached()
    engineer.look("new-fruit-trial")
    engineer.page.get_by_role("link", name="Set limits and outlets").click()
    engineer.type("first: all defects at most", "9,5")
    engineer.preview()
    engineer.tap("Apply")
    engineer.is_told("sorts from the next fruit")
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
    engineer = screen_on(line, "engineer", "/teach")
    for start in (0, 12):
        engineer.open(f"/teach?fruit={'+'.join(map(str, ids[start : start + 12]))}")
        for card in engineer(".card").all():
            given = card.locator(".caption b").inner_text().replace("first", "second")
            if card.get_by_role("button", name=given).count():
                card.get_by_role("button", name=given).press("Enter")
                expect(card.locator("[aria-pressed=true]")).to_have_text(given)
    engineer.page.get_by_label("a blemish").check()
    engineer(".card [data-pointable]").first.click()
    expect(engineer(".said")).to_have_count(1)
    engineer.look("teach-marked")
    engineer.tap("Remove 1 mark")
    engineer.tap("Model ↓")
    expect(engineer.button("Retrain")).to_be_in_viewport()
    engineer.tap("Retrain")
    engineer("#comparison").wait_for()
    restart(line)
    engineer.page.reload()
    was, now = engineer.figures("#comparison", "reach too good")
    assert now == 0 < was
    engineer.look("teach-compared", at="#comparison")

    version = line.status()["version"]
    engineer.double_tap("Promote")
    engineer.is_told("The new model sorts")
    assert (line.status()["version"], engineer("#confirm").is_visible()) == (version + 1, False)
    assert {outlet for _, outlet in sort(line, 11)} - {"recheck"} == {"premium", "second", "reject"}
    expect(screen_on(line, "operator", "/recipe")("#effect")).to_contain_text(
        "the model holds them"
    )

    colleague = screen_on(line, "night-engineer", "/teach")
    for person, told in ((engineer, "Rolled back"), (colleague, "changed the recipe meanwhile")):
        person.tap("Roll back")
        person.confirm()
        person.is_told(told)
        expect(person.button("Roll back")).to_have_count(0)
    assert line.status()["version"] == version + 2
    assert "first" in {outlet for _, outlet in sort(line, 11)}
