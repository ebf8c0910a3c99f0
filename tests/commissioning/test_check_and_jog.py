import io
import json
import sys
import time
from unittest import mock

import cv2
import pytest

from station.commissioning.checks import REFERENCE_OUTPUTS
from station.config import document, shipped
from station.config.calibration import Calibration
from station.hardware.pixel_formats import unpacking_s
from station.service.state import holding_devices
from tests.commissioning import optics
from tests.hardware.peers import COLOUR_SERIALS, plugged, tlsimu
from tests.service.lane import example, lane
from tests.support import station


@pytest.fixture
def line():
    with lane(example("line.yaml")) as made, plugged(made.folder / "board") as peer:
        made.content["board"]["port"] = str(made.folder / "board")
        made.save()
        made.peer = peer
        yield made


def findings(line, *options):
    line.save()
    ran = station("check", "--config", line.path, "--json", *options)
    found = {finding["name"]: finding for finding in json.loads(ran.out)}
    assert ran.status == any(finding["passed"] is False for finding in found.values())
    return found


def technician(*actions):
    """Does each thing in turn before pressing Enter."""
    steps = iter(actions)
    return mock.patch.object(sys, "stdin", mock.Mock(readline=lambda: (next(steps)(), "\n")[1]))


def test_a_sound_line_passes_with_its_cameras_and_board(line):
    for entry, serial in zip(line.content["stations"], COLOUR_SERIALS, strict=True):
        entry["camera"] = {"driver": "genicam", "cti": str(tlsimu()), "serial": serial}
        entry["camera"] |= {"trigger": "software", "delay_ms": [0, 150]}
    found = findings(line)
    names = "outlets", "station1 camera", "station2 link", "station2 trigger", "board"
    assert all(found[name]["passed"] for name in names), found
    assert line.peer.pulses == [0] * 5 + [1] * 5


@pytest.mark.parametrize(
    ("change", "name", "says"),
    [
        (lambda c: c.update(recipe="lemon"), "outlets", "No outlet takes the grade good"),
        (lambda c: c["outlets"]["first"].update(output=8), "board outputs", "first is on output 8"),
        (
            lambda c: c["stations"][1]["camera"].update(serial="00000001"),
            "serials",
            "station1 and station2 both have the serial 00000001",
        ),
        (
            lambda c: c["stations"][1]["camera"].update(pixel_format="BayerRG10Packed"),
            "time to grade",
            "Set an 8-bit pixel_format",
        ),
        (lambda c: c["belt"].update(counts_per_mm=50), "encoder", "coarser encoder"),
        (
            lambda c: c["stations"][0]["camera"].update(exposure_us=2000),
            "station1 blur",
            "lower exposure_us to 455",
        ),
        (
            lambda c: c["stations"][1].update(calibration="absent.yaml"),
            "station2 calibration",
            "Make it with `station calibrate`",
        ),
        (lambda c: c["outlets"]["first"].update(sizes=["large"]), "scale", "has no calibration"),
        (
            lambda c: c["stations"][1]["camera"].update(
                region_px=[0, 0, 2592, 1944], pixel_format="RGB16"
            ),
            "station2 link",
            "Use a Bayer format",
        ),
    ],
)
def test_each_failure_has_its_remedy(line, change, name, says):
    change(line.content)
    finding = findings(line, "--no-devices")[name]
    assert (finding["passed"], says in finding["text"]) == (False, True)


@pytest.mark.parametrize(
    ("text", "passed", "says"),
    [
        ("format: 1", False, "--mid-height"),
        ("format: 1\ncamera_height_mm: 150\nview: below", True, "from 150 mm below the belt"),
        ("mid_height: true", True, "at the fruit's mid-height"),
    ],
)
def test_a_calibration_passes_only_if_it_knows_where_its_square_lay(line, text, passed, says):
    (line.folder / "cal.yaml").write_text(f"mm_per_px: 0.085\n{text}\n")
    line.content["stations"][0]["calibration"] = "cal.yaml"
    finding = findings(line, "--no-devices")["station1 calibration"]
    assert (finding["passed"], says in finding["text"]) == (passed, True)


@pytest.mark.parametrize(("free_gb", "passed"), [(15, True), (13, None)])
def test_space_is_ok_only_if_the_budgets_fit(line, monkeypatch, free_gb, passed):
    monkeypatch.setattr("shutil.disk_usage", lambda _: mock.Mock(free=free_gb * 1e9))
    line.content["records"] = {"fruit_mb": 10_000, "features_mb": 2000, "pictures_mb": 2000}
    del line.content["stations"][1]
    found = findings(line, "--no-devices")
    assert found["space"]["passed"] is passed
    assert found["config"]["text"].startswith("1 station, ")


