"""A calibration knows where its square lay and which side its camera is, or it is not made."""

import io
import sys
from unittest import mock

import numpy as np
import pytest
import structlog

from station import Grader, InputError
from station.config import document, shipped
from station.config.calibration import Calibration
from station.config.line import load_line
from station.config.recording import Recording
from station.service.setup import load_calibration
from tests.commissioning import optics
from tests.support import save, station

# As 0.1.0 wrote it, from a square alone and some weighed fruit.
RELEASED = """\
format: 1
mm_per_px: 0.0848765
view: above
frame_px: [2592, 1944]
weight: {factor: 0.9, at_cm3: 200.0, exponent: 1.0}
"""


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("targets")
    pictures = {
        "square": optics.square(),
        "nearer": optics.square(distance_mm=130),
        "above": optics.sphere(70, (20, -8)),
        "below": optics.sphere(70, (20, -8), below=True),
        "two": np.maximum(optics.sphere(40, (-35, 0)), optics.sphere(40, (35, 0))),
    }
    return {name: save(folder / f"{name}.bmp", picture) for name, picture in pictures.items()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "cal.yaml"


@pytest.fixture
def calibrate(targets, out):
    def run(options):
        words = options.replace("SQUARE", "@square --square-mm 50").split()
        given = [targets[word[1:]] if word[0] == "@" else word for word in words]
        return station("calibrate", *given, "--out", out)

    return run


def reads_mm(out, diameter_mm, view="above"):
    ball = optics.sphere(diameter_mm, below=view == "below")
    return Grader.load("orange", calibration=out).grade(ball, "BGR8").diameter_mm


def test_a_square_with_no_height_is_refused_and_nothing_is_written(calibrate, tmp_path):
    ran = calibrate("SQUARE")
    assert (ran.status, list(tmp_path.iterdir())) == (2, [])
    assert all(way in ran.err for way in ("--raised", "--ball", "--camera-height", "--mid-height"))


@pytest.mark.parametrize("view", ["above", "below"])
def test_a_ball_gives_the_height(calibrate, out, view):
    ran = calibrate(f"SQUARE --view {view} --ball @{view} --ball-mm 70")
    assert ran.status == 0, ran.err
    assert document.read(out, Calibration).camera_height_mm == pytest.approx(150, abs=1)
    assert reads_mm(out, 45, view) == pytest.approx(45, abs=0.15)


def test_a_ball_that_reads_true_with_no_height_shows_the_square_at_mid_height(calibrate, out):
    out.write_text("format: 1\nmm_per_px: 0.0607\n")
    assert calibrate("--ball @above --ball-mm 70").status == 0
    saved = document.read(out, Calibration)
    assert (saved.mid_height, saved.camera_height_mm) == (True, None)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("SQUARE --camera-height-mm 150", "Give --view above or --view below"),
        ("SQUARE --ball @below --ball-mm 70", "Check --view"),
        ("SQUARE --ball @above --ball-mm 70 --view below", "Check --view"),
        ("SQUARE --ball @above --ball-mm 70 --mid-height", "ball reads 9"),
        ("SQUARE --ball @above --ball-mm 20", "too small to give the camera's height"),
        ("SQUARE --ball @two --ball-mm 40", "more than one ball"),
        ("SQUARE --camera-height-mm 150 --mid-height", "only one of"),
        ("SQUARE --mm-per-px 0.1", "not both"),
        ("--camera-height-mm 150 --view above", "no scale yet"),
        ("--weighed w.csv --recipe apple", "--mm-per-px"),
    ],
)
def test_a_call_that_would_give_wrong_sizes_is_refused(calibrate, out, options, says):
    ran = calibrate(options)
    assert (ran.status > 0, says in ran.err, out.exists()) == (True, True, False), ran.err


def test_a_technician_at_a_terminal_is_asked_for_the_view(calibrate, out):
    terminal = io.StringIO("sideways\nbelow\n")
    terminal.isatty = lambda: True
    with mock.patch.object(sys, "stdin", terminal):
        assert "150.0 mm below the belt" in calibrate("SQUARE --camera-height-mm 150").out
    assert reads_mm(out, 70, "below") == pytest.approx(70, abs=0.15)


