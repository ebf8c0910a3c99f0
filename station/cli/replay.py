from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError

if TYPE_CHECKING:
    from station.images.results import Outcome, Row

_MOST_LABELS = 24  # a folder with more subfolders has one for each fruit or lot, not each grade


def replay(
    source: Annotated[Path, typer.Argument(help="A folder of images, one image, or a video.")],
    recipe: shared.Recipe,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    mm_per_px: shared.MmPerPx = None,
    calibration: shared.Calibration = None,
    groups: Annotated[Path | None, typer.Option(help="A CSV file of each fruit's views.")] = None,
    masks: Annotated[Path | None, typer.Option(help="A folder for label images.")] = None,
    pictures: Annotated[Path | None, typer.Option(help="A folder for annotated pictures.")] = None,
    stages: Annotated[
        bool, typer.Option("--stages", help="Add what each stage of vision saw to the pictures.")
    ] = False,
    video: Annotated[
        Path | None, typer.Option(dir_okay=False, help="An annotated video to write.")
    ] = None,
    roi_px: shared.Roi = None,
    outlets: Annotated[
        Path | None, typer.Option(help="A line config whose outlets to use.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="Earlier results, to list changes.")] = None,
) -> None:
    """Grade images or a video as the line would, and write a row for each fruit."""
    shared.collect_seldom()
    from station.config.calibration import choose_calibration
    from station.config.line import load_line
    from station.config.recipe import load_recipe
    from station.grading.judge import Judge
    from station.images.formats import is_video
    from station.images.results import read_outcomes, write_results
    from station.line.routing import Program, assignments_of
    from station.sim.layout import own_outlets

    if not source.exists():
        raise InputError(f"{source} does not exist. Give a folder of images, an image or a video.")
    inputs = {path.resolve() for path in (source, groups) if path}
    for option, path in (("--out", out), ("--video", video)):
        if path and path.resolve() in inputs:
            raise InputError(f"{option} would overwrite {path}. Give it another name.")
        inputs |= {path.resolve()} if path else set()
    if stages and not pictures:
        raise InputError("--stages adds to the pictures. Give --pictures a folder too.")
    earlier = read_outcomes(against) if against else {}
    judge = Judge(load_recipe(recipe))
    scale, region = choose_calibration(mm_per_px, calibration), shared.region(roi_px)
    if scale and scale.doubt:
        shared.note(f"{calibration}: {scale.doubt}")
    assignments = assignments_of(load_line(outlets)) if outlets else own_outlets(judge.recipe)
    program = Program(judge, assignments)

    results: Iterable[Row]
    if is_video(source):
        from station.cli.replay_video import replay_video

        if groups or masks or stages:
            raise InputError("--groups, --masks and --stages are for images. Leave them out.")
        results = replay_video(source, program, scale, region, pictures, video)
    else:
        from station.cli.replay_images import replay_images

        if video:
            raise InputError(f"--video draws on a video, and {source} is none. Use --pictures.")
        results = replay_images(source, program, scale, region, groups, masks, pictures, stages)
    counts = write_results(out, results)
    totals = Counter((o.grade, o.outlet) for o in counts.elements())
    rows = [(*key, count, f"{count / counts.total():.1%}") for key, count in totals.most_common()]
    print(shared.table(("grade", "outlet", "fruit", "share"), rows))
    if confusion := _confusion(counts, list(judge.recipe.grades)):
        print(f"\n{confusion}\n")
    print(f"{counts.total()} fruit are in {out}.")
    if against:
        now = read_outcomes(out)
        changed = [(f, earlier[f], now[f]) for f in now if earlier.get(f, now[f]) != now[f]]
        print(f"{len(changed)} of the {len(now.keys() & earlier)} fruit in {against} have changed.")
        if changed:
            print(shared.table(("file", "was", "now"), changed))


def _confusion(counts: Counter[Outcome], grades: list[str]) -> str | None:
    """For a folder with a subfolder for each label: each label's fruit by grade, or rechecked."""
    from station.config.recipe import RECHECK
    from station.images.labels import grades_of

    named = grades_of((outcome.label for outcome in counts if outcome.label), grades)
    labels = set(named.values())
    if any(o.label is None for o in counts) or not 1 < len(labels) <= _MOST_LABELS:
        return None
    cells = Counter(
        (named[str(o.label)], RECHECK if o.outlet == RECHECK else o.grade)
        for o in counts.elements()
    )
    order = sorted(labels, key=lambda n: (grades.index(n) if n in grades else len(grades), n))
    rows = [(label, *(cells[label, column] for column in (*grades, RECHECK))) for label in order]
    return shared.table(("subfolder", *(f"as {grade}" for grade in grades), "rechecked"), rows)
