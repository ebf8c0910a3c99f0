"""Photographs at the size that training uses, each with whatever is known of its pixels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from station.images.pictures import read_picture
from station.vision.compiled import Array, Bytes, Floats
from station.vision.finding.blobs import blobs_of
from station.vision.finding.locate import by_contrast
from station.vision.finding.outline import refine
from station.vision.pixels.masks import erode_dilate, fill_polygon
from tools.build_models.photographs import FRUITS_360, Photograph

_LONGEST_PX = 320
_PLAIN_MARGIN = 0.12  # of the fruit's size, kept around it on a plain ground
_LEAST_FRAME_PCT = 1.0
_WHITE, _STALK_PX = 215, 7


@dataclass(frozen=True, slots=True)
class Scene:
    photo: Photograph
    rgb: Bytes
    """(height, width, 3). On a plain ground, it is cut to the fruit and a margin."""
    to_scene: Array
    """The scale and the shift from the photograph's pixels: (x, y) * scale + shift."""
    photo_px: tuple[int, int]
    thresholded: Bytes | None
    """On a plain ground, 1 on the fruit."""

    def place(self, points: Array) -> Floats:
        """Points of the photograph as `fill_polygon` takes them."""
        return np.asarray(points * self.to_scene[0] + self.to_scene[1:] - 0.5, np.float32)

    def mask_of(self, polygon: Array) -> Bytes:
        mask = np.zeros(self.rgb.shape[:2], np.uint8)
        fill_polygon(self.place(polygon), mask)
        return mask


def load_scene(data: Path, photo: Photograph) -> Scene:
    picture = read_picture(data / photo.name)
    size = np.array(picture.pixels.shape[1::-1])
    if photo.set.source == FRUITS_360:
        return _cut_out(photo, picture.pixels[..., ::-1])
    whole = picture.frame.box_of(None)
    overview, _ = by_contrast(picture.frame, whole, _LEAST_FRAME_PCT, None)
    located = overview.fruit if photo.set.plain else None
    low, high, outline = np.zeros(2, int), size, None
    if located:
        outline, _ = refine(picture.frame, located, whole)
        margin = _PLAIN_MARGIN * np.ptp(outline, axis=0)
        low = np.maximum(outline.min(axis=0) - margin, 0).astype(int)
        high = np.minimum(outline.max(axis=0) + margin, size).astype(int)
    scale = min(_LONGEST_PX / (high - low).max(), 1)
    box = picture.pixels[low[1] : high[1], low[0] : high[0], ::-1]
    rgb: Array = cv2.resize(box, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    scene = Scene(photo, rgb, np.array([scale, *-low * scale]), tuple(size), None)
    if outline is None:
        return scene
    return Scene(photo, rgb, scene.to_scene, scene.photo_px, scene.mask_of(outline))


def _cut_out(photo: Photograph, rgb: Array) -> Scene:
    """Its authors made all but the fruit white, so a side that is black with shade is fruit too."""
    margin = round(_PLAIN_MARGIN * len(rgb))
    padded = np.pad(rgb, ((margin, margin), (margin, margin), (0, 0)), constant_values=255)
    fruit = np.zeros(padded.shape[:2], np.uint8)
    cv2.fillPoly(fruit, blobs_of((padded.min(axis=2) < _WHITE).view(np.uint8), 1), (1,))
    fruit = erode_dilate(fruit, _STALK_PX, _STALK_PX)
    return Scene(photo, padded, np.array([1, margin, margin]), rgb.shape[1::-1], fruit)
