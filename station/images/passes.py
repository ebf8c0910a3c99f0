"""Each fruit's pass through a video: the way that it went, and its map."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count, cycle
from typing import NamedTuple

from station.forked import COPIES, Copy, Forked, Shelf, Shelved
from station.images.viewer import PIXEL_FORMAT, Mapped, Sights, Viewer
from station.parallel import keep_freed_memory
from station.vision.compiled import Bytes
from station.vision.measure import Measurer
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found
from station.vision.rolling.tracks import Track, Tracks
from station.vision.warm_up import warm_up

TURNING_DEG = 90  # perspective alone turns a fruit by less as it crosses the view
_PASSING = 0.5  # of its width: what neither moves this far nor turns is part of the scenery
_FRAMES_AHEAD = 2 * COPIES


class Pass(NamedTuple):
    """Places and shifts are complex numbers: x + iy, in pixels."""

    start: complex
    travel: complex
    """From where it was first whole to where it last was."""
    carried: complex
    """How far the carrier had moved at the start."""
    width_px: float
    path: list[tuple[int, float, float]]
    """The number of each frame that shows it, and its middle there."""


@dataclass
class _Followed:
    number: int
    viewer: Copy[Viewer]
    path: list[tuple[int, float, float]] = field(default_factory=list)


def passes(
    frames: Iterable[Bytes], measurer: Measurer, fruit_px: float, draws: bool
) -> Iterator[tuple[Pass, Mapped]]:
    """Each fruit that is seen whole in these BGR frames, in the order of leaving the view."""
    warm_up(measurer, PIXEL_FORMAT, rolling=True)
    keep_freed_memory()
    shelf = Shelf()
    with contextlib.ExitStack() as stack:
        viewer = Viewer(measurer, shelf, fruit_px, draws)
        viewers = [
            stack.enter_context(contextlib.closing(Forked(viewer, shelf))) for _ in range(COPIES)
        ]
        ending: deque[tuple[Pass, Future[Mapped]]] = deque()
        for each in _followed(_surveyed(frames, shelf, viewers), shelf, measurer, viewers):
            ending.append(each)
            while ending and ending[0][1].done():
                yield from _if_it_passed(*ending.popleft())
        for each in ending:
            yield from _if_it_passed(*each)


def _surveyed(
    frames: Iterable[Bytes], shelf: Shelf, viewers: Sequence[Copy[Viewer]]
) -> Iterator[tuple[Shelved, Sights]]:
    """A viewer works in order, so waiting for its survey also bounds the looks that it owes."""
    ahead: deque[tuple[Shelved, Future[Sights]]] = deque()
    for shelved, viewer in zip(map(shelf.put, frames), cycle(viewers)):
        ahead.append((shelved, viewer.call(Viewer.survey, shelved)))
        if len(ahead) > _FRAMES_AHEAD:
            oldest, seen = ahead.popleft()
            yield oldest, seen.result()
    yield from ((oldest, seen.result()) for oldest, seen in ahead)


def _followed(
    surveyed: Iterable[tuple[Shelved, Sights]],
    shelf: Shelf,
    measurer: Measurer,
    viewers: Sequence[Copy[Viewer]],
) -> Iterator[tuple[Pass, Future[Mapped]]]:
    tracks, followed, numbers = None, dict[Track, _Followed](), count()
    looking: deque[Future[None]] = deque()

    def ended(track: Track) -> tuple[Pass, Future[Mapped]]:
        fruit = followed.pop(track)
        passing = Pass(track.start, track.travel, track.carried, track.width_px, fruit.path)
        return passing, fruit.viewer.call(Viewer.lay_out, fruit.number)

    for index, (shelved, seen) in enumerate(surveyed):
        tracks = tracks or Tracks(
            Frame.of(shelf.get(shelved), PIXEL_FORMAT).box_of(measurer.region)
        )
        yield from map(ended, tracks.follow(seen))
        changed: dict[Copy[Viewer], list[tuple[int, Found]]] = defaultdict(list)
        for track in (track for track in tracks.live if not track.missed):
            if track not in followed:
                number = next(numbers)
                followed[track] = _Followed(number, viewers[number % len(viewers)])
            fruit = followed[track]
            fruit.path.append((index, track.found.x_px, track.found.y_px))
            if track.changed:
                changed[fruit.viewer].append((fruit.number, track.found))
        looking += [viewer.call(Viewer.offer, shelved, own) for viewer, own in changed.items()]
        while looking and looking[0].done():
            looking.popleft().result()
    yield from map(ended, list(followed))
    for each in looking:
        each.result()


def _if_it_passed(passing: Pass, mapping: Future[Mapped]) -> Iterator[tuple[Pass, Mapped]]:
    mapped, moved = mapping.result(), abs(passing.travel) > _PASSING * passing.width_px
    if moved or mapped.surface.turned_deg > TURNING_DEG:
        yield passing, mapped
