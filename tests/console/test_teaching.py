"""Teaching twice on photographs, through the console, and where later fruit then land."""

import csv
import shutil
from collections import Counter

import pytest

from station.config.line import load_line
from station.console.app import make_app
from station.images.folder import Folder
from station.sim.stock import Stock
from tests.console.screens import PASSWORD, packhouse, rows, sort
from tests.support import eventually

PHOTOGRAPHS, ROUND = 132, 45
RED_PCT = 50


@pytest.fixture
def apples(data, tmp_path):
    """Fresh and rotten ones of every colour, no two of them copies of one photograph."""
    source = data / "fresh-rotten" / "apple"
    with (source / "groups.csv").open(newline="") as stream:
        files = sorted({row["group"]: row["file"] for row in csv.DictReader(stream)}.values())
    for label, count in (("fresh", 2 * PHOTOGRAPHS // 3), ("rotten", PHOTOGRAPHS // 3)):
        (tmp_path / label).mkdir()
        for file in [each for each in files if each.startswith(label)][:count]:
            shutil.copy(source / file, tmp_path / file)
    return tmp_path


def test_a_second_round_of_teaching_is_no_worse_than_the_first(apples):
    """This packhouse sells only red apples above second, which no limit of the recipe says."""
    shots = [each[0] for each in Folder(apples).fruit()]
    photograph = Stock([0] * len(shots), (), seed=0).which
    with packhouse(apples, rate=20, calibrated=False, max_rechecks_in_a_row=0) as line:
        app = make_app(config := load_line(line.path), config.console)
        client, job = app.test_client(), app.extensions["station"].retraining
        login = {"name": "engineer", "password": PASSWORD}
        scripted = {"X-Requested-With": "console"}
        csrf = client.post("/login", data=login, headers=scripted).json["csrf"]

        def post(path, **form):
            return client.post(path, data={"csrf": csrf, **form}, headers=scripted).json

        def lap():
            """Each photograph's outlet, from a run that ends with a whole lap of them."""
            first = line.status()["next_fruit_id"]
            sort(line, -(first - 1) % len(shots) + len(shots))
            query = "SELECT id, outlet, grade, blush_pct FROM fruit WHERE id >= ? ORDER BY id DESC"
            return {photograph(n - 1): (n, *rest) for n, *rest in rows(line, query, first)}

        before = {key: fruit for key, fruit in lap().items() if fruit[2]}
        truth = {
            key: "reject" if shots[key].label == "rotten" else "second" if red < RED_PCT else grade
            for key, (_, _, grade, red) in before.items()
        }
        order = sorted(before, key=lambda key: before[key][0])
        later = order[2 * ROUND :]

        def scored(fruit):
            outlets = [(truth[key], fruit[key][1]) for key in later]
            return Counter(
                right=sum(true == outlet for true, outlet in outlets),
                rechecked=sum(outlet == "recheck" for _, outlet in outlets),
                rot_packed=sum(t == "reject" and o not in (t, "recheck") for t, o in outlets),
            )

        scores, promoted = [scored(before)], []
        for taught in (order[:ROUND], order[ROUND : 2 * ROUND]):
            for key in taught:
                assert "done" in post(f"/fruit/{before[key][0]}", grade=truth[key])
            post("/teach/retrain")
            outcome = eventually(lambda: job.outcome, 240)
            assert outcome.result, outcome.problem
            promoted.append("done" in post("/teach/promote"))
            scores.append(scored(lap()) if promoted[-1] else scores[-1])
    shipped, first, second = scores
    assert promoted[0] and first["right"] > shipped["right"]
    assert second["right"] >= first["right"]
    assert second["rechecked"] <= first["rechecked"]
    assert max(first["rot_packed"], second["rot_packed"]) <= shipped["rot_packed"]
