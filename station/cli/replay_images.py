"""The part of `station replay` that is particular to images."""

from collections.abc import Iterable
from pathlib import Path

from station.cli import shared
from station.config.calibration import Calibration
from station.config.camera import Region
from station.images.camera import FolderCamera
from station.images.folder import Folder
from station.images.groups import read_groups
from station.images.illustrator import Illustrator
from station.images.labels import misplaced
from station.images.results import Row
from station.line.routing import Program
from station.sim.replay import replay
from station.sim.replay_strips import is_of_rollers, replay_strips


def replay_images(
    path: Path,
    program: Program,
    scale: Calibration | None,
    region: Region | None,
    groups: Path | None,
    masks: Path | None,
    pictures: Path | None,
    stages: bool,
) -> Iterable[Row]:
    judge = program.judge
    output = tuple(folder for folder in (masks, pictures) if folder)
    images = Folder(path, output, may_be_image=True)
    camera = FolderCamera(images.root, scale, judge.measurer, region)
    if other := images.recipe_versions - {judge.version}:
        shared.note(f"This was recorded under recipe version {min(other)}, not {judge.version}.")
    if passed := images.passed_over:
        shared.note(f"Files that get no row: {len(passed)}, such as {passed[0]}.")
    look = Illustrator(camera, masks, pictures, stages)
    look.check(images.shots)
    listed = read_groups(groups) if groups else None
    if listed is not None and (absent := images.absent(listed)):
        shared.note(f"{len(absent)} files in {groups} are not in the folder, such as {absent[0]}.")
    fruit = images.fruit(listed)
    if problem := misplaced(path, images.shots, judge.recipe.grades):
        shared.note(f"There is no table by subfolder. {problem}")

    if is_of_rollers(images.shots, drawn_or_grouped=bool(masks or pictures or groups)):
        results = replay_strips(images.shots, program, camera)
    else:
        results = look.captioned(replay(fruit, judge, look, program.outlets))
    rows = (Row(s[0].name, None if problem else s[0].label, record) for s, record in results)
    return shared.progress(rows, len(fruit), "Grading")
