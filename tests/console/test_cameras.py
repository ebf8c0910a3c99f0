"""A technician at a camera's page, laying things on the belt of a simulated line."""

import numpy as np
import pytest
from playwright.sync_api import expect

from station.config import document
from station.config.calibration import Calibration
from station.config.line import RENDERED_PX
from station.sim.cutouts import PIXEL_FORMAT
from station.sim.render import expose
from tests.commissioning import optics
from tests.console.screens import packhouse, rows, settle, sort
from tests.support import save

CAMERA = "/setup/cameras/1"
BALL = "Its diameter, mm"


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """Its one fruit is a ball of 70 mm, under the camera of `optics`."""
    save((folder := tmp_path_factory.mktemp("ball")) / "ball.png", optics.sphere(70))
    with packhouse(folder, rate=3, calibrated=False) as made:
        yield made


def lay(line, bgr):
    """The simulated camera shows its last frame while no fruit passes."""
    frame = np.load(line.state_dir / "simulated-frames/0/1.npy", mmap_mode="r+")
    frame[:] = expose(bgr[..., ::-1], PIXEL_FORMAT, noise=0)


def grey_card():
    """Under lamps that give the corners four fifths of the middle's light."""
    x, y = optics.rays()
    squared = x * x + y * y
    return optics.developed(np.dstack([150 * (1 - 0.2 * squared / squared.max())] * 3))


def test_the_card_the_square_and_the_ball_make_a_calibration_that_sizes_fruit(screen):
    engineer = screen("engineer", CAMERA)
    line = engineer.line
    engineer("#picture img").wait_for()  # of the bare belt, since no fruit passes to trigger it
    for step in engineer("#calibration summary").all():
        step.click()
    engineer.tap("Measure the card")
    engineer.is_told("the grey card is too dark")
    lay(line, grey_card())
    engineer.tap("Measure the card")
    expect(engineer("#draft")).to_contain_text("needs a gain of 1.2")
    expect(engineer("#meters")).to_contain_text("The brightest part is at 6")

    engineer.type(BALL, "70")
    engineer.tap("Measure the ball")
    engineer.is_told("Measure the square first")
    lay(line, optics.square())
    engineer.tap("Measure the square")
    expect(engineer("#draft")).to_contain_text("measure the ball")
    expect(engineer.button("Use it")).to_have_count(0)
    lay(line, optics.sphere(70))
    engineer.tap("Measure the ball")
    expect(engineer("#draft")).to_contain_text("The ball gave the height")
    expect(engineer("#draft")).to_contain_text("The lens is 150 mm above the belt")
    lay(line, optics.sphere(55))
    engineer.tap("Measure the ball")
    engineer.is_told("the 70 mm ball reads 5")
    engineer.look("camera-calibrating", at="#draft")
    engineer.type(BALL, "55")
    engineer.tap("Measure the ball")
    expect(engineer("#draft")).to_contain_text("The 55 mm ball reads")
    assert line.status()["fed"] == 0

    engineer.tap("Use it")
    engineer.is_told("Saved")
    expect(engineer("#in-use")).to_contain_text("In use: 0.0848")  # with no reload of the page
    made = document.read(line.state_dir / "cameras/calibration-1.yaml", Calibration)
    assert made.light and made.camera_height_mm == pytest.approx(optics.HEIGHT_MM, rel=0.02)
    expect(engineer(".state:visible")).to_have_text("stopped")
    sort(line, 1)
    assert rows(line, "SELECT diameter_mm FROM fruit")[0][0] == pytest.approx(70, abs=0.5)


def test_a_region_is_dragged_out_and_saved_once_the_feeder_is_stopped(screen):
    engineer = screen("engineer", CAMERA)
    line = engineer.line
    engineer("#overlay[viewBox]").wait_for()
    box = engineer("#overlay").bounding_box()
    engineer.page.mouse.move(box["x"] + 2, box["y"] + 2)
    engineer.page.mouse.down()
    engineer.page.mouse.move(box["x"] + box["width"] / 8, box["y"] + box["height"] / 4)
    engineer.page.mouse.up()
    width = engineer.field("Width").input_value()
    assert int(width) == pytest.approx(RENDERED_PX[0] / 8, abs=20)
    line.ask("start")
    engineer.tap("Save")
    engineer.is_told("Stop the feeder")
    settle(line)
    engineer.tap("Save")
    engineer.is_told("Saved")
    expect(engineer.field("Width")).to_have_attribute("value", width)
    expect(engineer(".state:visible")).to_have_text("stopped")
    assert set(sort(line, 1)) == {(None, "recheck")}
    assert rows(line, "SELECT doubt FROM fruit ORDER BY seq DESC LIMIT 1") == [("empty",)]
    assert "Adjusted camera 1: region set." in engineer.open("/log")("main").inner_text()
    assert not [entry for entry in line.log() if entry["level"] == "error"]
