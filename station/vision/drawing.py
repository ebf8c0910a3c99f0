"""Pictures of what was measured."""

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.measure import Inspection
from station.vision.pixels.frame import Frame
from station.vision.pixels.masks import fill_polygon
from station.vision.pixels.sampling import Grid, sample

BACKGROUND, SOUND, DEFECT = 0, 1, 2
_OUTLINE_BGR, _DEFECT_BGR, _POLE_BGR = (255, 220, 0), (255, 0, 255), (255, 255, 255)
_SHIFT = 4  # OpenCV draws at sub-pixel positions given in fixed point


def label_image(inspection: Inspection, frame: Frame) -> Bytes:
    """BACKGROUND, SOUND or DEFECT for each pixel of the frame."""
    labels = np.zeros((frame.height_px, frame.width_px), np.uint8)
    if inspection.outline is None or inspection.crop is None or inspection.defects is None:
        return labels
    fill_polygon(inspection.outline - np.float32(0.5), labels)
    to_frame = inspection.crop.grid.affine()
    defects = cv2.warpAffine(inspection.defects.mask * 255, to_frame, labels.shape[::-1])
    labels[(defects > 127) & (labels == SOUND)] = DEFECT
    return labels


def annotated(inspection: Inspection, frame: Frame, side_px: int = 480) -> Bytes:
    """A BGR picture of the fruit with its outline, defects and pole, or of an empty frame."""
    if inspection.crop is None:
        box = Grid(0.0, 0.0, 1.0, frame.width_px, frame.height_px)
    else:
        box = inspection.crop.grid
    zoom = side_px / max(box.width, box.height)
    size = (max(round(side * zoom), 1) for side in (box.width, box.height))
    grid = Grid(box.left_px, box.top_px, box.step_px / zoom, *size)
    return draw_findings(inspection, sample(frame, grid), grid)


def draw_findings(inspection: Inspection, rgb: Bytes, grid: Grid) -> Bytes:
    """Draw on (3, height, width) planes that lie on `grid`, and return them as BGR."""
    picture = np.ascontiguousarray(rgb[::-1].transpose(1, 2, 0))
    crop, defects = inspection.crop, inspection.defects
    if inspection.outline is None or crop is None or defects is None:
        return picture

    def trace(points: Array, colour: tuple[int, int, int]) -> None:
        fixed = np.round(grid.from_frame(points) * 2**_SHIFT).astype(np.int32)
        cv2.polylines(picture, [fixed], True, colour, 1 + grid.width // 400, cv2.LINE_AA, _SHIFT)

    trace(inspection.outline, _OUTLINE_BGR)
    for contour in cv2.findContours(defects.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        trace(crop.grid.to_frame(contour[:, 0]), _DEFECT_BGR)
    if pole := defects.pole:
        turn = np.linspace(0, 2 * np.pi, 24)
        ring = (pole.x, pole.y) + pole.core_radius * np.column_stack([np.cos(turn), np.sin(turn)])
        trace(crop.grid.to_frame(ring), _POLE_BGR)
    return picture