def test_the_time_to_unpack_counts_against_the_time_to_grade(line, monkeypatch):
    assert unpacking_s(2592, 1944, "BayerRG12p") > unpacking_s(2592, 1944, "BayerRG12") == 0
    monkeypatch.setattr("station.commissioning.cameras.unpacking_s", lambda *_: 0.015)
    line.content["stations"][0]["camera"]["pixel_format"] = "BayerRG12p"
    finding = findings(line, "--no-devices")["time to grade"]
    assert (finding["passed"], "takes 15.0 ms to unpack" in finding["text"]) == (False, True)


def test_a_board_that_answers_is_held_to_its_own_outputs(line, monkeypatch):
    line.content["outlets"]["first"]["output"] = 8
    assert findings(line)["board outputs"]["passed"]
    monkeypatch.setattr("station.sim.board.MAX_OUTPUTS", 8)
    found = findings(line)
    assert "it has outputs 0 to 7" in found["board"]["text"]
    assert found["board outputs"]["passed"] is False


def test_the_reference_boards_outputs_are_the_firmwares():
    pins = (shipped.ROOT / "tools" / "firmware" / "pins.h").read_text()
    assert f"#define OUTPUTS {REFERENCE_OUTPUTS}\n" in pins


def test_an_open_emergency_stop_fails_the_check_and_stops_a_jog(line):
    line.peer.board.emergency_stop = True
    assert "emergency stop is open" in findings(line)["board"]["text"]
    assert (station("jog", "fire", "first", "--config", line.path).status, line.peer.pulses) == (
        1,
        [],
    )


@pytest.mark.parametrize(("name", "output"), [("first", 4), ("station2", 1)])
def test_jog_fires_one_output_once(line, name, output):
    assert station("jog", "fire", name, "--config", line.path).status == 0
    assert line.peer.pulses == [output]


def test_jog_measures_counts_per_millimetre(line):
    with technician(lambda: None, lambda: setattr(line.peer.board, "encoder_counts", 1273)):
        assert (
            station("jog", "counts", "--mm", 500, "--config", line.path).out
            == "counts_per_mm: 2.5460\n"
        )


def test_jog_measures_an_offset_from_the_fruits_middle(line):
    def run_a_fruit():
        for counts, blocked in ((100, True), (240, False), (1570, False)):
            line.peer.board.encoder_counts, line.peer.board.eye_blocked = counts, blocked
            time.sleep(0.2)

    with technician(run_a_fruit):
        assert station("jog", "offset", "--config", line.path).out == "offset_mm: 700.0\n"


def test_jog_follows_the_first_cup_of_many_and_fires_one_lanes_drop(line):
    line.content |= {k: example("rollers.yaml")[k] for k in ("rollers", "stations", "outlets")}
    line.save()

    def run_the_chain():
        for counts, blocked in ((100, True), (160, False), (290, True), (1710, False)):
            line.peer.board.encoder_counts, line.peer.board.eye_blocked = counts, blocked
            time.sleep(0.2)

    with technician(run_the_chain):
        assert station("jog", "offset", "--config", line.path).out == "offset_mm: 790.0\n"
    assert station("jog", "fire", "premium/2", "--config", line.path).status == 0
    assert line.peer.pulses == [4]


def test_calibrate_takes_the_live_cameras_picture(line):
    writer = cv2.VideoWriter(
        str(line.folder / "live.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 50, optics.SIZE
    )
    for picture in [optics.square()] * 3:
        writer.write(picture)
    writer.release()
    camera = {"driver": "uvc", "device": "live.avi", "trigger": "free", "serial": "cam7"}
    line.content["stations"][0] |= {"camera": camera, "calibration": "old.yaml"}
    line.save()
    old = Calibration(mm_per_px=0.1, camera_height_mm=170, view="below")
    document.write(line.folder / "old.yaml", old)
    call = "calibrate", "--config", line.path, "--square-mm", 50, "--out", line.folder / "cal.yaml"
    with mock.patch.object(sys, "stdin", io.StringIO("\n")):
        refused = station(*call)
        ran = station(*call, "--camera-height-mm", 150)
    assert (refused.status, "press Enter" in refused.err) == (2, False)
    assert ran.status == 0, ran.err
    saved = document.read(line.folder / "cal.yaml", Calibration)
    assert saved.view == "below"
    assert (saved.camera_serial, saved.mm_per_px) == ("cam7", pytest.approx(220 / 2592, rel=5e-4))


@pytest.mark.parametrize(
    "command", [("jog", "fire", "first"), ("calibrate", "--square-mm", 50, "--out", "unwritten")]
)
def test_neither_touches_devices_that_the_service_holds(line, command):
    with holding_devices(line.state_dir):
        ran = station(*command, "--config", line.path)
    assert (ran.status, "The service holds" in ran.err, line.peer.pulses) == (1, True, [])
