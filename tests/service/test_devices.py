"""The service with devices that come and go."""

from pathlib import Path
from unittest import mock

import pytest

from station.hardware.serial_port import SerialBoard
from tests.hardware.peers import COLOUR_SERIALS, plugged, tlsimu
from tests.line.bench import virtual_line
from tests.service.lane import example, lane
from tests.support import eventually


def with_tlsimu(content):
    for entry, serial in zip(content["stations"], COLOUR_SERIALS, strict=True):
        entry["camera"] = {
            "driver": "genicam",
            "cti": str(tlsimu()),
            "serial": serial,
            "trigger": "software",
        }
        entry["camera"] |= {"region_px": [0, 0, 2592, 1944], "delay_ms": [0, 150]}
    return content


def test_run_takes_five_megapixel_frames_from_two_genicam_cameras(graded_folder):
    simulation = {"rate_per_s": 2, "pictures": str(graded_folder)}
    with lane(with_tlsimu(example()) | {"simulation": simulation}) as line:
        line.launch().ask("start")

        def with_both_views():
            status = line.status()
            return (
                status["delivered"]
                + status["rechecked"]
                - status["rechecks_by_cause"].get("missing_view", 0)
            )

        eventually(lambda: with_both_views() >= 4)
        assert [camera["frame_px"] for camera in line.status()["cameras"]] == [[2592, 1944]] * 2


def test_the_board_is_found_again_when_it_is_plugged_back_in_under_another_name():
    with lane(with_tlsimu(example())) as line:
        line.content["board"]["port"] = str(port := line.folder / "board")
        line.save()
        assert "board_lost" in line.launch().alarms()
        for boot_id in (1, 2):
            with plugged(port, boot_id) as peer:
                peer.board.belt_running = False  # as its encoder says
                eventually(lambda: line.status()["state"] == ("stopped", "running")[boot_id - 1])  # noqa: B023
                line.ask("start")
                eventually(lambda: peer.board.feeding)
            eventually(lambda: "board_lost" in line.alarms())
        assert "board_rebooted" in line.alarms()


@pytest.mark.parametrize("fault", ["link_drop", "board_reset"])
def test_sorting_resumes_after_a_dropped_link_or_a_reset(graded_folder, fault):
    simulation = {
        "rate_per_s": 3,
        "pictures": str(graded_folder),
        "faults": {fault: 0.1},
        "seed": 1,
    }
    with lane(
        example()
        | {"simulation": simulation, "board": {"port": "simulated", "heartbeat_timeout_ms": 300}}
    ) as line:
        line.launch().ask("start")
        eventually(lambda: any(entry.get("code") == "board_lost" for entry in line.log()))
        assert line.sorts(2)["simulation"]["misrouted"] == 0


def test_the_service_sorts_with_a_board_that_is_not_serial_and_without_the_simulator():
    content = example()
    content["board"]["port"] = "not a port"
    for entry in content["stations"]:
        entry["camera"] = {"driver": "genicam", "serial": "none", "trigger": "software"}
    with lane(content) as line:
        line.command = ["-m", "tests.service.polled"]
        line.launch(cwd=Path(__file__).parents[2]).ask("start")
        line.sorts(3)
        status = line.ask("stop")
        assert "simulation" not in status
        assert line.end() == 0
        stopped, strokes = line.log()[-2:]
        assert (stopped["on_belt"], stopped["unaccounted"]) == (0, 0)
        assert len(strokes["struck_mm"]) == stopped["delivered"] >= 3
        [outlet] = (content["outlets"][name] for name in status["by_outlet"])
        for output, struck_mm in strokes["struck_mm"]:
            assert output == outlet["output"]
            assert 0 <= outlet["offset_mm"] - struck_mm < outlet["width_mm"] / 2
        assert not strokes["simulator_loaded"]


def test_a_baud_rate_that_the_adapter_refuses_is_an_alarm_and_not_a_crash():
    line = virtual_line()
    with mock.patch("serial.Serial", side_effect=ValueError("Invalid baud rate: 7")):
        SerialBoard(line.controller.config, line.controller).write(0)
    assert "check board.baud" in line.controller.alarms.active[0].text
