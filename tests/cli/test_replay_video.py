"""`station replay` of videos: rendered balls, and the real fruit of `turning`."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from station import Grader
from station.images.video import Video, write_video
from tests.support import photo, save, station
from tools.accuracy import films
from tools.accuracy.balls import MM_PER_PX, Scene

SHORT = Scene(cups=4, views=12, width_px=960, seed=21)


def replayed(folder, frames, *options, name="belt.mp4"):
    write_video(folder / name, frames, 25)
    return rows_of(folder / name, *options)


def rows_of(path, *options):
    out = path.with_name("out.csv")
    ran = station(
        "replay", path, "--recipe", "apple", "--mm-per-px", MM_PER_PX, "--out", out, *options
    )
    assert ran.status == 0, ran.err
    return list(csv.DictReader(out.read_text("utf-8").splitlines())), ran.err


def lanes_and_sizes(rows):
    in_lanes = sorted(rows, key=lambda row: row["lane"])
    return [
        (int(row["lane"]), pytest.approx(float(row["diameter_mm"]), abs=0.6)) for row in in_lanes
    ]


@pytest.fixture(scope="module")
def short():
    balls = SHORT.balls()
    return sorted(balls, key=lambda ball: ball.lane), list(SHORT.frames(balls))


def test_spots_are_counted_and_sized_on_two_lanes_with_gaps_and_a_pause():
    grader, pairs = Grader.load("apple", MM_PER_PX), []
    for scene in (replace(scene, cups=7) for scene in films.SCENES[::2]):
        balls = scene.balls()
        pairs += films.by_lane(balls, films.filmed(scene.frames(balls), grader))
    figures = films.ball_figures(pairs)
    assert figures["defect_count exact, %"] >= 90
    assert figures["defect_mm2 within 20%, %"] >= 90
    assert figures["diameter, mm RMS"] <= 0.3


@pytest.mark.parametrize(
    "turn",
    [lambda f: f[:, ::-1], lambda f: f.swapaxes(0, 1), lambda f: f.swapaxes(0, 1)[::-1]],
    ids=["left", "down", "up"],
)
def test_lanes_count_from_the_top_or_left_whichever_way_the_fruit_go(tmp_path, short, turn):
    balls, frames = short
    rows, _ = replayed(tmp_path, (np.ascontiguousarray(turn(frame)) for frame in frames))
    assert lanes_and_sizes(rows) == [(ball.lane, ball.diameter_mm) for ball in balls]


def test_a_fruit_that_does_not_turn_among_those_that_do_reaches_no_good_box(tmp_path, short):
    stuck, *others = short[0]
    rows, _ = replayed(tmp_path, SHORT.frames([replace(stuck, roll=0), *others]))
    first, *rest = sorted(rows, key=lambda row: row["lane"])
    assert (first["outlet"] in ("recheck", "reject"), float(first["seen_pct"]) < 35) == (True, True)
    assert min(float(row["seen_pct"]) for row in rest) > 75


def test_on_a_belt_each_fruit_is_graded_on_the_side_that_it_shows(tmp_path):
    scene = replace(SHORT, lanes=1, views=70, cups=3)
    balls = [replace(ball, roll=0) for ball in scene.balls()]
    rows, said = replayed(tmp_path, scene.frames(balls))
    assert lanes_and_sizes(rows) == [(1, ball.diameter_mm) for ball in balls]
    assert "do not turn" in said
    assert not any("turned so little" in row["reason"] for row in rows)


def test_what_never_moves_gets_no_row(tmp_path, short):
    balls, frames = short
    ornament = frames[len(frames) // 2][:290]
    rows, _ = replayed(tmp_path, (np.vstack([frame, ornament]) for frame in frames))
    assert lanes_and_sizes(rows) == [(ball.lane, ball.diameter_mm) for ball in balls]


def test_pictures_and_an_annotated_video_are_written_on_request(tmp_path, short):
    balls, frames = short
    options = "--pictures", tmp_path / "p", "--video", tmp_path / "drawn.mp4"
    replayed(tmp_path, frames, *options, name="Ü 1.AVI")
    assert len(list((tmp_path / "p").glob("Ü 1-*.png"))) == len(balls)
    drawn = [picture.pixels for picture in Video(tmp_path / "drawn.mp4")]
    changed = [(cv2.absdiff(a, b) > 60).sum() for a, b in zip(drawn, frames, strict=True)]
    assert (changed[0], changed[len(frames) // 2] > 3000) == (0, True)


def test_a_video_that_is_cut_short_says_so_and_keeps_its_rows(tmp_path, short):
    write_video(path := tmp_path / "belt.avi", short[1], 25)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    rows, said = rows_of(path)
    assert (len(rows) > 0, "is cut short" in said) == (True, True)


def test_an_empty_belt_gives_no_rows_and_says_why(tmp_path):
    rows, said = replayed(tmp_path, SHORT.frames([]))
    assert (rows, "No fruit passes whole" in said) == ([], True)


def test_one_image_is_one_fruit(tmp_path):
    save(tmp_path / "a.png", photo())
    save(tmp_path / "b.png", photo())
    assert [row["file"] for row in rows_of(tmp_path / "a.png")[0]] == ["a.png"]


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("broken.mp4", [], "neither an image nor a video"),
        ("absent.mp4", [], "does not exist"),
        ("broken.mp4", ["--masks", "m"], "are for images"),
        ("broken.mp4", ["--video", "broken.mp4"], "would overwrite"),
        ("broken.mp4", ["--video", "a.gif"], "End its name in .mp4"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, monkeypatch, name, options, says):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.mp4").write_bytes(b"\0" * 100)
    ran = station("replay", name, "--recipe", "apple", "--out", "o.csv", *options)
    assert (ran.status, says in ran.err, (tmp_path / "o.csv").exists()) == (2, True, False)


def test_real_fruit_are_counted_once_and_more_views_downgrade_no_more_of_them(data):
    figures = films.turning(data)
    by_16, by_two = (
        round(
            figures[f"sound, downgraded with {n} views, %"] * figures["turns of sound fruit"] / 100
        )
        for n in (16, "two opposite")
    )
    assert by_16 <= by_two  # in whole fruit, since each is 7% of them
    assert figures["marks in 1.4 turns"] == pytest.approx(figures["marks in one turn"], rel=0.15)
