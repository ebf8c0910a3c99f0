"""Make the pictures of docs/console.md again, from simulated lines with rendered fruit.

python -m tests.console.pictures
"""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from station.config.recipe import load_recipe
from station.sim.layout import simulated_line, simulated_packhouse
from tests.console.screens import Screen, served

FOLDER = Path(__file__).parents[2] / "docs" / "pictures"


def keep(screen, name, showing):
    screen("#page", has=screen(showing), has_not=screen("#alarms [id]")).wait_for()
    picture = Image.open(io.BytesIO(screen.page.screenshot())).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        FOLDER / f"console-{name}.png", optimize=True
    )


def in_a_lot(browser, line, count):
    line.ask("start_lot", grower="Hillside Orchards", variety="Royal Gala")
    line.ask("start")
    line.sorts(count)
    return Screen(browser, line, "engineer").open("/")


def main(browser):
    with served(simulated_line(load_recipe("apple"), 5).model_dump(mode="json")) as line:
        screen = in_a_lot(browser, line, 170)
        keep(screen, "live", "#latest .defects[d^=M]")
        screen.open("/recipe").type("first: all defects at most", "4")
        screen.preview()
        screen("main").evaluate("main => main.scrollTo(0, 0)")
        keep(screen, "recipe", "[value=apply]")
        screen.open("/teach").tap("first", ".card >> nth=0")
        keep(screen, "teach", "[aria-pressed=true]")
    with served(simulated_packhouse(3).model_dump(mode="json")) as line:
        screen = in_a_lot(browser, line, 50)
        keep(screen, "cartons", ".drop.full")
        keep(screen.open("/setup/cameras/1"), "camera", "#meters meter")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        main(playwright.chromium.launch(executable_path=shutil.which("chromium")))
