import contextlib

import cv2
import numpy as np
import pytest

from station.config.line import Records
from station.config.recipe import load_recipe
from station.errors import InputError
from station.grading.grader import Grader
from station.learn.teach import retrain
from station.line.fruit import Record, Sighting
from station.records import browse, lessons
from station.records.album import Album
from station.records.candidate import Comparison, Score
from station.records.database import connect
from station.records.outlines import patch_at
from station.records.recorder import Recorder
from station.records.versions import Versions
from station.sim.fruit import Fruit
from station.vision.pixels.frame import Frame
from tests.line.bench import apple_grader, virtual_line
from tests.records.storing import stored
from tests.support import SMALL, marked, photo

AS_IT_IS = {grade: grade for grade in ("premium", "first", "second", "reject")}


def retrained(folder, answers):
    """Sort 80 fruit, and grade those of the first 50 whose grade has an answer."""
    line = virtual_line()
    records = list(line.sort(80))
    version = Versions(folder).keep(line.controller.program, "", "").number
    with stored(folder, records) as db:
        with db:
            db.execute("UPDATE fruit SET version = ?", (version,))
        for record in records[:50]:
            if answer := answers.get(record.verdict.grade):
                lessons.correct(db, record.fruit_id, answer, "engineer")
    return retrain(folder, version, folder / "candidate")


def test_fruit_that_people_put_lower_change_outlet(tmp_path):
    result = retrained(tmp_path, AS_IT_IS | {"first": "second"})
    assert result.running.too_good > 0
    assert (result.candidate, result.objection) == (
        Score(right=sum(result.held_out.values())),
        None,
    )


def test_fruit_that_a_limit_holds_are_said_to_be_so_and_nothing_is_offered(tmp_path):
    result = retrained(tmp_path, AS_IT_IS | {"second": "first"})
    assert result.held_by_limits > 0 and result.candidate.too_poor > 0
    assert "No fruit would change outlet" in result.objection


def test_one_sided_grades_teach_nothing(tmp_path):
    with pytest.raises(InputError, match="Every fruit was graded first"):
        retrained(tmp_path, {"premium": "first"})
    assert not (tmp_path / "candidate").exists()


@pytest.mark.parametrize(
    ("held_out", "running", "candidate", "says"),
    [
        ({"first": 9}, Score(too_good=9), Score(right=9), "not of two grades"),
        ({"first": 5, "reject": 4}, Score(too_good=9), Score(rechecked=9), "no fruit to the right"),
        ({"first": 5, "reject": 4}, Score(too_poor=9), Score(right=8, too_good=1), "too good"),
        ({"first": 5, "reject": 4}, Score(right=9), Score(right=4, rechecked=5), "no better"),
        ({"first": 5, "reject": 4}, Score(right=9), Score(right=9), "no better"),
    ],
)
def test_a_model_that_proves_nothing_or_does_harm_is_not_offered(
    held_out, running, candidate, says
):
    same = {"running_model": "", "grades": (), "taught": 9, "marks": 0, "moved": 9}
    scores = {"held_out": held_out, "running": running, "candidate": candidate}
    assert says in Comparison(**same, **scores, outlets={}, held_by_limits=0).objection


def test_a_model_that_would_pack_undisputed_rejects_is_not_offered(tmp_path):
    result = retrained(tmp_path, AS_IT_IS | {"first": "second"})
    assert result.reprieved == 0
    assert "would pack 2" in result.model_copy(update={"reprieved": 2}).objection


def patched(seed, gains):
    """An apple with a round patch of another colour, and where that is in the frame."""
    picture, at = photo(Fruit(seed=seed)), (205 + 15 * (seed % 5), 155 + 20 * (seed % 3))
    patch = cv2.circle(np.zeros(picture.shape[:2], np.uint8), at, 32, 1, cv2.FILLED) > 0
    picture[patch] = np.minimum(picture[patch] * gains, 255)
    return picture, at


@pytest.mark.parametrize(
    ("gains", "kind", "true_grade"),
    [((0.8, 0.8, 1.15), "decay", "reject"), ((0.4, 0.45, 0.35), "end", "premium")],
    ids=["this mark is rot", "this is only the stem"],
)
def test_pointing_at_marks_changes_the_grade_of_later_fruit(tmp_path, gains, kind, true_grade):
    grader, recorder = apple_grader(), Recorder(tmp_path, Records())
    program = Versions(tmp_path).keep(virtual_line().controller.program, "", "")
    taps, grades, album = {}, {}, Album(keeps_raw=False, free=False)
    for n in range(1, 31):
        picture, at = (
            patched(n, gains) if n % 2 else (photo(marked(5 * (n % 4), "rot", seed=n)), None)
        )
        seen = grader.measurer.inspect(Frame.of(picture, "BGR8"))
        verdict = grader.judge.judge([seen.view])
        sightings = (Sighting(0, (0, 0), 0, (seen.view,)),)
        recorder.fruit(Record(n, program, sightings, verdict, verdict.grade, verdict.grade, None))
        album.add(n, seen, None)
        recorder.picture(n, 0, 0, album.kept(n, raw=False).snapshots[0])
        grades[n] = true_grade if at else "reject" if n % 4 else "premium"
        taps[n] = at and seen.crop.grid.from_frame(np.array([at], np.float32))[0].tolist()
    recorder.close()
    with contextlib.closing(connect(tmp_path)) as db:
        for n, tap in taps.items():
            lessons.correct(db, n, grades[n], "anna")
            (shot,) = browse.one_fruit(db, n)["pictures"]
            if tap:
                path = patch_at(shot["jpeg"], shot["outline"], shot["defects"], *tap)
                lessons.mark(db, n, 0, path, kind, "anna")
    result = retrain(tmp_path, program.number, tmp_path / "new")
    assert (result.marks, result.objection) == (10, None)

    taught = Grader(load_recipe(tmp_path / "new"), grader.measurer.optics.calibration)
    for picture, _ in (patched(seed, gains) for seed in (41, 42, 43)):
        was, now = grader.grade(picture, "BGR8"), taught.grade(picture, "BGR8")
        assert was.grade != now.grade == true_grade
        assert (now.decay_pct > 1) == (kind == "decay")
    assert taught.grade(photo(marked(10, "rot", seed=44)), "BGR8").grade == "reject"
    assert taught.grade(photo(Fruit(seed=45), scene=SMALL), "BGR8").grade == "premium"
