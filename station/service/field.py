"""A roller camera's picture, as millimetres along and across the chain."""

import cv2
import numpy as np

from station.config.line import Station
from station.config.rollers import Rollers
from station.errors import InputError
from station.line.surveys import Place
from station.service.bands import band_of
from station.vision.features.shape import width_of
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import Box
from station.vision.rolling.survey import Found
from station.vision.traffic import DIRECTIONS

_REACH = 0.75  # of the pitch, from a lane's middle: the edge of a large fruit that is badly seated


def place_of(found: Found, frame: Frame, optics: Optics, travel: str) -> Place:
    """Where a fruit lies over the chain, with the lens's distortion and perspective undone."""
    outline_mm, middle_mm = optics.to_mm(found.outline, frame)
    (right, down), (x_mm, y_mm) = DIRECTIONS[travel], middle_mm.tolist()
    along_mm, across_mm = x_mm * right + y_mm * down, y_mm if right else x_mm
    size_mm = width_of(outline_mm), 2 * cv2.minEnclosingCircle(outline_mm)[1]
    band = b"" if found.cut else band_of(found, frame, sideways=bool(right))
    return Place(along_mm, across_mm, *size_mm, found.cut, found.touching, band)


def lanes_box(rollers: Rollers, frame: Frame, optics: Optics, station: Station) -> Box:
    """The part of the picture in which the lanes' fruit can lie."""
    box, across = list(frame.box_of(station.roi_px)), abs(DIRECTIONS[station.camera.travel][0])
    middle_px, reach_mm = (frame.width_px, frame.height_px)[across] / 2, _REACH * rollers.pitch_mm
    scales = optics.scales_mm_per_px()
    first, last = rollers.lanes_mm[0] - reach_mm, rollers.lanes_mm[-1] + reach_mm
    box[across] = max(box[across], middle_px + min(first / scale for scale in scales))
    box[across + 2] = min(box[across + 2], middle_px + max(last / scale for scale in scales))
    return box[0], box[1], box[2], box[3]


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
