"""The lot, the recipe, the latch and the counts, through kills, edits, damage and a full disk."""

import contextlib
import json
import random
import shutil
import signal
from pathlib import Path
from unittest import mock

import pytest

from station.config import shipped
from station.config.line import Console, load_line
from station.console.app import make_app
from station.errors import InputError, StationError
from station.records import recorder
from station.records.album import Snapshot
from station.records.versions import Versions
from tests.service.lane import example, lane
from tests.service.standstill import PAGE_BYTES, moments, small_disk, spoil_page, started
from tests.support import eventually, station


@pytest.fixture(autouse=True)
def _quick_commits(monkeypatch):
    monkeypatch.setattr(recorder, "COMMIT_S", 0.02)


@pytest.fixture
def oranges():
    """A stopped line, whose config says apple, with 40 fruit in lot 1 and 100 in lot 2."""
    with lane(example()) as made:
        with started(made) as line:
            line.start_lot()
            line.sort(40)
            line.start_lot("orange")
            line.recorder.picture(1, 0, 0, Snapshot(1, 1, "", "", b"picture"))
            line.sort(100)
        yield made


def finding(made, name):
    with mock.patch("station.commissioning.checks._Checks.timing", return_value=""):
        ran = station("check", "--config", made.path, "--no-devices", "--json")
    return next((f["passed"], f["text"]) for f in json.loads(ran.out) if f["name"] == name)


def story(line, seed):
    """Each kind of change in a seeded order, with fruit between them."""

    def edit():
        edited = line.program.judge.recipe.model_copy(update={"min_confidence": 0.55})
        line.ask("apply", version=line.program.number, edited=edited)

    changes = [
        lambda: line.start_lot("orange"),
        line.start_lot,
        lambda: line.ask("end_lot"),
        lambda: line.ask("recipe", recipe="pomegranate"),
        lambda: line.ask("restore", version=1),
        edit,
        lambda: line.latch("emergency_stop"),
        line.latch,
    ]
    random.Random(seed).shuffle(changes)
    return [step for change in changes for step in (change, lambda: line.sort(3))]


def truth(line):
    return line.stands(), line.program.number, line.program.judge.version


@pytest.mark.parametrize("full", [False, True])
def test_a_kill_at_any_step_leaves_a_change_whole_or_unmade_and_says_where_records_stop(full):
    truths, counts = [], []
    with lane(example()) as made, contextlib.ExitStack() as stack:
        fill = stack.enter_context(small_disk(made.state_dir)) if full else lambda: None
        with (
            mock.patch.object(recorder, "COMMIT_S", None),  # it writes only when it is woken
            moments(made.state_dir, lambda: len(truths)) as left,
            started(made) as line,
            mock.patch("tests.service.standstill.eventually", _after_waking(line)),
        ):
            for step in (lambda: None, *story(line, seed=full)):
                fill()
                step()
                truths.append(truth(line))
                counts.append([line.report(lot).count for lot in lots(line)])
            assert bool(line.recorder.trouble) == full
        assert sum(counts[-1]) == 8 * 3 + 2
        assert len(left) > len(truths)
        for folder, done in left.items():
            either = slice(max(done - 1, 0), done + 1)
            with started(made, state_dir=folder) as line:
                assert truth(line) in truths[either]
                found = [line.report(lot) for lot in lots(line)]
                assert [report.count for report in found] in counts[either]
                assert Versions(folder).numbers()[0] == line.program.number
                assert line.recorder.next_id > sum(report.count for report in found)
                if 0 < done < len(truths):
                    (gap,) = line.report(line.program.lot_id or 0).gaps
                    assert "ended without warning" in gap


def lots(line):
    ids = line.recorder.ledger.read(lambda db: db.execute("SELECT id FROM lots").fetchall())
    return [0, *(lot for (lot,) in ids)]


def _after_waking(line):
    return lambda condition: (line.recorder.remember(), eventually(condition))


