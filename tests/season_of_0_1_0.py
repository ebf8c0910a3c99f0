"""Run with 0.1.0 on the path, this uses a line as that release did: `python THIS CONFIG`.

All that is stored goes through the release's own code. Only the views are made up, and the
control loop is absent.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from station.config.line import load_line
from station.config.recipe import load_recipe
from station.console.users import new_user, write_users
from station.learn.teach import retrain
from station.line.fruit import Record, Sighting
from station.records import browse
from station.records.album import Snapshot
from station.records.database import FORMAT, connect
from station.records.recorder import Recorder
from station.records.report import lot_report
from station.records.versions import Versions
from station.service.commands import Commands, Request
from station.service.programs import Programs
from station.service.setup import load_setup
from station.vision import features
from station.vision.view import Seen, View

assert FORMAT == 1, "this is not the released code"
path = Path(sys.argv[1])
setup, chance = load_setup(load_line(path)), np.random.default_rng(0)
state_dir, resume = setup.config.state_dir, setup.resume
first = Versions(state_dir).keep(setup.program, "", "From the config.")
tracker = SimpleNamespace(program=first, next_id=1)
connect(state_dir, create=True).close()


def remember(**changes):
    global resume
    resume = resume.model_copy(update=changes)
    resume.save(state_dir)


def sort(count):
    recorder, judge = Recorder(state_dir, 10), tracker.program.judge
    for fruit_id in range(tracker.next_id, tracker.next_id + count):
        vector = chance.uniform(0.5, 1, len(features.FEATURES)).astype(np.float32)
        figures = {"defect_pct": (0, 2.5, 7.5, 20)[fruit_id % 4], "shape_score": 0.99}
        figures["defect_largest_pct"] = figures["defect_pct"]
        figures |= {name: 60 + fruit_id % 25 for name in features.INDEX if name.endswith("_mm")}
        for name, value in figures.items():
            vector[features.INDEX[name]] = value
        view = View(Seen.FRUIT, judge.measured_as, vector, volume_cm3=150.0 + fruit_id)
        verdict = judge.judge([view, view])
        seen = tuple(Sighting(station, (0, 0), 0, (view,)) for station in (0, 1))
        outlet = "recheck" if verdict.doubt else verdict.grade
        recorder.fruit(
            Record(fruit_id, tracker.program, seen, verdict, None, outlet, verdict.doubt)
        )
        recorder.picture(fruit_id, 0, 0, Snapshot(1, 1, "", "", b"picture"))
    tracker.next_id += count
    recorder.close()


controller = SimpleNamespace(tracker=tracker, config=setup.config)
loop = SimpleNamespace(controller=controller, call=lambda action: action())
commands = Commands(state_dir, loop, Programs(setup, loop, None, remember), None, None)
write_users(state_dir, {"anna": new_user("engineer", "a long phrase")})
commands._change(Request(command="start_lot", grower="North", variety="Gala"))
sort(80)
db = connect(state_dir)
for fruit_id in range(1, 41):
    browse.correct(db, fruit_id, list(first.judge.recipe.grades)[fruit_id % 4], "anna")
retrain(state_dir, 1, path.with_name("taught"))
commands._change(Request(command="apply", version=1, edited=load_recipe(path.with_name("taught"))))
commands._change(Request(command="start_lot", grower="South", variety="Navel", recipe="orange"))
sort(30)
recorder = Recorder(state_dir, 10)
recorder.event("alarm", "overspeed", "The belt is too fast for the paddles.")
recorder.close()
remember(latched=("overspeed",))
made = [lot_report(db, lot) for lot in (1, 2)]
path.with_name("reports.json").write_text(
    json.dumps([asdict(r) | {"count": r.count} for r in made])
)
db.close()
