from pathlib import Path
from typing import Annotated

import typer

from station.cli import shared
from station.errors import InputError

_SHOWN = 10


def train(
    folder: Annotated[
        Path,
        typer.Argument(help="Images in a subfolder for each grade, or a video of sound fruit."),
    ],
    recipe: shared.Recipe,
    out: Annotated[Path, typer.Option(file_okay=False, help="The recipe folder to write.")],
    grades: shared.Grades = None,
    features: shared.Features = None,
    mm_per_px: shared.MmPerPx = None,
    calibration: shared.Calibration = None,
    model: Annotated[
        str, typer.Option(help="A classifier that `compare` lists, but no network.")
    ] = "forest",
    sound_only: Annotated[
        bool,
        typer.Option("--sound-only", help="All are sound fruit, but `empty/` is the bare carrier."),
    ] = False,
    roi_px: shared.Roi = None,
    teach_skin: Annotated[
        bool, typer.Option("--teach-skin", help="Learn what sound skin is from the best grade.")
    ] = False,
    masks: Annotated[
        Path | None, typer.Option(help="Learn defects, and kinds of them, from label images.")
    ] = None,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
) -> None:
    """Train a forest on graded or sound photographs, and write a folder that is itself a recipe."""
    shared.collect_seldom()
    from station.images.formats import is_video
    from station.learn import train as learn
    from station.learn.sound import train_sound

    if sound_only and (grades or features):
        raise InputError(
            "--sound-only keeps the recipe's grades. Leave out --grades and --features."
        )
    if is_video(folder) and not sound_only:
        raise InputError(
            f"{folder} is not a folder. Give one with a subfolder of images for each grade, or add "
            "--sound-only if this is a video of sound fruit."
        )
    settings = {
        "features": shared.listed(features),
        "model": model,
        "teach_skin": teach_skin,
        "masks": masks,
        "region": shared.region(roi_px),
    }
    lesson = shared.lesson(
        folder,
        recipe,
        grades,
        mm_per_px,
        calibration,
        seed,
        name=out.resolve().name[:60],
        **settings,
    )
    trained = (train_sound if sound_only else learn.train)(lesson, shared.progress)
    trained.save(out)

    result = trained.evaluation
    for problem in result.left_out[:_SHOWN]:
        shared.note(f"Not graded: {problem}")
    if len(result.left_out) > _SHOWN:
        shared.note(f"Not graded: {len(result.left_out) - _SHOWN} more")
    if as_json:
        figures = {"accuracy": result.accuracy, "confusion": result.confusion.tolist()}
        shared.print_json({"grades": result.grades, "ungraded": len(result.left_out)} | figures)
        return
    rows = [(grade, *counts) for grade, counts in zip(result.grades, result.confusion, strict=True)]
    if sound_only:
        print(trained.note)
    print(result.headline)
    print(shared.table(("true grade", *(f"as {grade}" for grade in result.grades)), rows))
    print(f"The recipe is in {out}.")
