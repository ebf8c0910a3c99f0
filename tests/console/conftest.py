import shutil

import pytest

from tests.console.screens import Screen, packhouse, settle
from tests.support import needs, write_graded


@pytest.fixture(scope="package")
def browser():
    needs(shutil.which("chromium"), "chromium is absent")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        made = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield made
        made.close()


@pytest.fixture(scope="package")
def shared_line(tmp_path_factory):
    """Rendered apples, each well inside its grade."""
    defects = {"premium": 0, "first": 2.5, "second": 7.5, "reject": 20}
    with packhouse(write_graded(tmp_path_factory.mktemp("apples"), defects, each=5)) as line:
        yield line


@pytest.fixture
def line(shared_line):
    """Stopped, with the first version's settings and no lot."""
    settle(shared_line)
    shared_line.ask("reset")
    shared_line.ask("end_lot")
    shared_line.ask("restore", version=1)
    return shared_line


@pytest.fixture
def screen_on(browser):
    """Opens screens, each of which must end with no script error and no request elsewhere."""
    screens = []

    def opened(line, name=None, path="/"):
        screens.append(Screen(browser, line, name))
        return screens[-1].open(path)

    yield opened
    for each in screens:
        each.context.close()
    assert [error for each in screens for error in each.errors] == []


@pytest.fixture
def screen(screen_on, line):
    return lambda name=None, path="/": screen_on(line, name, path)
