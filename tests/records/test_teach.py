import pytest

from station.errors import InputError
from station.learn.teach import retrain
from station.records import browse
from station.records.versions import Versions
from tests.line.bench import virtual_line
from tests.records.storing import stored


def retrained(folder, answers):
    """Sort 80 fruit, and grade those of the first 50 whose grade has an answer."""
    line = virtual_line()
    records = list(line.sort(80))
    with stored(folder, records) as db:
        for record in records[:50]:
            if answer := answers.get(record.verdict.grade):
                browse.correct(db, record.fruit_id, answer, "engineer")
    version = Versions(folder).keep(line.controller.program, "", "").number
    return retrain(folder, version, folder / "candidate")


def test_corrections_outweigh_the_old_models_answers_on_like_fruit(tmp_path):
    swapped = {"premium": "premium", "first": "second", "second": "first", "reject": "reject"}
    result = retrained(tmp_path, swapped)
    assert result["running_right"] < result["candidate_right"] == result["held_out"]


def test_corrections_that_leave_a_grade_no_fruit_say_what_to_do(tmp_path):
    with pytest.raises(InputError, match="grade some premium fruit that the station got right"):
        retrained(tmp_path, {"premium": "first"})
    assert not (tmp_path / "candidate").exists()
