"""Options and output that several commands share."""

import gc
import importlib
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from station.errors import InputError
from station.files import write_whole

if TYPE_CHECKING:
    from station.learn.train import Lesson

Config = Annotated[
    Path, typer.Option("--config", envvar="STATION_CONFIG", help="The line's config file.")
]
Recipe = Annotated[
    str,
    typer.Option("--recipe", help="A shipped recipe's name, a recipe file or a trained folder."),
]
MmPerPx = Annotated[float | None, typer.Option("--mm-per-px", help="The pictures' scale.")]
Calibration = Annotated[
    Path | None, typer.Option("--calibration", help="A file from `station calibrate`.")
]
Roi = Annotated[
    str | None, typer.Option("--roi-px", help="Look for fruit only in LEFT,TOP,WIDTH,HEIGHT.")
]
Grades = Annotated[
    str | None, typer.Option("--grades", help="The subfolders from best to worst, with commas.")
]
Features = Annotated[
    str | None, typer.Option("--features", help="Feature groups or features, with commas.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**31, help="For every random choice.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


Report = Annotated[
    Path | None, typer.Option("--out", dir_okay=False, help="The HTML report to write.")
]
SidePx = Annotated[
    int, typer.Option("--side-px", min=64, max=512, help="The size of a network's pictures.")
]
Epochs = Annotated[
    int | None,
    typer.Option("--epochs", min=1, max=1000, help="The most that a network trains for."),
]
Labelled = Annotated[Path, typer.Argument(help="One subfolder of images for each grade.")]


def lesson(
    folder: Path,
    recipe: str,
    grades: str | None,
    mm_per_px: float | None,
    calibration: Path | None,
    seed: int,
    **settings: Any,
) -> Lesson:
    from station.config.calibration import choose_calibration
    from station.config.recipe import load_recipe
    from station.learn.train import Lesson

    scale = choose_calibration(mm_per_px, calibration)
    return Lesson(
        folder, load_recipe(recipe), grades=listed(grades), calibration=scale, seed=seed, **settings
    )


def region(text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    from pydantic import TypeAdapter, ValidationError

    from station.config.camera import Region

    try:
        return TypeAdapter(Region).validate_python(listed(text))
    except ValidationError:
        raise InputError(
            f"--roi-px {text} is not LEFT,TOP,WIDTH,HEIGHT in whole pixels, of 16 or more a side."
        ) from None


def collect_seldom() -> None:
    """For a command that soon ends. Collecting as the libraries load takes a tenth of its start."""
    gc.set_threshold(100_000)


def need_networks() -> None:
    """Ask for the `deep` extra before the `lab` one, which it includes."""
    importlib.import_module("station.lab.deep.network")


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def write_report(path: Path, page: str) -> None:
    write_whole(path, page.encode(errors="backslashreplace"))
    note(f"The report is in {path}.")


def note(text: str) -> None:
    typer.echo(text, err=True)


def wait_for_enter(instruction: str) -> None:
    typer.prompt(f"{instruction}, then press Enter", default="", show_default=False, err=True)


def progress(items: Iterable[Any], total: int, description: str) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns: the first set left, and the others right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in cells
    )
