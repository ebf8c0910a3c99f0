"""Fruit followed across a free-running camera's frames.

Each frame is placed on the belt by its time. A fruit then has the same coordinate in every
frame, however the belt moves, so it is counted once though a detection drops out.
"""

import math
from dataclasses import dataclass

from station.config.line import LineConfig
from station.line.clocks import BoardClock, Odometer
from station.line.fruit import Sighting
from station.line.matching import Placer
from station.line.messages import TAGS
from station.line.tracker import Tracker
from station.vision.traffic import Span, Traffic

_SHARED = 0.3  # of the shorter of two sightings: any more overlap, and they are one object


@dataclass(slots=True)
class _Track:
    front_mm: float
    rear_mm: float
    seen: bool = True
    """False for a stretch of belt that no frame showed."""
    best: Sighting | None = None
    off_centre_mm: float = math.inf
    past_centre: bool = False
    reported: bool = False

    @property
    def middle_mm(self) -> float:
        return (self.front_mm + self.rear_mm) / 2


class FreeRun:
    def __init__(
        self, station: int, config: LineConfig, tracker: Tracker, odometer: Odometer
    ) -> None:
        self._config, self._tracker = config, tracker
        self._offset_mm = config.stations[station].offset_mm
        self._counts_fruit = station == 0 and config.photo_eye is None
        self._frames = Placer[Sighting](odometer, config.placing_mm)
        self._tracks: list[_Track] = []
        self._seen_to_mm = -math.inf
        self._tag = 0

    def restart(self) -> None:
        self._frames.clear()
        self._tracks.clear()
        self._seen_to_mm = -math.inf

    def offer(self, sighting: Sighting) -> None:
        self._frames.offer(sighting)

    def advance(self, clock: BoardClock) -> None:
        """Take in each frame as soon as the board has said where the belt was at the time."""
        for position_mm, frame in self._frames.placed(clock):
            if frame.traffic:
                self._take_in(frame, frame.traffic, position_mm - self._offset_mm)

    def _take_in(self, frame: Sighting, traffic: Traffic, centre_mm: float) -> None:
        """`centre_mm` is the coordinate of whatever was in the middle of the view."""
        from_mm, to_mm = centre_mm - traffic.reach_mm, centre_mm + traffic.reach_mm
        if to_mm < self._seen_to_mm - self._config.belt.tolerance_mm:
            return  # a frame that was overtaken by later ones
        if from_mm > self._seen_to_mm:
            self._tracks.append(_Track(self._seen_to_mm, from_mm, seen=False))
        self._seen_to_mm = max(self._seen_to_mm, to_mm)
        for span in traffic.others:
            self._track(span, centre_mm)
        if span_mm := traffic.subject:
            track, past_mm = self._track(span_mm, centre_mm), sum(span_mm) / 2
            if abs(past_mm) < track.off_centre_mm and not track.reported:
                track.front_mm, track.rear_mm = centre_mm - span_mm[1], centre_mm - span_mm[0]
                track.best, track.off_centre_mm = frame, abs(past_mm)
            track.past_centre |= past_mm >= 0

        self._tracks.sort(key=lambda track: track.front_mm)
        waiting_mm = self._seen_to_mm
        for track in (track for track in self._tracks if not track.reported):
            leaving = track.front_mm <= from_mm and track.best
            if not (
                track.past_centre or leaving or track.rear_mm <= from_mm + traffic.reach_mm / 2
            ):
                waiting_mm = track.front_mm
                break
            track.reported = True
            self._report(track)
        if self._counts_fruit:
            self._tracker.known_mm = waiting_mm
        forget_mm = from_mm - self._config.belt.max_fruit_mm
        self._tracks = [t for t in self._tracks if not t.reported or t.rear_mm > forget_mm]

    def _track(self, span_mm: Span, centre_mm: float) -> _Track:
        """The track that a sighting belongs to, which is new if there is none."""
        front_mm, rear_mm = centre_mm - span_mm[1], centre_mm - span_mm[0]
        for track in (track for track in self._tracks if track.seen):
            shorter_mm = min(rear_mm - front_mm, track.rear_mm - track.front_mm)
            overlap_mm = min(rear_mm, track.rear_mm) - max(front_mm, track.front_mm)
            # A sliver at the frame's edge is placed badly, so for one it is enough to be near.
            if overlap_mm > _SHARED * shorter_mm - (15 if shorter_mm < 20 else 0):
                if track.best is None:
                    track.front_mm = min(track.front_mm, front_mm)
                    track.rear_mm = max(track.rear_mm, rear_mm)
                return track
        self._tracks.append(_Track(front_mm, rear_mm))
        return self._tracks[-1]

    def _report(self, track: _Track) -> None:
        tracker = self._tracker
        if self._counts_fruit and not track.seen:
            tracker.obstruct(track.front_mm, track.rear_mm)
        elif self._counts_fruit:
            self._tag = self._tag % (TAGS - 1) + 1
            tracker.complete(tracker.enter(self._tag, track.front_mm), track.rear_mm)
        if track.best:
            within_mm = (track.rear_mm - track.front_mm) / 2
            near = [
                f
                for f in tracker.on_belt.values()
                if abs(f.middle_mm - track.middle_mm) < within_mm
            ]
            if len(near) == 1:  # two would be crowded, and rechecked for want of this view
                tracker.see(near[0], track.best)
