"""Fruit followed from frame to frame by the pictures alone, where no encoder says how they moved.

All that moves, moves alike. So each frame asks one question: which shift explains it best?
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from station.vision.compiled import Array
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Box, Grid, sample
from station.vision.rolling.survey import Found

_GLIMPSE_PX, _GLIMPSED = 12, 0.68  # a square of this much of a fruit's width lies within it
# Distances are in fruit widths, and differences between glimpses in grey levels.
_IN_PLACE, _UNCHANGED = 0.02, 2.0
_REACH = 0.45  # from where it was expected. Perspective and hops take some of this.
_OTHER_SIZE, _OTHER_COLOUR = 0.25, 120  # differences that each cost a match half of its worth
# Beside a perfect match, which is worth 1.
_UNEXPLAINED = 0.5  # a fruit that vanishes or appears in mid-view
_CHANGE_OF_PACE = 0.15  # for each width by which a shift differs from the last
_BACKWARDS = 2.0
_MARGIN = 0.6  # from the view's edge, within which a fruit may not be whole
_CANDIDATES = 32
_FORGOTTEN = 60  # frames in which it is not seen and nothing moves


def glimpse(frame: Frame, found: Found) -> Array:
    """A few pixels of a fruit's middle, to tell it from its neighbours and see it change."""
    side = _GLIMPSED * found.width_px
    corner = found.x_px - side / 2, found.y_px - side / 2
    grid = Grid(*corner, side / _GLIMPSE_PX, _GLIMPSE_PX, _GLIMPSE_PX)
    return sample(frame, grid).reshape(3, -1).astype(np.float32)


@dataclass(eq=False)
class Track:
    """Places and shifts are complex numbers: x + iy, in pixels."""

    found: Found
    glimpse: Array
    """As it was when it last moved or changed."""
    carried: complex
    """How far the carrier had moved when it was first seen."""
    start: complex = field(init=False)
    width_px: float = field(init=False)
    """A running mean, which one bad outline does not upset."""
    place: complex = field(init=False)
    """Where it is, or is expected to be if it was not seen."""
    missed: int = 0
    changed: bool = True

    def __post_init__(self) -> None:
        self.place = self.start = _place(self.found)
        self.width_px = self.found.width_px

    def move_to(self, found: Found, glimpsed: Array) -> None:
        self.found, self.glimpse, self.place = found, glimpsed, _place(found)
        self.width_px += (found.width_px - self.width_px) / 4
        self.missed, self.changed = 0, True

    @property
    def travel(self) -> complex:
        return _place(self.found) - self.start


class Tracks:
    def __init__(self, box: Box) -> None:
        self.live: list[Track] = []
        self._box, self._carried, self._shift = box, 0j, 0j

    def follow(self, seen: Sequence[tuple[Found, Array]]) -> list[Track]:
        """Take in a frame's whole fruit and their glimpses. Return the tracks that have ended."""
        moving, rest = list(self.live), list(seen)
        for track in self.live:
            track.changed, track.missed = False, track.missed + 1
            same = next((i for i, each in enumerate(rest) if _is_as_was(track, *each)), None)
            if same is not None:
                track.missed = 0
                moving.remove(track)
                del rest[same]
        paused = not rest and len(moving) < len(self.live)
        shift, pairs = (0j, {}) if paused else self._explain(moving, rest)
        self._carried += shift
        for i, track in enumerate(moving):
            track.place += shift
            if i in pairs:
                track.move_to(*rest[pairs[i]])
        for found, glimpsed in (each for j, each in enumerate(rest) if j not in pairs.values()):
            # What lies on a known fruit is a piece of it, in a frame that outlined it badly.
            if all(abs(_place(found) - t.place) > t.width_px / 2 for t in self.live):
                self.live.append(Track(found, glimpsed, self._carried))
        ended = [t for t in self.live if t.missed > _FORGOTTEN or not self._within(t.place, 0)]
        self.live = [track for track in self.live if track not in ended]
        return ended

    def _explain(
        self, tracks: list[Track], seen: list[tuple[Found, Array]]
    ) -> tuple[complex, dict[int, int]]:
        """The shift, and which fruit each track has become."""
        if not (tracks and seen):
            return self._shift, {}
        was, now = np.array([t.place for t in tracks]), np.array([_place(f) for f, _ in seen])
        widths = [track.width_px for track in tracks]
        width, moves = median(widths), now - was[:, None]
        resized = np.abs(np.log([found.width_px for found, _ in seen] / np.array(widths)[:, None]))
        colours = np.mean([track.glimpse for track in tracks], axis=2)
        recoloured = np.linalg.norm(
            np.mean([g for _, g in seen], axis=2) - colours[:, None], axis=2
        )
        likeness = np.maximum(1 - (resized / _OTHER_SIZE + recoloured / _OTHER_COLOUR) / 2, 0.1)

        # The candidates are the last shift, and the moves that most fruit may have made.
        shifts = np.append(self._shift, self._commonest(moves.ravel(), width))
        misses = (moves - shifts[:, None, None]) / (_REACH * width)
        worth = likeness * np.maximum(1 - misses.real**2 - misses.imag**2, 0)
        matched = worth.max(axis=2)
        vanished = self._within(was + shifts[:, None], _MARGIN * width) & (matched == 0)
        appeared = self._within(now - shifts[:, None], _MARGIN * width) & ~worth.any(axis=1)
        scores = matched.sum(axis=1) - _UNEXPLAINED * (vanished.sum(axis=1) + appeared.sum(axis=1))
        scores -= _CHANGE_OF_PACE * np.abs(shifts - self._shift) / width
        heading = self._carried / max(abs(self._carried), width)
        scores -= _BACKWARDS * ((shifts * heading.conjugate()).real < -_REACH * width)

        best, pairs = worth[scores.argmax()], {}
        while best.flat[at := int(best.argmax())]:
            i, j = divmod(at, len(seen))
            pairs[i], best[i], best[:, j] = j, 0, 0
        if not pairs:
            return complex(shifts[scores.argmax()]), {}
        made = [complex(moves[pair]) for pair in pairs.items()]
        self._shift = complex(
            median(each.real for each in made), median(each.imag for each in made)
        )
        return self._shift, pairs

    def _commonest(self, moves: Array, width: float) -> Array:
        moves = moves[np.argsort(np.abs(moves - self._shift))]
        cells = np.round(moves / (_REACH * width / 2))
        _, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
        return np.asarray(moves[firsts[np.lexsort((firsts, -counts))[:_CANDIDATES]]])

    def _within(self, places: Any, margin: float) -> Any:
        (left, top, right, bottom), x, y = self._box, places.real, places.imag
        return (
            (left + margin < x) & (x < right - margin) & (top + margin < y) & (y < bottom - margin)
        )


def _place(found: Found) -> complex:
    return complex(found.x_px, found.y_px)


def _is_as_was(track: Track, found: Found, glimpsed: Array) -> bool:
    was, reach = track.found, _IN_PLACE * found.width_px
    in_place = abs(found.x_px - was.x_px) < reach and abs(found.y_px - was.y_px) < reach
    return in_place and float(np.abs(glimpsed - track.glimpse).mean()) < _UNCHANGED