def test_a_crash_tells_each_lot_how_many_of_its_own_were_on_the_belt(oranges):
    with started(oranges) as line:
        line.start_lot()
        line.recorder.belt({2: 4, 3: 1}, 150)
        line.sort(1)
        shutil.copytree(oranges.state_dir, oranges.folder / "crashed")
    with started(oranges, state_dir=oranges.folder / "crashed") as line:
        gaps = {lot: [gap.split("when ")[1] for gap in line.report(lot).gaps] for lot in (0, 2, 3)}
        assert line.recorder.next_id > 150
    assert gaps == {0: [], 2: ["4 fruit were on the belt."], 3: ["1 fruit were on the belt."]}


def test_a_change_that_cannot_be_stored_is_not_made_or_listed(oranges):
    with started(oranges) as line:
        with (
            mock.patch("station.service.programs.start_lot", side_effect=OSError("I/O error")),
            pytest.raises(StationError, match="so it was not made"),
        ):
            line.start_lot("loquat")
        with pytest.raises(InputError, match="needs a grower"):
            line.ask("start_lot", recipe="loquat")
        assert line.stands() == (2, "orange", set())
    assert Versions(oranges.state_dir).numbers() == [2, 1]


def test_editing_an_outlet_on_disk_changes_that_outlet_and_nothing_else(oranges):
    with started(oranges) as line:
        outlets = line.program.outlets | {"second": {"grades": ["second", "juice"]}}
        line.ask("apply", version=2, edited=line.program.judge.recipe, outlets=outlets)
    oranges.content["outlets"]["first"]["grades"] += ["class-1"]
    oranges.save()
    for told in (1, 0):
        with started(oranges) as line:
            assert (line.stands(), line.program.number) == ((2, "orange", set()), 4)
            assert line.program.outlets["first"].grades == ("first", "class-1")
            assert line.program.outlets["second"].grades == ("second", "juice")
            assert len(line.news) == told


def test_the_configs_recipe_is_taken_up_only_between_lots_and_never_in_silence(oranges):
    oranges.content["recipe"] = "loquat"
    oranges.save()
    with started(oranges) as line:
        assert line.stands()[:2] == (2, "orange")
        assert "keeps version 2 of orange" in line.news[0]
        assert "run `station ctl recipe loquat`" in line.news[0]
        line.ask("end_lot")
    with started(oranges) as line:
        assert (line.stands()[:2], line.news) == ((None, "orange"), ())
    own = oranges.folder / "own.yaml"
    own.write_text((shipped.RECIPES / "apple.yaml").read_text())
    oranges.content["recipe"] = own.name
    oranges.save()
    with started(oranges) as line:
        assert line.stands()[1] == "apple" and "apple replaces orange" in line.news[0]
        line.ask("recipe", recipe="orange")
    own.write_text(f"# A comment is no edit.\n{own.read_text()}")
    with started(oranges) as line:
        assert (line.stands()[1], line.news) == ("orange", ())


def test_a_release_that_changes_the_shipped_recipe_changes_no_line(oranges, tmp_path):
    with started(oranges) as line:
        line.ask("end_lot")
    text = (shipped.RECIPES / "apple.yaml").read_text().replace("model: apple", "model: any")
    (tmp_path / "apple.yaml").write_text(f"{text}diameter: narrowest\n")
    with mock.patch.object(shipped, "RECIPES", tmp_path), started(oranges) as line:
        assert (line.stands()[1], line.program.number) == ("orange", 2)
        assert "has changed, but the line keeps" in line.news[0]


@pytest.mark.parametrize("content", [b"", b"rubbish" * 999, None])
def test_lost_records_are_not_taken_for_a_fresh_install(oranges, content):
    path = oranges.state_dir / "records.sqlite"
    path.unlink() if content is None else path.write_bytes(content)
    passed, text = finding(oranges, "records")
    assert passed is False and "station restore" in text
    assert "station check" in station("report", "--config", oranges.path).err
    with started(oranges) as line:
        assert line.stands() == (None, "orange", {"state_damaged"})
        assert line.recorder.next_id > 140
        line.start_lot()
        assert line.report(line.program.lot_id).count == 0
    kept = [p.read_bytes() for p in oranges.state_dir.glob("aside/*-damaged-*/records.sqlite")]
    assert kept == [content] * (content is not None)


