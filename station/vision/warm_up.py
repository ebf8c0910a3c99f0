"""Compile or load every kernel before the first fruit needs one."""

from dataclasses import replace

import numpy as np

from station.config.calibration import Calibration
from station.vision.features.shape import extent_along, middle_of, width_of
from station.vision.finding.finder import fruit_odds
from station.vision.measure import Measurer
from station.vision.networks import FINDER_FILE
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.rolling.globe import on_globe
from station.vision.rolling.look import look_at
from station.vision.rolling.skin_map import lay_out
from station.vision.rolling.survey import survey
from station.vision.sample_fruit import sample_frame
from station.vision.skin.colours import foreign_skin
from station.vision.skin.defects import find_defects
from station.vision.skin.kinds import Kind
from station.vision.skin.spots import crisp_spots, finely_sized

_WARM_UP_PX = 320, 240
_MM_PER_PX = 0.45  # at which that frame's fruit is an apple's size


def warm_up(measurer: Measurer, pixel_format: str = "BayerRG8", rolling: bool = False) -> None:
    """Measure a made-up fruit, with samples of this format's size."""
    # The line's own calibration and least size of fruit may not suit this frame.
    optics = Optics(Calibration(mm_per_px=_MM_PER_PX))
    any_size = measurer.segmentation.model_copy(update={"min_frame_pct": 1})
    measurer = replace(measurer, segmentation=any_size, optics=optics, region=None)
    pixels = sample_frame(*_WARM_UP_PX, pixel_format)
    frame = Frame.of(pixels, pixel_format)
    inspection = measurer.inspect(frame)
    skin, outline = inspection.skin, inspection.outline
    assert inspection.overview and skin and outline is not None
    # The rest are steps that only some fruit take.
    fruit_odds(inspection.overview.planes, measurer.networks / FINDER_FILE)
    decayed = np.zeros_like(skin.chances)
    decayed[Kind.DECAY] = 1
    find_defects(skin.crop, skin.shading, decayed, None, ())
    foreign_skin(skin.crop, skin.shading, ())
    for spot in crisp_spots(skin.crop, skin.shading, skin.chances):
        finely_sized(spot, skin.crop, skin.shading)
    skin.crop.grid.from_frame(outline)
    extent_along(outline, 1.0, 0.0)
    middle_of(outline)
    if rolling:
        look = look_at(measurer, frame, survey(measurer, frame, width_of(outline)))[0]
        on_globe(0.0, 0.0, look.to_crop, np.eye(3))
        prints = (np.roll(look.print, 5 * i, axis=1) * (look.print != 0) for i in range(6))
        lay_out([look._replace(print=each) for each in prints])
        lay_out([look]).unrolled(16)
