"""The service's handling of its state, with no devices and no loop, and ways to ill-treat it."""

import contextlib
import functools
import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from unittest import mock

from station.config import document
from station.config.line import LineConfig, load_line
from station.line.controller import Controller
from station.records.report import lot_report
from station.service.changes import take_up
from station.service.programs import Programs
from station.service.request import Request
from station.service.setup import load_setup
from station.service.state import StateFolder
from tests.line.bench import virtual_line
from tests.support import eventually, needs

PAGE_BYTES = 4096


@functools.cache
def some_records():
    return list(virtual_line(faults={"lost_frame": 0.1}).sort(40))


class Standstill:
    def __init__(self, config, folder):
        self.recorder = folder.recorder
        setup, self.news = take_up(load_setup(config), folder)
        self.controller = Controller(config, setup.program, self.recorder.next_id)
        loop = mock.Mock(controller=self.controller, call=lambda action, timeout_s: action())
        self._programs = Programs(setup, loop, mock.Mock(), folder)

    @property
    def program(self):
        return self.controller.program

    def ask(self, command, **arguments):
        self._programs.change(Request(command=command, **arguments))

    def start_lot(self, recipe=None):
        self.ask("start_lot", grower="North", variety="Any", recipe=recipe)

    def sort(self, count):
        for i in range(count):
            record = some_records()[i % len(some_records())]
            self.recorder.fruit(
                replace(record, fruit_id=self.recorder.next_id, program=self.program)
            )
        eventually(lambda: not self.recorder.backlog)

    def latch(self, *codes):
        self.recorder.remember(latched=dict.fromkeys(codes, ""))
        self.sort(1)  # which is stored no sooner than the latch is

    def stands(self):
        latched = set(self.recorder.standing().latched)
        return self.program.lot_id, self.program.judge.recipe.name, latched

    def report(self, lot_id):
        return self.recorder.ledger._transact(lambda db: lot_report(db, lot_id), "SELECT 1")


@contextlib.contextmanager
def started(lane, **settings):
    config = load_line(lane.path)
    if settings:
        config = document.checked(config.model_dump() | settings, LineConfig)
    with contextlib.closing(StateFolder(config)) as folder:
        yield Standstill(config, folder)
    if "state_dir" in settings:  # one of many copies
        (config.state_dir / "reserve").unlink(missing_ok=True)


@contextlib.contextmanager
def moments(state_dir, label=lambda: None):
    """Each different thing that `kill -9` could leave, mapped to `label()` at that moment.

    A kill leaves the files as they are, so they are copied before every SQL statement, and before
    a file is flushed or moved.
    """
    found, seen, copying = {}, set(), threading.Lock()
    root, connect = Path(tempfile.mkdtemp(dir=state_dir.parent)), sqlite3.connect

    def copy(*_):
        with copying:
            files = [p for p in state_dir.rglob("*") if p.is_file()]
            files = [p for p in files if p.name != "reserve" and not p.name.endswith("-shm")]
            with contextlib.suppress(FileNotFoundError):
                stamp = frozenset((p, p.stat().st_size, p.stat().st_mtime_ns) for p in files)
                if stamp not in seen:
                    seen.add(stamp)
                    folder, now = root / str(len(seen)), label()
                    folder.mkdir()
                    for path in files:
                        (to := folder / path.relative_to(state_dir)).parent.mkdir(
                            parents=True, exist_ok=True
                        )
                        shutil.copyfile(path, to)
                    found[folder] = now

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(copy)
        return db

    def after_a_copy(function):
        return lambda *arguments: (copy(), function(*arguments))[1]

    with (
        mock.patch("sqlite3.connect", traced),
        mock.patch("os.fsync", after_a_copy(os.fsync)),
        mock.patch("os.rename", after_a_copy(os.rename)),
        mock.patch("os.replace", after_a_copy(os.replace)),
    ):
        yield found
        copy()


@contextlib.contextmanager
def small_disk(folder, mb=40):
    """Yield what fills it to the last byte, as another program would, and returns the filler."""
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={mb}m", "tmpfs", folder]
    needs(subprocess.run(mount, capture_output=True).returncode == 0, "it needs to mount a tmpfs")

    def fill():
        with contextlib.suppress(OSError), (folder / "filler").open("ab", buffering=0) as stream:
            while True:
                stream.write(bytes(65536))
        return folder / "filler"

    try:
        yield fill
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def spoil_page(state_dir, table, leaf=None):
    """Overwrite a table's root page, or one of its leaves."""
    path = state_dir / "records.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)
        ).fetchone()
    with path.open("r+b") as stream:
        if leaf is not None:  # an interior page lists its cells, which each begin with a child
            stream.seek((page - 1) * PAGE_BYTES)
            root = stream.read(PAGE_BYTES)
            cell = int.from_bytes(root[12 + 2 * leaf : 14 + 2 * leaf])
            page = int.from_bytes(root[cell : cell + 4])
        stream.seek((page - 1) * PAGE_BYTES)
        stream.write(b"\xff" * PAGE_BYTES)
