"""Render what docs/first-lot.md asks you to film, for a reader who has no fruit to hand.

python -m tools.pictures.practice FOLDER
"""

import argparse
import contextlib
import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from station.config.recipe import load_recipe
from station.images.pictures import as_bgr
from station.images.video import write_video
from station.sim.cups import Shown
from station.sim.layout import CUP_MM, simulated_rollers
from station.sim.orchard import Sides, pick
from station.sim.roller_frames import RollerFrames
from station.vision.compiled import Bytes

MM_PER_PX = 0.4
_WIDTH_PX, _HEIGHT_PX, _RATE = 1920, 1080, 30
_LANES, _ROWS, _SOUND_FRUIT = 3, 14, 24
_FILLED = 0.86  # of the cups
_STEP_MM = 20  # from frame to frame
_ROLL = 0.38  # of the chain's travel, at the skin: a whole turn across the picture
_STILL_PX = 300


class _Table:
    """A roller table under a phone."""

    def __init__(self, fruit: list[Sides], scratch: Path) -> None:
        config = simulated_rollers(load_recipe("apple"), rate_per_s=1, lanes=_LANES)
        assert config.rollers
        self.lanes_mm = config.rollers.lanes_mm
        frames = RollerFrames.write(scratch / "peels", fruit, config)
        self._sensor = replace(frames, mm_per_px=MM_PER_PX).open()

    def picture(self, chain_mm: float, shown: list[Shown], width: int, height: int) -> Bytes:
        raw = self._sensor((chain_mm, shown))
        left, top = (raw.pixels.shape[1] - width) // 2, (raw.pixels.shape[0] - height) // 2
        bgr = as_bgr(raw.pixels, raw.pixel_format)
        return np.ascontiguousarray(bgr[top : top + height, left : left + width])


@contextlib.contextmanager
def _table(fruit: list[Sides]) -> Iterator[_Table]:
    with tempfile.TemporaryDirectory() as scratch:
        yield _Table(fruit, Path(scratch))


def film(path: Path) -> None:
    """A lot of apples in the simulator's usual mix of conditions."""
    rng = np.random.default_rng(0)
    cups = [(row, lane) for row in range(_ROWS) for lane in range(_LANES) if rng.random() < _FILLED]
    _film(path, pick("apple", len(cups), sides=2, seed=0), cups)


def film_sound(path: Path) -> None:
    _film(path, _sound_apples(), [divmod(number, _LANES) for number in range(_SOUND_FRUIT)])


def _sound_apples() -> list[Sides]:
    """None of them is in the lot."""
    picked = pick("apple", 3 * _SOUND_FRUIT, sides=2, seed=1)
    return [sides for sides in picked if not any(side.spots for side in sides)][:_SOUND_FRUIT]


def _film(path: Path, fruit: list[Sides], cups: list[tuple[int, int]]) -> None:
    """Each fruit's cup is a row and a lane."""
    rows, first_row = 1 + max(row for row, _ in cups), 5

    def frames(rollers: _Table) -> Iterator[Bytes]:
        for chain_mm in np.arange(0, (rows + 2 * first_row) * CUP_MM, _STEP_MM).tolist():
            shown = []
            for number, (row, lane) in enumerate(cups):
                along_mm = chain_mm - (first_row + row) * CUP_MM
                turned = _ROLL * along_mm / (fruit[number][0].diameter_mm / 2)
                if abs(along_mm) < first_row * CUP_MM:
                    shown.append(Shown(number, along_mm, rollers.lanes_mm[lane], turned))
            yield rollers.picture(chain_mm, shown, _WIDTH_PX, _HEIGHT_PX)

    with _table(fruit) as rollers:
        write_video(path, frames(rollers), _RATE)


def photograph(folder: Path) -> None:
    """The sound apples, one to a picture; and the bare rollers."""
    fruit = _sound_apples()
    stills: dict[str, tuple[float, list[Shown]]] = {
        f"{number + 1}.jpg": (0.0, [Shown(number, 0, 0, math.tau * number / len(fruit))])
        for number in range(len(fruit))
    } | {f"empty/{third + 1}.jpg": (third * CUP_MM / 3, []) for third in range(3)}
    (folder / "empty").mkdir(parents=True, exist_ok=True)
    with _table(fruit) as rollers:
        for name, (chain_mm, shown) in stills.items():
            cv2.imwrite(folder / name, rollers.picture(chain_mm, shown, _STILL_PX, _STILL_PX))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    photograph(folder / "sound")
    film(folder / "lot.mp4")
    film_sound(folder / "sound.mp4")
    print(f"{folder} has lot.mp4 and sound.mp4, at {MM_PER_PX} mm a pixel, and sound/.")


if __name__ == "__main__":
    main()
