"""A roller line's camera work, on rendered frames; and the whole service on simulated rollers."""

import contextlib
import csv
import json
import math
import subprocess
import sys
import urllib.request

import cv2
import numpy as np
import pytest
import yaml

from station import InputError
from station.config.calibration import Calibration, Lens
from station.config.line import Station
from station.config.recipe import load_recipe
from station.grading.judge import Judge
from station.line.routing import Program
from station.records.album import UNROLLED
from station.records.database import connect
from station.service.field import check_field, lanes_box, place_of
from station.service.setup import measurers_for
from station.sim.audit import Claim
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found
from tests.line.rollers import FilmedRollers, roller_config
from tests.service.lane import example, free_port, lane
from tests.support import eventually, marked, photo, replayed, station

FRAME = Frame.of(np.zeros((1944, 2592), np.uint8), "BayerRG8")


def filmed(folder, count, **settings):
    return FilmedRollers(roller_config(simulation={"count": count}, **settings), folder)


def simulated_rollers():
    content = example("rollers.yaml")
    content["board"], content["simulation"] = {"port": "simulated"}, {"rate_per_s": 4}
    content["belt"]["speed_mm_s"] = 500
    content["stations"][0]["camera"] = {"driver": "simulated"}
    del content["stations"][0]["calibration"]
    return content


@pytest.mark.parametrize("free", [False, True])
def test_rendered_fruit_are_measured_and_sorted_from_their_frames(tmp_path, free):
    line = filmed(tmp_path, 12, free=free)
    records = line.sort_all(12)
    assert (line.rig.tally.misrouted, len(records)) == (0, 12)
    assert line.rig.tally.as_commanded >= 11
    assert min(record.views for record in records) >= 12
    assert np.median([record.verdict.seen_pct for record in records]) > 85
    measured_mm = sorted(record.verdict.diameter_mm for record in records)
    # A rendered stem may lean from the short axis of its fruit, whose equator then reads narrow.
    assert measured_mm == pytest.approx(sorted(line.stock.diameters_mm), rel=0.035)


def test_hops_pairs_and_stuck_fruit_in_real_frames_reach_no_wrong_outlet(tmp_path):
    line = filmed(tmp_path, 30, faults={"hop": 0.15, "close_pair": 0.1, "stuck": 0.15})
    line.sort_all(30)
    assert line.rig.tally.misrouted == 0
    assert {"unseated", "shared_cup", "not_turned"} <= line.controller.counts.by_doubt.keys()


def test_two_fruit_that_look_like_one_long_one_are_rechecked(tmp_path):
    line = filmed(tmp_path, 40, seed=1, faults={"close_pair": 1}, max_rechecks_in_a_row=0)
    line.sort_all(40)
    assert line.rig.landings == {"recheck": 40}


def test_fruit_in_view_are_measured_their_own_way_through_a_change_of_recipe(tmp_path):
    line = filmed(tmp_path, 30)
    controller, judge = line.controller, Judge(load_recipe("orange"))
    assert judge.measured_as != controller.program.judge.measured_as
    controller.start()
    while controller.counts.fed < 12:
        line.run_for(0.1)
    program = Program(judge, controller.program.outlets)
    measurers = measurers_for(program, controller.config, line.setup.calibrations)
    first_id = controller.change_program(program, measurers)
    records = line.run_for(6)
    assert {(r.fruit_id >= first_id, r.program.judge.recipe.name) for r in records} == {
        (False, "apple"),
        (True, "orange"),
    }
    assert {record.verdict.status for record in records} == {"graded"}


def test_the_audit_catches_fruit_that_are_given_the_next_cups_outlet(tmp_path):
    line = filmed(tmp_path, 12)
    line.controller._follower._offset_mm += line.controller.config.rollers.pitch_mm
    line.sort_all(12)
    assert line.rig.tally.misrouted > 0


def test_a_verdict_on_two_fruit_earns_neither_a_box(tmp_path):
    line = filmed(tmp_path, 2)
    first, second = (Claim.of(record) for record in line.sort_all(2))
    line.harvest.audit.hear(Claim("premium", first.views[:6] + second.views[6:]))
    assert [line.harvest.earns(number) for number in (0, 1)] == ["recheck"] * 2


@pytest.mark.parametrize(("along_mm", "across_mm"), [(0, 0), (560, -165), (-600, 55)])
def test_a_fruit_is_placed_truly_anywhere_under_a_wide_lens(along_mm, across_mm):
    height_mm, radius_mm, focal_px = 1000, 40, 1900
    lens = Lens(
        focal_px=(focal_px, focal_px),
        centre_px=(1295.5, 971.5),
        distortion=(-0.2, 0.05, 0, 0, 0),
        error_px=0,
    )
    optics = Optics(Calibration(mm_per_px=height_mm / focal_px, camera_height_mm=1000, lens=lens))
    # The cone of rays that graze a ball which rests on the chain.
    centre = np.array([along_mm, across_mm, height_mm - radius_mm], float)
    axis, sine = centre / np.linalg.norm(centre), radius_mm / np.linalg.norm(centre)
    u = np.cross(axis, (0, 1, 0)) / np.linalg.norm(np.cross(axis, (0, 1, 0)))
    angles = np.linspace(0, math.tau, 128, endpoint=False)[:, None]
    rays = axis * math.sqrt(1 - sine**2) + sine * (
        np.cos(angles) * u + np.sin(angles) * np.cross(axis, u)
    )
    matrix = np.array([[focal_px, 0, 1295.5], [0, focal_px, 971.5], [0, 0, 1]])
    pixels, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))
    found = Found((pixels[:, 0] + 0.5).astype(np.float32), 0, 0, 0, False, False)
    # A fruit that sits as far out of its lane as a seated one may is still surveyed whole.
    rollers, station = roller_config().rollers, roller_config().stations[0]
    for aside_mm in (-rollers.seat_mm, rollers.seat_mm):
        lane = rollers.model_copy(update={"lanes_mm": (across_mm + aside_mm,)})
        _, top, _, bottom = lanes_box(lane, FRAME, optics, station)
        assert top < found.outline[:, 1].min() < found.outline[:, 1].max() < bottom < top + 800
    for travel, expected in (("right", (along_mm, across_mm)), ("up", (-across_mm, along_mm))):
        assert place_of(found, FRAME, optics, travel)[:3] == pytest.approx((*expected, 80), abs=0.5)


