"""Every recipe and outlet assignment that the line has run, each in a folder that is a recipe."""

import time
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from station.config import document
from station.config.document import Section
from station.config.recipe import RECIPE_FILE, Recipe, load_recipe
from station.errors import InputError
from station.files import write_whole
from station.grading.judge import Judge
from station.line.routing import Assignment, Program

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
        self._folder = state_dir / "recipes"

    def numbers(self) -> list[int]:
        """The newest first."""
        folders = (path.parent.name for path in self._folder.glob(f"*/{_ABOUT_FILE}"))
        return sorted((int(name) for name in folders if name.isdecimal()), reverse=True)

    def folder(self, number: int) -> Path:
        return self._folder / str(number)

    def about(self, number: int) -> About:
        if not (path := self.folder(number) / _ABOUT_FILE).exists():
            raise InputError(f"There is no version {number}.")
        return document.read(path, About)

    def recipe(self, number: int) -> Recipe:
        return load_recipe(self.folder(number))

    def program(self, number: int, lot_id: int | None) -> Program:
        outlets = self.about(number).outlets
        return Program(Judge(self.recipe(number)), outlets, lot_id, number)

    def keep(self, program: Program, who: str, note: str) -> Program:
        """Store a program with a copy of its model, and return it with its number."""
        number, judge = max(self.numbers(), default=0) + 1, program.judge
        model = f"models/{judge.model.version}.onnx"
        if not (self._folder / model).exists():
            write_whole(self._folder / model, judge.recipe.model_path.read_bytes())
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
