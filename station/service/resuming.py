"""Which program a line goes on with, given how it stood and what its config now says."""

import contextlib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from station.config import shipped
from station.config.line import LineConfig
from station.config.recipe import load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.line.routing import Assignment, Program
from station.records.standing import Configured, Standing
from station.records.versions import Versions

FROM_THE_CONFIG = "From the config."
_OUTLETS_EDITED = "The outlets' grades are now as the config has them."


@dataclass(frozen=True, slots=True)
class Resumed:
    program: Program
    """Its number is 0 if it has yet to be kept as a version."""
    note: str = ""
    """What to keep it with."""
    news: tuple[str, ...] = ()
    """What the operator is to be told."""
    damage: str | None = None
    """Why the feeder is to wait for a person."""


def as_configured(config: LineConfig, program: Program) -> Configured:
    """The digest is of what a person wrote, so that no release of station can change it."""
    path, judge = Path(config.recipe), program.judge
    own_model = judge.model.version if judge.recipe.model.endswith(".onnx") else ""
    written = f"{yaml.load(path.read_bytes(), yaml.BaseLoader)} {own_model}"
    return Configured(
        shipped=path.stem if path.parent == shipped.RECIPES else None,
        digest=hashlib.sha256(written.encode()).hexdigest()[:16],
        outlets=dict(program.outlets),
    )


def resume(versions: Versions, standing: Standing, offered: Program, now: Configured) -> Resumed:
    """`offered` is the config's own program. An open lot never gets its recipe by this way."""
    number, lot_id = standing.version, standing.lot_id
    if not number:
        return Resumed(replace(offered, lot_id=lot_id), FROM_THE_CONFIG)
    try:
        running = versions.program(number, lot_id)
    except InputError as error:
        return _in_place_of(versions, standing, offered, error)

    judge, news, name = running.judge, [], offered.judge.recipe.name
    was = standing.configured or _last_configured(versions, name, now)
    if (was.shipped, was.digest) != (now.shipped, now.digest):
        same_choice = now.shipped and now.shipped == was.shipped
        if lot_id or same_choice:
            how = f"{now.shipped}`" if now.shipped else "FILE` with the path of its file"
            news.append(
                f"The config's recipe, {name}, has changed, but the line keeps version {number} of "
                f"{judge.recipe.name}. To take it up, run `station ctl recipe {how}."
            )
        elif offered.judge.version != judge.version:
            news.append(f"The config was edited, so its {name} replaces {judge.recipe.name}.")
            judge = offered.judge
    outlets = _with_edits(running.outlets, was.outlets, now)
    if outlets != running.outlets:
        news.append(_OUTLETS_EDITED)
    if judge is not running.judge or outlets != running.outlets:
        try:
            note = _OUTLETS_EDITED if judge is running.judge else FROM_THE_CONFIG
            return Resumed(Program(judge, outlets, lot_id), note, tuple(news))
        except InputError as error:
            raise InputError(f"{error} The line must go on with that recipe.") from None
    return Resumed(running, news=tuple(news))


def _with_edits(
    running: Mapping[str, Assignment], was: Mapping[str, Assignment], now: Configured
) -> dict[str, Assignment]:
    """An outlet that nobody edited on disk keeps what the console gave it."""
    return {
        name: running.get(name, outlet) if was.get(name) == outlet else outlet
        for name, outlet in now.outlets.items()
    }


def _last_configured(versions: Versions, name: str, now: Configured) -> Configured:
    """After an upgrade or a repair, only the versions tell what the config used to say."""
    for about, recipe in versions.sound().values():
        if about.note == FROM_THE_CONFIG:
            was = now if recipe.name == name else Configured(shipped=None, digest="", outlets={})
            return was.model_copy(update={"outlets": about.outlets})
    return now


def _in_place_of(
    versions: Versions, standing: Standing, offered: Program, error: InputError
) -> Resumed:
    """The nearest sound thing: its own recipe, an earlier one of that name, or the config's."""
    number, program, source = standing.version, offered, "the config's recipe"
    kept = versions.sound()
    others = [n for n, (_, recipe) in kept.items() if n < number and recipe.name == standing.recipe]
    choices: list[tuple[str | Path, int]] = [(versions.folder(n), n) for n in (number, *others)]
    for recipe, n in (*choices, (standing.recipe, 0)):
        with contextlib.suppress(InputError):
            fits = n in kept and kept[n][0].outlets.keys() == offered.outlets.keys()
            outlets = kept[n][0].outlets if fits else offered.outlets
            program = Program(Judge(load_recipe(recipe)), outlets)
            source = f"the recipe of version {n}" if n else "the shipped recipe"
            break
    note = f"Version {number} is damaged, so {source}, {program.judge.recipe.name}, stands in."
    cause = str(error).splitlines()[0]
    return Resumed(replace(program, lot_id=standing.lot_id), note, damage=f"{note} {cause}")
