"""Following fruit by their places alone, on made-up sightings."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from station.vision.rolling.survey import Found
from station.vision.rolling.tracks import Tracks

LENGTH_PX, PITCH_PX = 1600, 125


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 6), st.floats(0.3, 1), st.floats(8, 150))
def test_each_fruit_is_one_track_through_gaps_pauses_and_lost_frames(seed, lanes, filled, step_px):
    rng = np.random.default_rng(seed)
    cups = [(cup, lane) for cup in range(25) for lane in range(lanes) if rng.random() < filled]
    widths, colours = rng.uniform(80, 110, len(cups)), rng.uniform(60, 200, (len(cups), 3, 1))
    tracks, belt_px, known = Tracks((0, 0, LENGTH_PX, lanes * PITCH_PX)), 0.0, {}
    while belt_px < LENGTH_PX + 26 * PITCH_PX:
        belt_px += step_px * rng.choice([0, 1, 2], p=[0.1, 0.85, 0.05])
        seen = []
        for number, (cup, lane) in enumerate(cups):
            x, y = belt_px - cup * PITCH_PX, (lane + 0.5) * PITCH_PX
            if widths[number] / 2 < x < LENGTH_PX - widths[number] / 2:
                seen.append((Found(number, x, y, widths[number], False, False), colours[number]))
        tracks.follow(seen)
        for track in (track for track in tracks.live if not track.missed):
            assert known.setdefault(track.found.outline, track) is track
    assert len({*known.values()}) == len(cups)
