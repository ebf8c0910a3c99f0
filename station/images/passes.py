"""Each fruit's pass through a video: its views gathered and mapped, and the way that it went."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from station.parallel import CORES, in_parallel
from station.vision.compiled import Array
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.look import Look, look_at
from station.vision.rolling.skin_map import SkinMap, lay_out
from station.vision.rolling.survey import Found, survey
from station.vision.rolling.tracks import Track, Tracks, glimpse

TURNING_DEG = 90  # perspective alone turns a fruit by less as it crosses the view
_MOST_LOOKS, _ALL_ROUND_DEG = 28, 380
_PASSING = 0.5  # of its width: what neither moves this far nor turns is part of the scenery


class Pass(NamedTuple):
    start: Array
    travel: Array
    """In pixels, from where it was first whole to where it last was."""
    carried: Array
    """How far the carrier had moved at the start."""
    width_px: float
    path: list[tuple[int, float, float]]
    """The number of each frame that shows it, and its middle there."""


@dataclass
class _Gathering:
    looks: list[Look] = field(default_factory=list)
    path: list[tuple[int, float, float]] = field(default_factory=list)
    changes: int = 0
    every: int = 1
    mapped: SkinMap | None = None

    def wants_a_look(self) -> bool:
        self.changes += 1
        return self.mapped is None and (self.changes - 1) % self.every == 0

    def add(self, look: Look) -> None:
        """A fruit that turns slowly or not at all is looked at less and less often."""
        self.looks.append(look)
        if len(self.looks) == _MOST_LOOKS:
            if (mapped := lay_out(self.looks)).surface.turned_deg > _ALL_ROUND_DEG:
                self.mapped = mapped
            else:
                self.looks, self.every = self.looks[::2], 2 * self.every


def passes(
    frames: Iterable[Frame], measurer: Measurer, fruit_px: float
) -> Iterator[tuple[Pass, SkinMap]]:
    """Each fruit that is seen whole, as it leaves the view."""

    def surveyed(frame: Frame) -> tuple[Frame, list[tuple[Found, Array]]]:
        whole = (found for found in survey(measurer, frame, fruit_px) if not found.cut)
        return frame, [(found, glimpse(frame, found)) for found in whole]

    tracks, gathered = None, dict[Track, _Gathering]()
    with ThreadPoolExecutor(CORES) as pool:
        for number, (frame, seen) in enumerate(in_parallel(surveyed, frames)):
            tracks = tracks or Tracks(frame.box_of(measurer.region))
            for track in tracks.follow(seen):
                yield from _finished(track, gathered.pop(track))
            due = []
            for track in (track for track in tracks.live if not track.missed):
                gathering = gathered.setdefault(track, _Gathering())
                gathering.path.append((number, track.found.x_px, track.found.y_px))
                if track.changed and gathering.wants_a_look():
                    due.append(track)
            looks = pool.map(partial(look_at, measurer, frame), [track.found for track in due])
            for track, look in zip(due, looks, strict=True):
                gathered[track].add(look)
    for track, gathering in gathered.items():
        yield from _finished(track, gathering)


def _finished(track: Track, gathering: _Gathering) -> Iterator[tuple[Pass, SkinMap]]:
    mapped, width_px = gathering.mapped or lay_out(gathering.looks), track.width_px
    moved = np.linalg.norm(track.travel) > _PASSING * width_px
    if moved or mapped.surface.turned_deg > TURNING_DEG:
        yield Pass(track.start, track.travel, track.carried, width_px, gathering.path), mapped
