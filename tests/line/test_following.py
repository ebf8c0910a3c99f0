"""Free-running cameras, with and without a photo-eye."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.config.calibration import Calibration
from station.sim.fruit import Fruit
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.traffic import Traffic, see_traffic
from tests.line.bench import KINDS, Orchard, apple_grader, view_of, virtual_line
from tests.support import SMALL, marked, photo

REACH_MM = 72


class Filmed(Orchard):
    """Each frame misses each fruit by chance, and places the others to a millimetre."""

    def __init__(self, seed=0, dropout=0.0):
        super().__init__(seed)
        self._chance, self._dropout = random.Random(seed), dropout

    def look(self, exposure):
        subject, view, others = None, view_of(None), []
        for past_mm, number in exposure.in_view:
            past_mm, half_mm = past_mm + self._chance.uniform(-1, 1), self.diameter_mm(number) / 2
            span = max(past_mm - half_mm, -REACH_MM), min(past_mm + half_mm, REACH_MM)
            if span[1] - span[0] < 5 or self._chance.random() < self._dropout:
                continue
            if subject is None and abs(past_mm) + half_mm < REACH_MM:
                subject, view = span, view_of(self.earns(number))
            else:
                others.append(span)
        return (view,), Traffic(REACH_MM, subject, tuple(others))


class Rendered(Orchard):
    def look(self, exposure):
        placed = [
            (marked(KINDS[self.earns(number)], diameter_mm=self.diameter_mm(number)), -past_mm, 0)
            for past_mm, number in exposure.in_view
            if abs(past_mm) < 125
        ]
        frame, measurer = Frame.of(photo(*placed), "BGR8"), apple_grader().measurer
        inspection = measurer.inspect(frame)
        return (inspection.view,), see_traffic(inspection, frame, measurer.optics, "left")


def filmed_line(harvest, eye=False, frame_rate=40, **settings):
    camera = {
        "driver": "simulated",
        "trigger": "free",
        "delay_ms": (0, 1),
        "frame_rate": frame_rate,
    }
    stations = [
        {"offset_mm": offset, "camera": camera, "calibration": "any"} for offset in (150, 350)
    ]
    photo_eye = {"debounce_ms": 0} if eye else None
    return virtual_line(harvest, rate=3, stations=stations, photo_eye=photo_eye, **settings)


@pytest.mark.parametrize("eye", [False, True])
def test_rendered_fruit_are_followed_from_their_pictures_alone(eye):
    line = filmed_line(Rendered(), eye, frame_rate=25)
    assert len(list(line.sort(8))) == 8
    assert line.rig.tally.as_commanded == 8


@given(st.integers(0, 10**6), st.booleans(), st.floats(0, 0.3))
@settings(max_examples=25)
def test_each_fruit_is_counted_once_through_dropouts_stops_and_lost_frames(seed, eye, dropout):
    faults = {
        "belt_stop": 0.2,
        "speed_change": 0.2,
        "lost_frame": 0.1,
        "doubled_frame": 0.05,
        "late_frame": 0.02,
    }
    line = filmed_line(Filmed(seed, dropout), eye, seed=seed, faults=faults)
    assert len(list(line.sort(20))) == 20
    assert (line.rig.tally.misrouted, line.rig.tally.as_commanded >= 10) == (0, True)


@given(st.integers(0, 10**6))
@settings(max_examples=15)
def test_close_fruit_and_a_blind_spell_misroute_nothing(seed):
    class Blinded(Filmed):
        def look(self, exposure):
            return ((), None) if exposure.time_s % 3 < 0.5 else super().look(exposure)

    line = filmed_line(Blinded(seed), seed=seed, faults={"close_pair": 0.3})
    list(line.sort(24))
    assert (line.rig.tally.misrouted, line.rig.tally.as_commanded > 0) == (0, True)


def test_a_fruit_is_placed_along_the_direction_of_travel():
    frame = Frame.of(photo((Fruit(60), 0, 12)), "BGR8")
    inspection, optics = (
        apple_grader().measurer.inspect(frame),
        Optics(Calibration(mm_per_px=SMALL.mm_per_px)),
    )
    assert see_traffic(inspection, frame, optics, "down").subject == pytest.approx(
        (-18, 42), abs=0.5
    )
    assert see_traffic(inspection, frame, optics, "up").subject == pytest.approx((-42, 18), abs=0.5)
