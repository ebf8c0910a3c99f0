"""The part of `station replay` that is particular to a video."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from station.cli import shared
from station.config.calibration import Calibration
from station.config.camera import Region
from station.images.annotated_video import Annotations
from station.images.film import Film
from station.images.pictures import write_png
from station.images.results import Row
from station.images.video import Video, check_writable, write_video
from station.line.routing import Program
from station.line.tabletop import Tabletop
from station.vision.drawing import captioned, legend_of_defects
from station.vision.optics import Optics
from station.vision.skin.kinds import DEFECT_NAMES

_CUT_SHORT = 0.95  # of the frames that the file says it has, which is seldom exact


def replay_video(
    path: Path,
    program: Program,
    scale: Calibration | None,
    region: Region | None,
    pictures: Path | None,
    annotated: Path | None,
) -> Iterator[Row]:
    if annotated:
        check_writable(annotated)
    video, annotations = Video(path), Annotations(list(program.judge.recipe.grades))
    measurer = program.judge.measurer(Optics(scale) if scale else None, region)
    film, number = Film(video, measurer, draws=bool(pictures)), 0
    tabletop = Tabletop(program)
    progress = partial(shared.progress, total=video.length, description="Watching")
    for number, filmed in enumerate(film.graded(program.judge, progress), 1):
        record = tabletop.earned(number, filmed.sighting, filmed.verdict, filmed.lane - 1)
        if pictures and filmed.sheet is not None:
            pcts = [(name, getattr(record.verdict, f"{name}_pct")) for name in DEFECT_NAMES]
            legend = legend_of_defects([*pcts, *record.verdict.own_kinds_pct])
            sheet = captioned(filmed.sheet, record.title, record.reason, legend)
            write_png(pictures / f"{path.stem}-{number:04}.png", sheet)
        if annotated:
            annotations.add(filmed, record)
        yield Row(path.name, None, record)
    if film.frames < _CUT_SHORT * video.length:
        shared.note(f"{path} is cut short: it has {film.frames} of its {video.length} frames.")
    if not number:
        shared.note(f"No fruit passes whole through {path}. Each must clear the picture's edges.")
    elif not film.rolling:
        shared.note("These fruit do not turn, so each is graded on the side that it shows.")
    if annotated:
        frames = shared.progress(annotations.drawn_on(video), film.frames, "Drawing")
        write_video(annotated, frames, video.rate)