def console(made, version):
    status = {"version": version, "lot_id": 2, "alarms": [], "drops": [], "state": "stopped"}
    client = make_app(load_line(made.path), Console()).test_client()
    with mock.patch("station.console.context.ask", return_value=status):
        pages = "/", "/lots", "/fruit", "/fruit/1", "/recipe", "/teach", "/reports/2"
        return {page: code for page in pages if (code := client.get(page).status_code) != 200}


@pytest.mark.parametrize("table", ["pictures", "views", "events"])
def test_a_bad_page_in_one_table_stops_no_other_and_repair_keeps_the_rest(oranges, table):
    spoil_page(oranges.state_dir, table)
    with started(oranges) as line:
        line.recorder.picture(2, 0, 0, Snapshot(1, 1, "", "", b"picture"))
        line.recorder.event("action", "stop", "Stopped the feeder.")
        line.sort(5)
        assert "malformed" in eventually(lambda: line.recorder.damage)
    assert table != "pictures" or console(oranges, 2) == {}
    assert "station repair" in finding(oranges, "records")[1]
    assert f"some of its {table} are lost" in station("repair", "--config", oranges.path).out
    assert finding(oranges, "records") == (True, "sound")
    with started(oranges) as line:
        report = line.report(2)
        assert line.stands() == (2, "orange", {"state_damaged"})
    assert (report.count, report.gaps, report.thinned) == (105, [], [])


def test_a_bad_page_of_fruit_costs_only_those_fruit_and_their_lot_is_told(oranges):
    spoil_page(oranges.state_dir, "fruit", leaf=4)
    assert station("repair", "--config", oranges.path).status == 0
    with started(oranges) as line:
        first, second = line.report(1), line.report(2)
    assert (first.count, first.gaps) == (40, []) and 70 < second.count < 100
    assert second.gaps == [f"Up to {100 - second.count} fruit were lost to a damaged file."]


def test_lots_that_are_lost_keep_their_fruit_from_the_next_grower(oranges):
    spoil_page(oranges.state_dir, "lots")
    with started(oranges) as line:
        assert line.stands() == (None, "orange", {"state_damaged"})
        line.start_lot()
        assert [line.report(lot).count for lot in lots(line)] == [0, 40, 100, 0]


def test_a_database_that_is_cut_short_keeps_what_is_left_and_says_so(oranges):
    path = oranges.state_dir / "records.sqlite"
    path.write_bytes(path.read_bytes()[: -8 * PAGE_BYTES])
    with started(oranges) as line:
        assert line.stands() == (2, "orange", {"state_damaged"})
        assert line.report(1).count == 40
        assert "are lost" in line.recorder.standing().latched["state_damaged"]


@pytest.mark.parametrize("file", ["recipe.yaml", "version.yaml", "model"])
@pytest.mark.parametrize("version", [1, 2])
def test_an_empty_file_in_a_version_breaks_neither_the_start_nor_a_page(oranges, version, file):
    versions = Versions(oranges.state_dir)
    path = (
        versions.recipe(version).model_path if file == "model" else versions.folder(version) / file
    )
    path.write_bytes(b"")
    passed, text = finding(oranges, "versions")
    assert passed is False and str(versions.folder(version)) in text
    with started(oranges) as line:
        assert line.stands() == (2, "orange", {"state_damaged"} if version == 2 else set())
    assert console(oranges, line.program.number) == {}
    assert versions.is_whole(line.program.number)


def test_an_empty_list_of_users_is_called_damage(oranges):
    (oranges.state_dir / "users.yaml").write_text("")
    passed, text = finding(oranges, "users")
    assert passed is False and "station user add" in text


