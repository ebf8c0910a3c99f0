"""The part of `station replay` that is particular to a video."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from station.cli import shared
from station.images.annotated_video import Annotations
from station.images.film import Film
from station.images.folder import Shot
from station.images.pictures import write_png
from station.images.video import Video, check_writable, write_video
from station.line.fruit import Record
from station.line.routing import Program
from station.vision.drawing import captioned, legend_of
from station.vision.measure import Measurer

_CUT_SHORT = 0.95  # of the frames that the file says it has, which is seldom exact


def replay_video(
    path: Path, program: Program, measurer: Measurer, pictures: Path | None, annotated: Path | None
) -> Iterator[tuple[list[Shot], Record]]:
    if annotated:
        check_writable(annotated)
    video, annotations = Video(path), Annotations(list(program.judge.recipe.grades))
    film, shots, lanes = Film(video, measurer, draws=bool(pictures)), [Shot(path.name, 0, None)], 0
    progress = partial(shared.progress, total=video.length, description="Watching")
    for number, filmed in enumerate(film.graded(program.judge, progress), 1):
        record, lanes = filmed.record(number, program), max(lanes, filmed.lane)
        if pictures and filmed.sheet is not None:
            sheet = captioned(filmed.sheet, record.title, record.reason, legend_of(record.verdict))
            write_png(pictures / f"{path.stem}-{number:04}.png", sheet)
        if annotated:
            annotations.add(filmed, record)
        yield shots, record
    if film.frames < _CUT_SHORT * video.length:
        shared.note(f"{path} is cut short: it has {film.frames} of its {video.length} frames.")
    if not lanes:
        shared.note(f"No fruit passes whole through {path}. Each must clear the picture's edges.")
    elif not film.rolling:
        shared.note("These fruit do not turn, so each is graded on the side that it shows.")
    if annotated:
        frames = shared.progress(annotations.drawn_on(video), film.frames, "Drawing")
        write_video(annotated, frames, video.rate)