@pytest.mark.parametrize(
    ("mm_per_px", "travel", "region", "says"),
    [
        (0.4, "right", None, "shows 1037 mm of chain"),
        (0.5, "down", None, "shows 972 mm of chain"),
        (0.5, "right", (0, 900, 2592, 600), "has a lane at -55"),
    ],
)
def test_a_picture_that_lacks_part_of_the_view_is_refused(mm_per_px, travel, region, says):
    camera = {"driver": "simulated", "travel": travel}
    mounted = Station(offset_mm=790, camera=camera, roi_px=region)
    with pytest.raises(InputError, match=says):
        check_field(
            roller_config().rollers, FRAME, Optics(Calibration(mm_per_px=mm_per_px)), mounted
        )


def test_the_demo_runs_rollers_and_counts_each_lane():
    options = "--line", "rollers", "--lanes", "3", "--rate", "16", "--seconds", "1", "--no-console"
    command = [sys.executable, "-m", "station", "demo", *options, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (result["fed"], result["distinct_fruit"], result["misrouted"]) == (16, 16, 0)
    assert result["as_commanded"] > 0
    assert [each["lane"] for each in result["lanes"]] == [1, 2, 3]
    assert sum(each["fed"] for each in result["lanes"]) == 16


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (("--lanes", 2), "Add --line rollers"),
        (("--fault", "hop=0.1"), "no fault 'hop' on a belt"),
        (("--line", "rollers", "--rate", 500), "Lower --rate"),
    ],
)
def test_the_demo_refuses_what_its_line_cannot_do(options, says):
    ran = station("demo", *options)
    assert (ran.status, says in ran.err) == (2, True)


def test_a_roller_line_keeps_small_records_shows_the_skin_and_replays_its_recording(tmp_path):
    port = free_port()
    content = simulated_rollers() | {"records": {"raw_every": 2}, "console": {"port": port}}
    with lane(content) as line, contextlib.ExitStack() as stack:
        line.launch().ask("start")
        line.sorts(8)
        db = stack.enter_context(contextlib.closing(connect(line.state_dir)))
        query = """SELECT fruit.* FROM fruit JOIN pictures ON id = fruit_id
            WHERE station = ? AND views > 3"""
        fruit = eventually(lambda: db.execute(query, (UNROLLED,)).fetchone())
        with urllib.request.urlopen(f"{line.console(port)}/fruit/{fruit['id']}") as answer:
            page = answer.read().decode()
        assert (page.count("<image"), page.count('class="unrolled"')) == (3, 1)
        assert f"Lane {fruit['lane']}. {fruit['views']} views showed" in page
        assert line.end() == 0
        kept = "SELECT max(n) FROM (SELECT count(*) AS n FROM views GROUP BY fruit_id)"
        assert db.execute(kept).fetchone()[0] == 3
        lanes = "SELECT count(DISTINCT lane), total(outlet IS NULL) FROM fruit"
        assert tuple(db.execute(lanes).fetchone()) == (2, 0)

        (folder,) = (line.state_dir / "recordings").iterdir()
        recipe, out = line.state_dir / "recipes" / "1", tmp_path / "again.csv"
        with (folder / "live.csv").open(newline="") as stream:
            live = {row["file"]: row | {"fruit_id": ""} for row in csv.DictReader(stream)}
        again = replayed(folder, out, "--outlets", line.path, recipe=recipe)
        assert {row["file"]: row | {"fruit_id": ""} for row in again} == live

        (folder / again[0]["file"]).with_suffix(".json").write_text("{")
        assert replayed(folder, out, recipe=recipe)[0]["status"] == "unreadable"
        ran = station("replay", folder, "--recipe", recipe, "--out", out, "--masks", tmp_path / "m")
        assert "Leave out --masks" in ran.err


def test_a_video_can_be_a_simulated_lines_camera():
    with lane(example() | {"photo_eye": None, "simulation": {"count": 5}}) as line:
        video = cv2.VideoWriter(
            line.folder / "belt.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (480, 360)
        )
        for frame in range(150):
            video.write(photo((marked(0), frame % 15 * 20 - 150, 0)))
        video.release()
        scale = {"mm_per_px": 0.3, "mid_height": True, "frame_px": [480, 360]}
        (line.folder / "scale.yaml").write_text(yaml.safe_dump(scale))
        camera = {"driver": "uvc", "device": "belt.avi", "trigger": "free", "delay_ms": [0, 1]}
        line.content["stations"] = [
            {"offset_mm": 150, "calibration": "scale.yaml", "camera": camera}
        ]
        line.save()
        line.launch().ask("start")
        status = line.sorts(2)
        assert status["cameras"][0]["frame_px"] == [480, 360]
        assert eventually(lambda: line.status()["simulation"]["unscored"])
        assert line.status()["simulation"]["misrouted"] == 0
        line.process.kill()  # or it would wait for the video's fruit to stop coming
