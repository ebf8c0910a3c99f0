"""A roller line's recording, measured and judged again."""

from collections.abc import Iterator

from station.errors import InputError
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.images.pictures import PictureError
from station.images.strips import frames_of, read_notes
from station.line.fruit import Record, Sighting
from station.line.routing import Program
from station.line.tabletop import Tabletop
from station.parallel import in_parallel
from station.vision.rolling.look import look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.view import View


def is_of_rollers(shots: list[Shot], drawn_or_grouped: bool) -> bool:
    strips = [s for s in shots if s.recording and s.recording.least_seen_pct is not None]
    if strips and len(strips) < len(shots):
        raise InputError(
            f"{strips[0].name} was recorded on rollers, and other images here were not. "
            "Replay that recording's folder by itself."
        )
    if strips and drawn_or_grouped:
        raise InputError(
            "Each picture of a recording from rollers is a whole fruit's views. "
            "Leave out --masks, --pictures and --groups."
        )
    return bool(strips)


def replay_strips(
    shots: list[Shot], program: Program, camera: FolderCamera
) -> Iterator[tuple[list[Shot], Record]]:
    """Each fruit's record, in order."""
    tabletop = Tabletop(program)
    seen = in_parallel(lambda shot: _laid_out(shot, camera), shots)
    for number, (shot, (lane, sighting)) in enumerate(zip(shots, seen, strict=True), 1):
        assert shot.recording
        least_seen_pct = shot.recording.least_seen_pct or 0
        verdict = program.judge.judge(sighting.views, sighting.surface, least_seen_pct)
        yield [shot], tabletop.earned(number, sighting, verdict, lane)


def _laid_out(shot: Shot, camera: FolderCamera) -> tuple[int, Sighting]:
    path, measurer = camera.root / shot.name, camera.measurer(shot)
    try:
        notes = read_notes(path)
        frames = frames_of(path, shot.raw_format or "", notes)
        skin = lay_out([look_at(measurer, frame, [found])[0] for frame, found in frames])
    except PictureError as error:
        unread = View(error.seen, measurer.version, problem=f"{shot.name}: {error}")
        return 0, Sighting(0, (0, 0), 0, (unread,))
    return notes.lane - 1, Sighting(0, (0, 0), 0, skin.views, surface=skin.surface)
