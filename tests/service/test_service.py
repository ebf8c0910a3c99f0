"""The service on the simulated line, in real time, through a real pty."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import eventually, station


def test_the_demo_sorts_rendered_fruit_and_reports_where_they_landed():
    command = [sys.executable, "-m", "station", "demo", "--rate", "5", "--seconds", "4", "--json"]
    ran = subprocess.run([*command, "--no-console"], capture_output=True, text=True, check=True)
    result = json.loads(ran.stdout)
    assert list(result)[-6:] == [
        "fed",
        "as_commanded",
        "rechecked",
        "misrouted",
        "latency_p99_ms",
        "wall_s",
    ]
    assert (result["fed"], result["misrouted"], result["as_commanded"] + result["rechecked"]) == (
        20,
        0,
        20,
    )
    assert result["as_commanded"] >= 15


def test_ctl_starts_and_stops_the_feeder_and_sigterm_lets_the_fruit_land(line):
    assert "No service answers" in station("ctl", "status", "--config", line.path).err
    assert line.launch().status()["fed"] == 0
    assert "is running, with recipe apple" in station("ctl", "start", "--config", line.path).out
    assert line.sorts(3)["on_belt"] > 0
    assert (
        json.loads(station("ctl", "stop", "--config", line.path, "--json").out)["state"]
        == "stopped"
    )
    second = subprocess.run(
        [sys.executable, "-m", "station", "run", "--config", line.path], capture_output=True
    )
    assert (second.returncode, b"holds this line's cameras" in second.stderr) == (1, True)
    line.ask("start")
    line.sorts(3)
    assert line.end() == 0
    last = line.log()[-1]
    assert (last["event"], last["on_belt"], last["unaccounted"]) == ("stopped", 0, 0)


def test_ctl_starts_and_ends_lots(line):
    def ctl(*arguments):
        return station("ctl", *arguments, "--config", line.path)

    lot = "--grower", "Hill Farm", "--variety", "Gala"
    for wrong in (("start-lot", *lot[:2]), ("end-lot", *lot), ("end-lot", "apple")):
        assert ctl(*wrong).status == 2
    line.launch()
    assert "Lot 1 is open" in ctl("start-lot", *lot).out
    second = json.loads(ctl("start-lot", "orange", *lot, "--json").out)
    assert (second["lot_id"], second["recipe"]) == (2, "orange")
    assert "Ended lot 1. Started lot 2: Hill Farm, Gala." in second["done"]
    assert "No lot is open" in ctl("end-lot").out


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_camera_is_restarted_and_nothing_is_misrouted(line, blow):
    line.launch().ask("start")
    os.kill(line.sorts(2)["cameras"][1]["pid"], blow)
    eventually(lambda: "camera_lost" in line.alarms())
    eventually(lambda: line.status()["state"] == "running")
    assert line.sorts(4)["simulation"]["misrouted"] == 0


def test_a_recipe_change_is_applied_on_the_move_and_survives_a_crash(line):
    line.launch().ask("start")
    line.sorts(2)
    refused = station("ctl", "recipe", "apple-unece", "--config", line.path)
    assert (refused.status, "No outlet takes the grade extra" in refused.err) == (2, True)
    assert station("ctl", "recipe", "pomegranate", "--config", line.path).status == 0
    status = line.sorts(8)
    assert "wrong_recipe" not in status["rechecks_by_cause"]
    assert status["simulation"]["misrouted"] == 0
    line.process.kill()
    line.process.wait()
    status = line.launch().status()
    assert (status["recipe"], status["state"]) == ("pomegranate", "stopped")


def test_sighup_takes_up_a_good_config_and_keeps_running_on_a_bad_one(line):
    line.launch().ask("start")
    line.path.write_text("belt: [")
    line.process.send_signal(signal.SIGHUP)
    eventually(lambda: any("refused" in entry["event"] for entry in line.log()))
    line.sorts(2)
    line.content["name"] = "renamed"
    line.save()
    line.process.send_signal(signal.SIGHUP)
    eventually(lambda: [entry.get("state") for entry in line.log()].count("running") == 2)
    assert line.sorts(2)["name"] == "renamed"


def test_only_an_operator_ends_a_latched_fault_even_across_a_restart(line):
    line.content["simulation"]["faults"] = {"emergency_stop": 1}
    line.save()
    line.launch().ask("start")
    eventually(lambda: "emergency_stop" in line.alarms())
    line.end()
    assert line.launch().alarms() == {"emergency_stop"}
    assert station("ctl", "start", "--config", line.path).status == 1
    assert "ALARM emergency_stop: The" in station("ctl", "status", "--config", line.path).out
    line.ask("reset")
    eventually(lambda: line.status()["state"] == "stopped")


def test_a_calibration_that_has_yet_to_be_made_is_named_with_its_remedy(line):
    line.content["stations"][0]["calibration"] = "top.yaml"
    line.save()
    ran = station("run", "--config", line.path)
    assert (ran.status, "top.yaml does not exist. Make it with" in ran.err) == (2, True)


def test_a_recipe_in_millimetres_is_refused_without_a_calibration(line):
    line.content["recipe"] = "apple-unece"
    line.content["outlets"]["first"]["grades"] += ["extra", "class-1", "class-2"]
    line.save()
    ran = subprocess.run(
        [sys.executable, "-m", "station", "run", "--config", line.path], capture_output=True
    )
    assert (ran.returncode, b"station1 has no calibration" in ran.stderr) == (2, True)