@contextlib.contextmanager
def polled():
    """A real service whose devices keep nothing on the disk."""
    content = example()
    content["board"]["port"] = "not a port"
    for entry in content["stations"]:
        entry["camera"] = {"driver": "genicam", "serial": "none", "trigger": "software"}
    with lane(content) as made:
        made.command = ["-m", "tests.service.polled"]
        yield made


def launch(made):
    return made.launch(cwd=Path(__file__).parents[2])


def reload(made):
    """Return the status once the config has been taken up, or the problem if it was refused."""
    made.save()
    seen = len(made.log())
    made.process.send_signal(signal.SIGHUP)

    def outcome():
        events = made.log()[seen:]
        if any(e["event"] == "stopped" for e in events) and events[-1].get("state") not in (
            None,
            "starting",
        ):
            with contextlib.suppress(StationError):
                return made.status()
        return next((e["problem"] for e in events if "refused" in e["event"]), None)

    return eventually(outcome)


def test_a_reload_keeps_the_lots_recipe_and_feeds_under_no_other():
    with polled() as made:
        launch(made).ask("start_lot", grower="South", variety="Navel", recipe="orange")
        made.process.kill()
        made.process.wait()
        launch(made).ask("start")
        for unusable in ("line.yaml/state", "long" * 30):
            made.content["state_dir"] = unusable
            assert "state_dir" in reload(made)
        made.content["state_dir"] = "state"
        made.content["outlets"]["first"]["grades"] += ["class-1"]
        status = reload(made)
        assert (status["lot_id"], status["recipe"], status["state"]) == (1, "orange", "running")
        made.ask("end_lot")
        made.content["recipe"] = "loquat"
        status = reload(made)
        assert (status["recipe"], status["state"]) == ("loquat", "stopped")
        assert "config_changed" in made.alarms()


def test_on_a_full_disk_lots_change_and_a_reload_or_a_restart_loses_no_count_id_or_latch():
    with polled() as made, small_disk(made.state_dir) as fill:
        made.content["max_rechecks_in_a_row"] = 0
        made.save()
        launch(made).ask("start")
        filler = fill()
        eventually(lambda: "disk" in made.alarms())
        made.ask("start_lot", grower="South", variety="Navel", recipe="orange")
        eventually(lambda: made.status()["fed"] >= 3)
        page = make_app(load_line(made.path), Console()).test_client().get("/")
        assert b"Lot 1: South" in page.data
        # Every fruit now goes to recheck, which latches.
        for entry in made.content["stations"]:
            entry["roi_px"] = [0, 0, 32, 32]
        made.content["max_rechecks_in_a_row"] = 1
        fill()
        assert reload(made)["next_fruit_id"] > 3
        eventually(lambda: "recheck_run" in made.alarms())
        assert made.ask("stop")["lot_id"] == 1
        made.end()
        fed = sum(entry["fed"] for entry in made.log() if entry["event"] == "stopped")
        fill()
        status = launch(made).status()
        assert (status["lot_id"], status["recipe"], status["next_fruit_id"]) == (
            1,
            "orange",
            fed + 1,
        )
        assert "recheck_run" in made.alarms()
        filler.unlink()
        eventually(lambda: "disk" not in made.alarms())
        made.end()
        ran = (station("report", "--config", made.path, "--lot", n, "--json") for n in (0, 1))
        outside, lot = (json.loads(each.out) for each in ran)
        assert (outside["count"] + lot["count"], lot["gaps"]) == (fed, [])
        assert "the disk would not take their own records" in lot["thinned"][0]


def test_rows_that_waited_for_room_are_stored_and_not_counted_twice():
    with lane(example()) as made, small_disk(made.state_dir) as fill, started(made) as line:
        filler = fill()
        with mock.patch.object(recorder, "BACKLOG", 50):
            line.sort(40)
            line.sort(40)
        waiting = line.report(0)
        filler.unlink()
        eventually(lambda: not line.recorder.trouble)
        report = line.report(0)
    assert (report.count, report.lines, report.histograms) == (
        80,
        waiting.lines,
        waiting.histograms,
    )
    assert [each.thinned[0].split()[0] for each in (waiting, report)] == ["80", "30"]
