"""A simulated line with its console, and people's screens on it."""

import contextlib
import os
import re
import signal
from pathlib import Path

from playwright.sync_api import expect
from werkzeug.security import generate_password_hash

from station.config.recipe import load_recipe
from station.config.users import User
from station.console.users import write_users
from station.records.database import connect
from station.sim.layout import simulated_line
from tests.service.lane import free_port, lane
from tests.support import SMALL, eventually

PASSWORD = "a long phrase"
PEOPLE = "engineer", "night-engineer", "operator", "night-operator"
PAGES = {
    "live": "/",
    "lots": "/lots",
    "fruit": "/fruit",
    "one-fruit": "/fruit/{fruit}",
    "recipe": "/recipe",
    "versions": "/recipe/versions",
    "version": "/recipe/versions/1",
    "teach": "/teach",
    "report": "/reports",
    "log": "/log",
    "setup": "/setup",
    "new-fruit": "/setup/new-fruit",
    "camera": "/setup/cameras/1",
    "login": "/login",
}
SIZES = (1280, 800), (1024, 600), (390, 844)
SCREENSHOTS = os.environ.get("STATION_TEST_SCREENSHOTS")
"""A folder in which to keep a picture of each page that is looked at."""
WAIT_MS = 90_000  # it only ends a test that would hang
_BOUNCE_MS = 600  # as in actions.js
_FAULTS = Path(__file__).with_name("faults.js").read_text()

expect.set_options(timeout=WAIT_MS)


def admit_people(line):
    """Each has the role that its name ends in. The hash is cheap, since tests log in a lot."""
    hashed = generate_password_hash(PASSWORD, "scrypt:256:8:1")
    users = {name: User(role=name.split("-")[-1], password_hash=hashed) for name in PEOPLE}
    write_users(line.state_dir, users)


@contextlib.contextmanager
def served(content):
    """A running line of this config, with its console."""
    with lane(content | {"console": {"port": (port := free_port())}}) as line:
        scale = f"{{mm_per_px: {SMALL.mm_per_px}, mid_height: true}}"
        (line.folder / "camera.yaml").write_text(scale)
        admit_people(line)
        line.port, line.home = port, line.launch().console(port)
        yield line


def packhouse(pictures, rate=10, calibrated=True, **settings):
    content = simulated_line(load_recipe("apple"), rate).model_dump(mode="json") | settings
    content["simulation"]["pictures"] = str(pictures)
    for station in content["stations"] if calibrated else ():
        station["calibration"] = "camera.yaml"
    return served(content)


def restart(line):
    line.end()
    line.launch().console(line.port)


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def rows(line, query, *values):
    with contextlib.closing(connect(line.state_dir)) as db:
        return [tuple(row) for row in db.execute(query, values)]


def settle(line):
    """Stop the feeder, and wait until every fruit has landed and is in the records."""
    line.ask("stop")

    def landed():
        now = line.status()
        stored = rows(line, "SELECT coalesce(max(id), 0) + 1 FROM fruit")[0][0]
        idle = not now["on_belt"] and not now["simulation"]["on_belt"]
        return idle and (stored == now["next_fruit_id"] or not now["fed"])

    eventually(landed)


def sort(line, count):
    """Run at least so many, and return their grades and outlets."""
    first = line.status()["next_fruit_id"]
    line.ask("start")
    eventually(lambda: line.status()["next_fruit_id"] >= first + count)
    settle(line)
    return rows(line, "SELECT grade, outlet FROM fruit WHERE id >= ?", first)


class Screen:
    """One browser, with cookies of its own."""

    def __init__(self, browser, line, name=None):
        self.line, self.errors = line, []
        self.context = browser.new_context(viewport={"width": 1280, "height": 800})
        self.page = page = self.context.new_page()
        page.set_default_timeout(WAIT_MS)
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("dialog", lambda dialog: self.errors.append(dialog.message))
        page.on("console", self._note)
        page.on("request", lambda r: r.url.startswith(line.home) or self.errors.append(r.url))
        if name:
            self.context.request.post(
                f"{line.home}/login", form={"name": name, "password": PASSWORD}
            )

    def _note(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def open(self, path):
        self.page.goto(self.line.home + path)
        return self

    def __call__(self, selector, **narrowed):
        return self.page.locator(selector, **narrowed)

    def button(self, name, within="#page"):
        return self(within).get_by_role("button", name=name, exact=True)

    def tap(self, name, within="#page"):
        """As a separate tap, and not as the second half of a double one."""
        if self._is_near_the_last(button := self.button(name, within)):
            eventually(
                lambda: self.page.evaluate("performance.now() - window.tapped") > _BOUNCE_MS + 50
            )
        button.click()

    def _is_near_the_last(self, button):
        button.scroll_into_view_if_needed()
        return button.evaluate(
            """button => {
                window.noting ??= addEventListener("pointerup", ({x, y}) => {
                    [window.tapped, window.place] = [performance.now(), [x, y]];
                }, true) ?? true;
                const {x, y, width, height} = button.getBoundingClientRect();
                const [a, b] = window.place ?? [-99, -99];
                return Math.hypot(x + width / 2 - a, y + height / 2 - b) < 40;
            }"""
        )

    def double_tap(self, name):
        """The second tap comes once the page has changed under the finger."""
        button = self.button(name)
        button.scroll_into_view_if_needed()
        box = button.bounding_box()
        self.page.mouse.dblclick(
            box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=120
        )

    def confirm(self):
        self("#yes").press("Enter")

    def type(self, label, text):
        self("main").get_by_label(label, exact=True).fill(text)

    def field(self, label):
        return self("main").get_by_label(label, exact=True)

    def log_in(self, name, password=PASSWORD):
        self("#login").get_by_label("Name").fill(name)
        self("#login").get_by_label("Password").fill(password)
        self("#login").get_by_label("Password").press("Enter")

    def is_told(self, words):
        expect(self("#toast")).to_contain_text(words)
        expect(self("#toast")).to_be_visible()

    def preview(self):
        before = self("#editor [name=once]").get_attribute("value")
        self("#editor .below").get_by_role("button", name="Preview").press("Enter")
        expect(self("#editor [name=once]")).not_to_have_attribute("value", before)

    def start_lot(self, grower, variety="Gala"):
        self.type("Grower", grower)
        self.type("Variety", variety)
        self.tap("Start lot")

    def figures(self, table, name):
        """The whole numbers in a table's row."""
        row = self(f"{table} tr").filter(
            has=self("td:first-child", has_text=re.compile(f"^{name}"))
        )
        return [
            int(text) for text in row.locator("td").all_inner_texts()[1:] if text.strip().isdigit()
        ]

    def look(self, name, at=None):
        """At each size the layout holds and Stop is in view; and axe finds nothing serious."""
        from axe_playwright_python.base import AXE_SCRIPT

        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE_SCRIPT)
        for width, height in reversed(SIZES):
            self.page.set_viewport_size({"width": width, "height": height})
            if at:
                self(at).scroll_into_view_if_needed()
            if SCREENSHOTS:
                self.page.screenshot(path=Path(SCREENSHOTS) / f"{name}-{width}.png")
            audit = bool(SCREENSHOTS) or width == SIZES[-1][0]  # axe takes most of the time
            assert self.page.evaluate(_FAULTS, audit) == [], (name, width)

    def tour(self, names=PAGES, fruit=1):
        """Open each page in turn, and yield its name."""
        for name in names:
            self.open(PAGES[name].format(fruit=fruit))
            if name == "camera":
                self("#meters meter").first.wait_for()
            yield name
