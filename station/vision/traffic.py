"""Where things lie along the belt in a free-running frame, so that fruit can be followed."""

from dataclasses import dataclass

import cv2
import numpy as np

from station.vision.compiled import Floats
from station.vision.measure import Inspection
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame

DIRECTIONS = {"right": (1, 0), "left": (-1, 0), "down": (0, 1), "up": (0, -1)}

type Span = tuple[float, float]
"""An object's upstream and downstream ends, in mm past the middle of the view."""


@dataclass(frozen=True, slots=True)
class Traffic:
    reach_mm: float
    """The view takes in this much of the belt on each side of its middle."""
    subject: Span | None
    """The fruit that was measured, unless the frame's edge cuts it."""
    others: tuple[Span, ...]


def see_traffic(inspection: Inspection, frame: Frame, optics: Optics, travel: str) -> Traffic:
    downstream = np.array(DIRECTIONS[travel])

    def span(outline: Floats) -> Span:
        outline_mm, middle_mm = optics.to_mm(outline, frame)
        along_mm = (outline_mm + middle_mm) @ downstream
        return float(along_mm.min()), float(along_mm.max())

    overview, outline = inspection.overview, inspection.outline
    assert overview
    others = [overview.grid.to_frame(blob[:, 0]) for blob in overview.blobs]
    if outline is not None:  # its own blobs, which have its stem on them too
        others = [
            o for o in others if cv2.pointPolygonTest(outline, o.mean(axis=0).tolist(), False) < 0
        ]
        others += [outline] if inspection.view.cut else []
    # A region of interest may lie to one side of the frame's middle, from which spans count.
    corners = np.reshape(overview.grid.box_px, (2, 2)) - (frame.width_px / 2, frame.height_px / 2)
    reach_px = max(np.abs(corners @ downstream).min() * (np.prod(corners @ downstream) < 0), 0)
    subject = None if outline is None or inspection.view.cut else span(outline)
    return Traffic(float(reach_px * optics.least_mm_per_px()), subject, tuple(map(span, others)))
