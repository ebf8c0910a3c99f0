import gc
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError

if TYPE_CHECKING:
    from station.images.results import Outcome

_MOST_LABELS = 24  # a folder with more subfolders has one for each fruit or lot, not each grade


def replay(
    folder: Annotated[Path, typer.Argument(help="The images, found recursively.")],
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
    roi_px: shared.Roi = None,
    outlets: Annotated[
        Path | None, typer.Option(help="A line config whose outlets to use.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="Earlier results, to list changes.")] = None,
) -> None:
    """Send a folder of images down a simulated line, and write a row for each fruit."""
    gc.set_threshold(100_000)  # collecting while the libraries load takes a tenth of the start
    from station.config.calibration import choose_calibration
    from station.config.line import load_line
    from station.config.recipe import load_recipe
    from station.grading.judge import Judge
    from station.images.camera import FolderCamera
    from station.images.folder import Folder
    from station.images.groups import read_groups
    from station.images.illustrator import Illustrator
    from station.images.labels import misplaced
    from station.images.results import read_outcomes, write_results
    from station.line.routing import assignments_of
    from station.sim import replay as virtual
    from station.sim.replay_strips import is_of_rollers, replay_strips

    if groups and groups.resolve() == out.resolve():
        raise InputError("--out would overwrite the groups file. Give it another name.")
    if stages and not pictures:
        raise InputError("--stages adds to the pictures. Give --pictures a folder too.")
    earlier = read_outcomes(against) if against else {}
    judge = Judge(load_recipe(recipe))
    scale = choose_calibration(mm_per_px, calibration)
    camera = FolderCamera(folder, scale, judge.measurer, shared.region(roi_px))
    images = Folder(folder, leave_out=tuple(path for path in (masks, pictures) if path))
    if other := images.recipe_versions - {judge.version}:
        shared.note(f"This was recorded under recipe version {min(other)}, not {judge.version}.")
    if scale and scale.doubt:
        shared.note(f"{calibration}: {scale.doubt}")
    if passed := images.passed_over:
        shared.note(f"Files that get no row: {len(passed)}, such as {passed[0]}.")
    look = Illustrator(camera, masks, pictures, stages)
    look.check(images.shots)
    listed = read_groups(groups) if groups else None
    if listed is not None and (absent := images.absent(listed)):
        shared.note(f"{len(absent)} files in {groups} are not in the folder, such as {absent[0]}.")
    fruit = images.fruit(listed)

    assignments = assignments_of(load_line(outlets)) if outlets else None
    results = look.captioned(virtual.replay(fruit, judge, look, assignments))
    if is_of_rollers(images.shots, drawn_or_grouped=bool(masks or pictures or groups)):
        results = replay_strips(images.shots, judge, camera, assignments)
    counts = write_results(out, shared.progress(results, len(fruit), "Grading"))
    totals = Counter((o.grade, o.outlet) for o in counts.elements())
    rows = [(*key, count, f"{count / len(fruit):.1%}") for key, count in totals.most_common()]
    print(shared.table(("grade", "outlet", "fruit", "share"), rows))
    if problem := misplaced(folder, images.shots, judge.recipe.grades):
        shared.note(f"There is no table by subfolder. {problem}")
    elif confusion := _confusion(counts, list(judge.recipe.grades)):
        print(f"\n{confusion}\n")
    print(f"{len(fruit)} fruit are in {out}.")
    if against:
        now = read_outcomes(out)
        changed = [(f, earlier[f], now[f]) for f in now if earlier.get(f, now[f]) != now[f]]
        print(f"{len(changed)} of the {len(now.keys() & earlier)} fruit in {against} have changed.")
        if changed:
            print(shared.table(("file", "was", "now"), changed))


def _confusion(counts: "Counter[Outcome]", grades: list[str]) -> str | None:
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
