"""A recorded fruit measured again from its stored pictures, as another model would see it."""

from dataclasses import replace

from station.config.calibration import MAX_MM_PER_PX, MIN_MM_PER_PX, Calibration
from station.records.browse import Fruit
from station.records.outlines import decoded, polygons_of
from station.vision.features.shape import width_of
from station.vision.measure import WORKING_MM_PER_PX, Inspection, Measurer
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame


def remeasured(fruit: Fruit, measurer: Measurer) -> list[Inspection]:
    """One for each picture; none unless every one of them can be read."""
    inspections = []
    for picture in fruit["pictures"]:
        pixels, outlines = decoded(picture["jpeg"]), polygons_of(picture["outline"])
        if pixels is None or not outlines:
            return []
        # A picture is the crop as it was measured: evenly lit, and at the model's own scale.
        mm_per_px = WORKING_MM_PER_PX if measurer.scaled else 0
        mm_per_px = mm_per_px or (fruit["diameter_mm"] or 0) / width_of(outlines[0])
        known = MIN_MM_PER_PX <= mm_per_px <= MAX_MM_PER_PX
        optics = Optics(Calibration(mm_per_px=mm_per_px)) if known else None
        frame = Frame.of(pixels, "BGR8")
        inspections.append(replace(measurer, optics=optics).of_outline(frame, outlines[0]))
    return inspections
