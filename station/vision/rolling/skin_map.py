"""One fruit's views, laid on one map of its skin."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.drawing import from_planes, trace_defects
from station.vision.features.colour import IS_GREEN, IS_RED
from station.vision.features.shape import width_of
from station.vision.rolling import globe
from station.vision.rolling.dimensions import equator_and_height_mm, stem_axis
from station.vision.rolling.look import Look
from station.vision.rolling.marks import Marks, marks_of
from station.vision.rolling.poses import poses_of, turned
from station.vision.rolling.turning import Basis, Step, steps_between
from station.vision.skin.kinds import DEFECT_NAMES, FIRST_DEFECT, Kind
from station.vision.view import Surface, View

_MOST_FLAWED = 1 / 3  # of the views: so few are left out, and any more are the fruit's own doubt
_BADLY_OUTLINED = 0.78  # of the fruit's usual width. A lemon seen end on has 0.85.
_ENOUGH = math.radians(540)
_OF_A_STILL_FRUIT = 5  # views
_UNSEEN = 60  # grey


@dataclass(frozen=True)
class SkinMap:
    looks: Sequence[Look]
    """Those that were used, in order."""
    surface: Surface
    poses: Array
    kinds: Bytes
    """Each cell's kind of defect, or 0."""

    @property
    def views(self) -> tuple[View, ...]:
        return tuple(look.view for look in self.looks)

    def unrolled(self, height_px: int) -> Bytes:
        """The skin in BGR, twice as long as high, with a line round each defect."""
        planes = [look.crop.unfiltered for look in self.looks]
        facing, rgb = globe.project(self.looks, self.poses, planes, height_px)
        rgb[:, ~facing.any(axis=0)] = _UNSEEN
        picture = from_planes(rgb.reshape(3, height_px, -1))
        size, kinds = picture.shape[1::-1], self.kinds.reshape(globe.ROWS, -1)
        trace_defects(picture, cv2.resize(kinds, size, interpolation=cv2.INTER_NEAREST_EXACT))
        return picture


def lay_out(looks: Sequence[Look]) -> SkinMap:
    """Map one fruit from its views in order, of which some may be missing or repeated."""
    looks = _trusted(looks)
    steps, prints = steps_between([look.print for look in looks])
    still = [False, *(step.basis == Basis.STILL for step in steps)]
    poses, angles, runs = poses_of(steps, prints), turned(steps), _runs(steps, looks)
    kept = [i for i, repeat in enumerate(still) if not repeat and angles[i] < _ENOUGH]
    if len(kept) == 1:
        kept = list(range(0, len(looks), -(-len(looks) // _OF_A_STILL_FRUIT)))
    used, poses = [looks[i] for i in kept], poses[kept]
    hue_planes = [look.crop.hues for look in used]
    facing, (hues,) = globe.project(used, poses, hue_planes)
    seen = globe.SHARES * facing.any(axis=0)
    seen_pct, turned_deg = 100 * float(seen.sum()), math.degrees(angles[-1])
    if any(step.basis == Basis.DOUBTED for step in steps):
        # A guess may place a mark, but no skin counts as seen on the strength of a doubtful one.
        sure = [step._replace(turn=step.turn * (step.basis != Basis.DOUBTED)) for step in steps]
        surely, _ = globe.project(used, poses_of(sure, prints)[kept], hue_planes)
        seen_pct = min(seen_pct, 100 * float(globe.SHARES @ surely.any(axis=0)))
    if any(step.basis == Basis.UNKNOWN for step in steps) or not seen.any():
        unmapped = Surface(len(looks), seen_pct, turned_deg)
        return SkinMap(used, unmapped, poses, np.zeros(globe.CELLS, np.uint8))

    axis = stem_axis(used, poses)
    marks = marks_of(used, poses, facing, [slice(*np.searchsorted(kept, r)) for r in runs], axis)
    areas = sum((mark.by_kind for mark in marks.each), np.zeros(used[0].kinds))
    # The band that a whole turn shows is taken to be like the part of it that was seen.
    pcts = np.minimum(100 * areas / min(seen.sum() / globe.BAND, 1), 100).tolist()
    figures = _defects(used, marks, pcts) | _colours(hues, seen / seen.sum())
    figures["diameter_mm"], figures["height_mm"] = equator_and_height_mm(used, poses, axis)
    names = (name for name, _ in used[0].view.own_kinds)
    own_kinds = tuple(zip(names, pcts[len(Kind) :], strict=True))
    surface = Surface(len(looks), seen_pct, turned_deg, figures, own_kinds)
    return SkinMap(used, surface, poses, marks.kinds)


def _trusted(looks: Sequence[Look]) -> Sequence[Look]:
    whole = [look for look in looks if not look.view.cut] or looks
    least_px = _BADLY_OUTLINED * statistics.median(width_of(look.outline) for look in whole)
    whole = [look for look in whole if width_of(look.outline) > least_px]
    clear = [look for look in whole if not (look.view.flaw or look.view.touching)]
    return clear if len(whole) - len(clear) <= _MOST_FLAWED * len(whole) else whole


def _runs(steps: Sequence[Step], looks: Sequence[Look]) -> list[tuple[int, int]]:
    """The first view, and the one past the last, of each stretch in which views may clear others.

    A wrong guess would lay one mark in two places, and each view would then clear the other's.
    """
    marked = [bool(look.defects.found) for look in looks]
    breaks = (i for i, step in enumerate(steps, 1) if step.is_guess and marked[i - 1] and marked[i])
    return list(pairwise([0, *breaks, len(looks)]))


def _defects(looks: Sequence[Look], marks: Marks, pcts: list[float]) -> dict[str, float | None]:
    radii_mm = [look.crop.radius * look.crop.grid.step_px * look.mm_per_px for look in looks]
    radius_mm, areas = statistics.median(radii_mm), [mark.area for mark in marks.each]
    skin_mm2 = 4 * math.pi * radius_mm**2
    figures = {
        "defect_pct": min(sum(pcts), 100),
        "defect_count": float(sum(mark.defects for mark in marks.each)),
        "defect_mm2": sum(areas) * skin_mm2,
        "defect_largest_mm2": max(areas, default=0) * skin_mm2,
        "defect_length_mm": max((mark.length for mark in marks.each), default=0) * radius_mm,
    } | {f"{name}_pct": pct for name, pct in zip(DEFECT_NAMES, pcts[FIRST_DEFECT:], strict=False)}
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def _colours(hues: Bytes, shares: Array) -> dict[str, float | None]:
    pcts = 100 * np.bincount(hues, shares, len(IS_RED))
    return {"blush_pct": float(pcts @ IS_RED), "green_pct": float(pcts @ IS_GREEN)}
