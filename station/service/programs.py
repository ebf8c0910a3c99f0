"""Changing the recipe, the outlets or the lot while the belt runs."""

import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from station.config.recipe import load_recipe
from station.errors import InputError, StationError
from station.grading.judge import Judge
from station.line.routing import Assignment, Program
from station.records.differences import Settings, differences
from station.records.standing import end_lot, start_lot
from station.records.versions import Versions
from station.service.changes import commit
from station.service.devices import Devices
from station.service.loop import Loop
from station.service.request import Request
from station.service.setup import Setup, measurers_for
from station.service.state import StateFolder
from station.vision.measure import Measurer


class Programs:
    def __init__(self, setup: Setup, loop: Loop, devices: Devices, folder: StateFolder) -> None:
        self._setup, self._loop, self._devices, self._folder = setup, loop, devices, folder
        self._versions = Versions(setup.config.state_dir)
        self._one_change_at_a_time = threading.Lock()
        self._closed = False

    def change(self, request: Request) -> str:
        """Check, store, then start: all that is slow or can fail comes first, off the loop.

        Return what was done, in words for the log. They are empty if it would change nothing.
        """
        with self._one_change_at_a_time:
            if self._closed:
                raise StationError("The service is winding down. Try again when it has restarted.")
            current = self._loop.controller.program
            request.check(current)
            program, note = self._next_program(request, current)
            change_lot = _lot_change(request, program)
            changes = differences(Settings.of(current), Settings.of(program))
            if not (changes or change_lot):
                return ""
            note = " ".join(filter(None, (note, *map(str, changes))))
            measurers = measurers_for(program, self._setup.config, self._setup.calibrations)
            tell_devices = self._devices.prepare(program, measurers)
            program = replace(program, number=0 if changes else current.number)
            request.check(current)  # again, since loading a model takes time
            program = commit(self._folder, program, request.who, note, change_lot)
            # It is stored, so it must start, however long the loop takes to answer.
            start = partial(self._start, program, measurers, tell_devices)
            first_id = self._loop.call(start, timeout_s=None)
        return _in_words(request, current, program, note, first_id)

    def close(self) -> bool:
        """Take no more changes, and say whether the last has finished."""
        self._closed = True
        return not self._one_change_at_a_time.locked()

    def _start(
        self, program: Program, measurers: Sequence[Measurer], tell_devices: Callable[[], None]
    ) -> int:
        """The only step on the loop, so that no fruit enters between its parts."""
        first_id = self._loop.controller.change_program(program, measurers)
        tell_devices()
        return first_id

    def _next_program(self, request: Request, current: Program) -> tuple[Program, str]:
        if request.command == "restore":
            restored = self._versions.program(request.version, current.lot_id)
            self._check_outlets(restored.outlets)
            return restored, f"Restored version {request.version}."
        if request.edited:
            self._check_outlets(outlets := request.outlets or current.outlets)
            return Program(Judge(request.edited), outlets, current.lot_id), request.note
        if request.recipe:
            judge = Judge(load_recipe(request.recipe))
            return Program(judge, current.outlets, current.lot_id), ""
        if request.command in ("recipe", "apply"):
            raise InputError(f"The {request.command} command needs a recipe.")
        return current, ""

    def _check_outlets(self, outlets: Mapping[str, Assignment]) -> None:
        if unknown := outlets.keys() - self._setup.config.outlets.keys():
            raise InputError(f"This line has no outlet {min(unknown)}.")


def _in_words(request: Request, was: Program, now: Program, note: str, first_id: int) -> str:
    said = [f"Ended lot {was.lot_id}."] if was.lot_id not in (None, now.lot_id) else []
    if now.lot_id not in (None, was.lot_id):
        said.append(f"Started lot {now.lot_id}: {request.grower}, {request.variety}.")
    lot = f"in lot {now.lot_id}" if now.lot_id else "outside any lot"
    applies = f"Version {now.number} of {now.judge.recipe.name} applies from fruit {first_id}"
    return " ".join(filter(None, (*said, note, f"{applies}, {lot}.")))


def _lot_change(request: Request, program: Program) -> Callable[[sqlite3.Connection], None] | None:
    if request.command != "start_lot":
        return end_lot if request.command == "end_lot" and program.lot_id else None
    if not (request.grower and request.variety):
        raise InputError("A lot needs a grower and a variety.")
    recipe = program.judge.recipe.name
    return partial(start_lot, grower=request.grower, variety=request.variety, recipe=recipe)
