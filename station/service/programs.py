"""Changing the recipe, the outlets or the lot while the belt runs."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from station.config.recipe import load_recipe
from station.errors import InputError, StationError
from station.grading.judge import Judge
from station.line.routing import Assignment, Program
from station.records.database import END_LOT, connect
from station.records.versions import Versions
from station.service.devices import Devices
from station.service.loop import Loop
from station.service.request import Request
from station.service.setup import Setup, measurers_for
from station.vision.measure import Measurer


class Programs:
    def __init__(
        self, setup: Setup, loop: Loop, devices: Devices, remember: Callable[..., None]
    ) -> None:
        self._setup, self._loop, self._devices, self._remember = setup, loop, devices, remember
        self._versions = Versions(setup.config.state_dir)
        self._one_change_at_a_time = threading.Lock()

    def change(self, request: Request) -> str:
        """Check, store, then start: all that is slow or can fail comes first, off the loop."""
        with self._one_change_at_a_time, _on_disk():
            current = self._loop.controller.program
            program, note = self._next_program(request, current)
            measurers = measurers_for(program, self._setup.config, self._setup.calibrations)
            tell_devices = self._devices.prepare(program, measurers)
            if (program.judge.version, program.outlets) != (current.judge.version, current.outlets):
                program = self._versions.keep(program, request.who, note)
            else:
                program = replace(program, number=current.number)
            if request.command in ("start_lot", "end_lot"):
                program = replace(program, lot_id=self._next_lot(request, program))
                note = f"Started lot {program.lot_id}." if program.lot_id else "Ended the lot."
            first_id = self._loop.call(partial(self._start, program, measurers, tell_devices))
        return f"{note} Version {program.number} applies from fruit {first_id}."

    def _start(
        self, program: Program, measurers: Sequence[Measurer], tell_devices: Callable[[], None]
    ) -> int:
        """The only step on the loop, so that no fruit enters between its parts."""
        first_id = self._loop.controller.change_program(program, measurers)
        self._remember(version=program.number or None, lot_id=program.lot_id)
        tell_devices()
        return first_id

    def _next_program(self, request: Request, current: Program) -> tuple[Program, str]:
        if request.command == "restore":
            restored = self._versions.program(request.version, current.lot_id)
            self._check_outlets(restored.outlets)
            return restored, f"Restored version {request.version}."
        if request.command == "apply" and request.edited:
            if request.version != current.number:
                raise InputError("Someone changed the recipe meanwhile. Look at it again.")
            self._check_outlets(outlets := request.outlets or current.outlets)
            return Program(Judge(request.edited), outlets, current.lot_id), request.note
        if request.recipe:
            judge = Judge(load_recipe(request.recipe))
            return Program(
                judge, current.outlets, current.lot_id
            ), f"Changed to {judge.recipe.name}."
        if request.command in ("recipe", "apply"):
            raise InputError(f"The {request.command} command needs a recipe.")
        return current, ""

    def _check_outlets(self, outlets: Mapping[str, Assignment]) -> None:
        if unknown := outlets.keys() - self._setup.config.outlets.keys():
            raise InputError(f"This line has no outlet {min(unknown)}.")

    def _next_lot(self, request: Request, program: Program) -> int | None:
        starting = request.command == "start_lot"
        if starting and not (request.grower and request.variety):
            raise InputError("A lot needs a grower and a variety.")
        with contextlib.closing(connect(self._setup.config.state_dir)) as db, db:
            db.execute(END_LOT, (time.time(),))
            if not starting:
                return None
            row = request.grower, request.variety, program.judge.recipe.name, time.time()
            return db.execute("INSERT INTO lots VALUES (NULL, ?, ?, ?, ?, NULL)", row).lastrowid


@contextlib.contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StationError(
            f"The change could not be stored, so it was not made: {error}."
        ) from None
