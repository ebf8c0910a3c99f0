"""Cartons and tares through the running service, its records and a restart."""

import csv
import json

from station.sim.layout import simulated_packhouse
from tests.service.lane import lane
from tests.support import eventually, station


def test_fills_and_tares_survive_a_restart_and_the_report_lists_the_cartons():
    content = simulated_packhouse(3, lanes=1, simulation={"count": 7}).model_dump(mode="json")
    content["weigher"]["cups"] = 4
    a, b = (content["outlets"][name] for name in ("first-a", "first-b"))
    takes = {"grades": ["premium", "first", "second", "reject"], "fill_kg": None, "fill_count": 5}
    content["outlets"] = {"a": a | takes, "b": b | takes}
    with lane(content) as line:
        line.launch().ask("start_lot", grower="Hill", variety="Gala")
        eventually(lambda: line.status()["weigher"]["tared_pct"] == 100, 120)
        line.ask("start")
        eventually(lambda: (s := line.status())["fed"] == 7 and not s["on_belt"], 120)
        eventually(lambda: line.status()["simulation"]["cartons"]["right"])
        eventually(lambda: not any(drop["full"] for drop in line.status()["drops"]))
        before = line.status()
        assert line.end() == 0
        after = line.launch().status()
        assert after["drops"] == before["drops"] and after["weigher"]["tared_pct"] == 100
        assert station("ctl", "close", "b", "--config", line.path).status == 0
        assert line.end() == 0
        listed = line.folder / "cartons.csv"
        ran = station("report", "--config", line.path, "--json", "--cartons", listed)
        rows = list(csv.DictReader(listed.read_text("utf-8-sig").splitlines()))
    assert [(r["grower"], r["outlet"], int(r["count"]), r["ending"]) for r in rows] == [
        ("Hill", "a", 5, "full"),
        ("Hill", "b", before["delivered"] - 5, "by_hand"),
    ]
    assert sum(each["weighed"] for each in json.loads(ran.out)["lines"]) >= before["delivered"]
