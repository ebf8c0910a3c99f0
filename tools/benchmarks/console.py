"""Sort 30 fruit a second under five browsers: three on Live, a camera's view, and retraining.

python -m tools.benchmarks.console [--rate N] [--seconds N] [--screenshot FILE]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from station.config.recipe import load_recipe
from station.service.control import ask
from station.sim.demo import running, watch
from station.sim.layout import simulated_line

PORT = 8971
_HOME = f"http://127.0.0.1:{PORT}"
_WATCHERS = 3
_TEACH_AFTER = 100  # fruit


def teach(page: Page) -> None:
    """Put first-grade fruit in second, and point at a mark, so that skin and forest retrain."""
    for order in ("marked", "new", "new"):
        page.goto(f"{_HOME}/teach?order={order}")
        for card in page.locator(".card").all():
            grade = card.locator(".caption b").inner_text().replace("first", "second")
            card.get_by_role("button", name=grade, exact=True).press("Enter")
            expect(card.locator("[aria-pressed=true]")).to_be_visible(timeout=30_000)
    page.get_by_label("sound skin").check()
    for picture in page.locator(".card [data-pointable]").all()[:8:2]:
        picture.click()


def main(rate_per_s: float, seconds: float, screenshot: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        count = round(rate_per_s * seconds)
        settings = {"console": {"port": PORT}, "simulation": {"count": count}}
        config = simulated_line(load_recipe("apple"), rate_per_s, state_dir=folder, **settings)  # type: ignore[arg-type]
        with running(config, "token"):
            teacher, technician, *watchers = (
                playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
                    viewport={"width": 1280, "height": 800}
                )
                for _ in range(_WATCHERS + 2)
            )
            teacher.goto(f"{_HOME}/login?token=token")
            technician.context.add_cookies(teacher.context.cookies())  # type: ignore[arg-type]
            technician.goto(f"{_HOME}/setup/cameras/1")
            for page in watchers:
                page.goto(_HOME)
            ask(config.state_dir, "start_lot", grower="North block", variety="Gala")
            taught, begun, pictures = False, 0, set()
            for status in watch(config, attended=False):
                if status["state"] != "running":
                    raise SystemExit(f"The line stopped: {status}")
                pictures.add(hash(technician.locator("#picture").inner_html()))
                if not taught and status["fed"] > _TEACH_AFTER:
                    teach(teacher)
                    taught = True
                if taught and (retrain := teacher.get_by_role("button", name="Retrain")).count():
                    if (problem := teacher.locator("#problem")).count():
                        raise SystemExit(problem.inner_text())
                    retrain.press("Enter")
                    teacher.get_by_role("status").wait_for()
                    begun += 1
                late = screenshot and status["fed"] > 0.8 * count
                if late and watchers[0].locator(".defects[d^=M]").count():
                    watchers[0].screenshot(path=screenshot)
                    screenshot = None
    print(f"{begun} retrainings begun, and {len(pictures)} pictures seen through the camera")
    print(f"p99 latency {status['latency_p99_ms']} ms; rechecks {status['rechecks_by_cause']}")
    print(status["simulation"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=30, help="fruit a second")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--screenshot", type=Path, help="save the live page here")
    options = parser.parse_args()
    main(options.rate, options.seconds, options.screenshot)