@pytest.mark.parametrize("level", ["--camera-height-mm 150 --view below", "--mid-height"])
def test_redoing_the_square_keeps_its_level_unless_the_scale_has_moved(calibrate, out, level):
    calibrate(f"SQUARE {level}")
    first = document.read(out, Calibration)
    assert calibrate("@square --square-mm 50.2").status == 0
    second = document.read(out, Calibration)
    assert second.mm_per_px == pytest.approx(first.mm_per_px * 1.004, rel=1e-4)
    assert second == first.model_copy(update={"mm_per_px": second.mm_per_px})
    assert calibrate("@nearer --square-mm 50").status == 2
    assert document.read(out, Calibration) == second


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ("camera_height_mm: 150", "--mid-height"),
        ("camera_height_mm: 150", "--mm-per-px 0.06"),
        ("mid_height: true", "--camera-height-mm 150 --view above"),
    ],
)
def test_a_scale_is_not_moved_to_another_level_by_a_word(calibrate, out, stored, options):
    out.write_text(text := f"mm_per_px: 0.085\n{stored}\n")
    assert (calibrate(options).status, out.read_text()) == (2, text)


def test_a_file_cannot_have_its_square_at_both_levels(out):
    out.write_text("mm_per_px: 0.085\ncamera_height_mm: 150\nmid_height: true\n")
    with pytest.raises(InputError, match=r"cal\.yaml:3: mid_height is true"):
        document.read(out, Calibration)


def test_a_released_calibration_runs_on_with_a_warning(out, targets, tmp_path):
    out.write_text(RELEASED)
    config = load_line(shipped.ROOT / "config/line.yaml")
    with structlog.testing.capture_logs() as logs:
        loaded = load_calibration(
            config.stations[0].model_copy(update={"calibration": out}), config
        )
    assert (loaded.mm_per_px, loaded.weight.factor) == (0.0848765, 0.9)
    assert ["--mid-height" in entry["event"] for entry in logs] == [True]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/ball.bmp").symlink_to(targets["above"])
    replay = "replay", tmp_path / "in", "--recipe", "orange", "--out", tmp_path / "out.csv"
    doubted, plain = station(*replay, "--calibration", out), station(*replay, "--mm-per-px", 0.06)
    assert (doubted.status, "no camera height" in doubted.err) == (0, True)
    assert (plain.status, plain.err) == (0, "")


def test_a_released_recording_keeps_its_calibration(tmp_path):
    (tmp_path / "recording.yaml").write_text(
        "format: 1\nrecipe: apple\nrecipe_version: a\nstations:\n- pixel_format: BayerRG8\n"
        "  calibration: {format: 1, mm_per_px: 0.085, camera_height_mm: 150.0, view: below}\n"
    )
    (recorded,) = document.read(tmp_path / "recording.yaml", Recording).stations
    assert recorded.calibration == Calibration(mm_per_px=0.085, camera_height_mm=150, view="below")


@pytest.mark.parametrize(
    "step", ["--camera-height-mm 150 --view above", "--ball @above --ball-mm 70"]
)
def test_the_upgrade_step_for_a_square_on_the_belt_mends_the_sizes(calibrate, out, step):
    out.write_text(RELEASED)
    assert "weigh some fruit again" in calibrate(step).out
    assert reads_mm(out, 70) == pytest.approx(70, abs=0.15)
    assert document.read(out, Calibration).weight is None


def test_the_upgrade_step_for_a_forgotten_view_mends_the_sizes(calibrate, out):
    out.write_text(f"{RELEASED}camera_height_mm: 150\n")
    assert reads_mm(out, 70, "below") < 50
    assert calibrate("--view below").status == 0
    assert reads_mm(out, 70, "below") == pytest.approx(70, abs=0.15)


def test_the_upgrade_step_for_a_square_at_mid_height_changes_nothing_else(calibrate, out):
    out.write_text(RELEASED)
    before = document.read(out, Calibration)
    assert calibrate("--mid-height").status == 0
    assert document.read(out, Calibration) == before.model_copy(update={"mid_height": True})
    assert out.read_text().startswith("format: 2\n")
