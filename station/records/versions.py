"""Every recipe and outlet assignment that the line has run, each in a folder that is a recipe."""

import contextlib
import hashlib
import shutil
import time
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from station.config import document
from station.config.document import Section
from station.config.recipe import RECIPE_FILE, Recipe, load_recipe
from station.errors import InputError
from station.files import write_whole
from station.line.routing import Assignment, Program
from station.records.differences import Settings
from station.records.folder import RECIPES

_ABOUT_FILE = "version.yaml"


class About(Section):
    format: int = Field(1, ge=1, le=1)
    time: float
    who: str
    note: str
    model_version: str
    outlets: dict[str, Assignment]


class Versions:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / RECIPES
        self._read: dict[int, tuple[object, tuple[About, Recipe]]] = {}

    def numbers(self) -> list[int]:
        """The newest first, damaged or not."""
        folders = (path.name for path in self._folder.glob("*"))
        return sorted((int(name) for name in folders if name.isdecimal()), reverse=True)

    def sound(self, most: int | None = None) -> dict[int, tuple[About, Recipe]]:
        """Those of the newest `most` that can be read, the newest first."""
        return {n: found for n in self.numbers()[:most] if (found := self.read(n))}

    def read(self, number: int) -> tuple[About, Recipe] | None:
        """None if it is damaged or missing."""
        with contextlib.suppress(InputError, OSError):
            files = (self.folder(number) / name for name in (_ABOUT_FILE, RECIPE_FILE))
            stamp = [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]
            if (known := self._read.get(number)) is None or known[0] != stamp:
                known = self._read[number] = stamp, (self.about(number), self.recipe(number))
            return known[1]
        return None

    def settings(self, number: int) -> Settings | None:
        found = self.read(number)
        return found and Settings(found[1], found[0].outlets, found[0].model_version)

    def named(self, name: str) -> list[int]:
        """The versions of one fruit, the newest first."""
        return [number for number, (_, recipe) in self.sound().items() if recipe.name == name]

    def models(self, number: int) -> list[int]:
        """The version that brought each model in, from this fruit's first to the one at `number`.

        A model that was rolled back is no longer among them.
        """
        running, line = self.settings(number), dict[str, int]()
        for n, (about, recipe) in reversed(self.sound().items()):
            if running and n <= number and recipe.name == running.recipe.name:
                first = line.setdefault(about.model_version, n)
                line = {model: since for model, since in line.items() if since <= first}
                if recipe.only_gathers:  # a fresh start, with no model of its own yet
                    line = {}
        return list(line.values())

    def is_whole(self, number: int) -> bool:
        """Whether it can be read, and its model is still the file that was kept."""
        if not (found := self.read(number)):
            return False
        about, model = found[0], found[1].model_path
        if not found[1].model.endswith(".onnx"):  # a migration has given it a shipped one
            return True
        return model.exists() and hashlib.sha256(model.read_bytes()).hexdigest().startswith(
            about.model_version
        )

    def folder(self, number: int) -> Path:
        return self._folder / str(number)

    def about(self, number: int) -> About:
        if not (path := self.folder(number) / _ABOUT_FILE).exists():
            raise InputError(f"There is no version {number}.")
        return document.read(path, About)

    def recipe(self, number: int) -> Recipe:
        return load_recipe(self.folder(number))

    def program(self, number: int, lot_id: int | None) -> Program:
        from station.grading.judge import Judge  # a report should not wait for all that it loads

        outlets = self.about(number).outlets
        return Program(Judge(self.recipe(number)), outlets, lot_id, number)

    def discard(self, number: int) -> None:
        shutil.rmtree(self.folder(number), ignore_errors=True)

    def keep(self, program: Program, who: str, note: str, number: int | None = None) -> Program:
        """Store a program with a copy of its model, and return it with its number."""
        number, judge = number or max(self.numbers(), default=0) + 1, program.judge
        model = f"models/{judge.model.version}.onnx"
        content, copy = judge.recipe.model_path.read_bytes(), self._folder / model
        if not (copy.exists() and copy.read_bytes() == content):
            write_whole(copy, content)
        folder = self.folder(number)
        document.write(
            folder / RECIPE_FILE, judge.recipe.model_copy(update={"model": f"../{model}"})
        )
        outlets = dict(program.outlets)
        about = About(
            time=time.time(), who=who, note=note, model_version=judge.model.version, outlets=outlets
        )
        document.write(folder / _ABOUT_FILE, about)
        return replace(program, number=number)
