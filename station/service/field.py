"""A roller camera's picture, as millimetres along and across the chain."""

import cv2
import numpy as np

from station.config.line import Station
from station.config.rollers import Rollers
from station.errors import InputError
from station.line.surveys import Place
from station.vision.measure import width_of
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.rolling.survey import Found
from station.vision.traffic import DIRECTIONS


def place_of(found: Found, frame: Frame, optics: Optics, travel: str) -> Place:
    """Where a fruit lies over the chain, with the lens's distortion and perspective undone."""
    outline_mm, middle_mm = optics.to_mm(found.outline, frame)
    downstream = np.array(DIRECTIONS[travel])
    along_mm, across_mm = middle_mm @ downstream, middle_mm @ np.abs(downstream[::-1])
    size_mm = width_of(outline_mm), 2 * cv2.minEnclosingCircle(outline_mm)[1]
    return Place(float(along_mm), float(across_mm), *size_mm, found.cut, found.touching)


def check_field(rollers: Rollers, frame: Frame, optics: Optics, station: Station) -> None:
    """A cup that the picture does not show would seem to have lost its fruit."""
    travel = station.camera.travel
    corners_px = np.reshape(frame.box_of(station.roi_px), (2, 2))
    middle_px = frame.width_px / 2, frame.height_px / 2
    ends_mm = (corners_px - middle_px) * optics.least_mm_per_px()
    (back, on), (first, last) = ends_mm.T if DIRECTIONS[travel][0] else ends_mm.T[::-1]
    if (shown_mm := 2 * min(-back, on)) < rollers.view_mm:
        raise InputError(
            f"rollers.view_mm is {rollers.view_mm:g}, but the picture shows {max(shown_mm, 0):.0f} "
            "mm of chain about its middle. Lower it, or check the camera's travel and roi_px."
        )
    if outside := [mm for mm in rollers.lanes_mm if not first < mm < last]:
        raise InputError(
            f"rollers.lanes_mm has a lane at {outside[0]:g}, but the picture runs from {first:.0f} "
            f"to {last:.0f} mm. Measure the lanes from the picture's middle."
        )
