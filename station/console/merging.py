"""One person's edit, laid on top of the version that a colleague applied meanwhile."""

from dataclasses import asdict
from typing import Any

from station.config import document
from station.config.recipe import Recipe
from station.line.routing import Assignment
from station.records.differences import Settings


def merged(base: Settings, mine: Settings, theirs: Settings) -> Settings:
    """Where both changed the same setting, mine stands, and the preview lists it."""
    recipe, outlets = (
        _merged(*(_plain(each)[part] for each in (base, mine, theirs))) for part in (0, 1)
    )
    assigned = {name: Assignment(**outlets[name]) for name in theirs.outlets if name in outlets}
    return Settings(document.checked(recipe, Recipe), assigned, theirs.model)


def _plain(settings: Settings) -> tuple[dict[str, Any], dict[str, Any]]:
    outlets = {
        name: {k: tuple(sorted(v)) if isinstance(v, tuple) else v for k, v in asdict(each).items()}
        for name, each in settings.outlets.items()
    }
    return settings.recipe.model_dump(), outlets


def _merged(base: Any, mine: Any, theirs: Any) -> Any:
    if not all(isinstance(each, dict) for each in (base, mine, theirs)):
        return theirs if mine == base else mine
    if list(mine) == list(base):  # the order of grades is a setting too
        return {k: _merged(base[k], mine[k], v) if k in base else v for k, v in theirs.items()}
    return {
        k: _merged(base[k], v, theirs[k]) if k in base and k in theirs else v
        for k, v in mine.items()
    }
