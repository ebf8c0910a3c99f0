"""Sort 30 fruit a second with five browsers open and the model being retrained over and over.

python -m tools.benchmarks.console [--screenshot FILE]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from station.config.recipe import load_recipe
from station.service.control import ask
from station.sim.demo import running, watch
from station.sim.layout import simulated_line

RATE_PER_S, SECONDS, PORT = 30, 60, 8971
_HOME = f"http://127.0.0.1:{PORT}"


def main(screenshot: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        settings = {"console": {"port": PORT}, "simulation": {"count": RATE_PER_S * SECONDS}}
        config = simulated_line(load_recipe("apple"), RATE_PER_S, state_dir=folder, **settings)  # type: ignore[arg-type]
        with running(config, "token"):
            browsers = [
                playwright.chromium.launch(executable_path=shutil.which("chromium"))
                for _ in range(5)
            ]
            teacher, *watchers = (
                b.new_page(viewport={"width": 1280, "height": 800}) for b in browsers
            )
            teacher.goto(f"{_HOME}/login?token=token")
            for page in watchers:
                page.goto(_HOME)
            ask(config.state_dir, "start_lot", grower="North block", variety="Gala")
            statuses, retrainings = watch(config, attended=False), 0
            next(statuses)
            time.sleep(4)
            teacher.goto(f"{_HOME}/teach")
            for i in range(9):
                card = teacher.locator(".card").nth(i)
                with teacher.expect_navigation():
                    card.get_by_role("button", name=card.locator("b").inner_text()).click()
            for status in statuses:
                if status["state"] != "running":
                    raise SystemExit(f"The line stopped: {status}")
                if (retrain := teacher.get_by_role("button", name="Retrain")).count():
                    if teacher.locator("#model .alarm").count():
                        raise SystemExit(teacher.locator("#model .alarm").inner_text())
                    retrain.click()
                    retrainings += 1
                if (
                    screenshot
                    and status["fed"] > 600
                    and watchers[0].locator(".defects[d^=M]").count()
                ):
                    watchers[0].screenshot(path=screenshot)
                    screenshot = None
    print(f"{retrainings} retrainings begun; p99 latency {status['latency_p99_ms']} ms")
    print(status["simulation"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, help="save the live page here")
    main(parser.parse_args().screenshot)
