"""A video is read in its true colours, or refused. `clips/make.sh` made the files."""

from pathlib import Path

import pytest

from station import InputError
from station.images.video import Video

CLIPS = Path(__file__).with_name("clips")
RED, GREEN = (35, 50, 180), (50, 170, 140)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hlg.mov", "is HDR video (HLG)"),
        ("hlg-8-bit.mp4", "is HDR video (HLG)"),
        ("pq-full-range.mp4", "is HDR video (PQ)"),
        ("hlg.mkv", "is 10-bit video and may be HDR"),
        ("p3.mp4", "the wide colours of Display P3"),
    ],
)
def test_hdr_and_wide_colours_are_refused_with_the_cause_and_the_remedy(name, cause):
    with pytest.raises(InputError, match="Switch HDR video off") as refusal:
        Video(CLIPS / name)
    assert cause in str(refusal.value)


@pytest.mark.parametrize("name", ["sdr.mkv", "sdr-10-bit.mov", "sdr-full-range.mp4"])
def test_any_other_keeps_its_colours(name):
    pixels = next(iter(Video(CLIPS / name))).pixels.astype(int)
    assert [*pixels[16, 16], *pixels[16, 48]] == pytest.approx([*RED, *GREEN], abs=4)


def test_a_phones_rotation_is_applied():
    pixels = next(iter(Video(CLIPS / "sdr-turned.mp4"))).pixels.astype(int)
    assert [*pixels[48, 16], *pixels[16, 16]] == pytest.approx([*RED, *GREEN], abs=4)
