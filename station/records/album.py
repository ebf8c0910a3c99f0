"""A camera process's ring of recent frames, from which the recorder fetches by id."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from multiprocessing.connection import Connection

import cv2

from station.hardware.camera import Capture
from station.images.pictures import Picture
from station.vision.compiled import Array, Bytes
from station.vision.measure import Inspection

_CROPS = 96
_RAW_FRAMES = 24


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The fruit as it was measured, with what was found as SVG paths."""

    width: int
    height: int
    outline: str
    defects: str
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Kept:
    snapshot: Snapshot | None
    raw: Picture | None


class Album:
    def __init__(self, keeps_raw: bool, free: bool) -> None:
        """A free-running camera sees each fruit many times over, so it needs a longer ring."""
        self._crops: dict[int, tuple[Bytes, Array, Bytes]] = {}
        self._raw: dict[int, Picture] = {}
        self._most_crops, self._keeps_raw = _CROPS * (4 if free else 1), keeps_raw

    def add(self, frame_id: int, inspection: Inspection, capture: Capture) -> None:
        if inspection.skin and (outline := inspection.outline) is not None:
            crop, defects = inspection.skin.crop, inspection.skin.defects
            self._crops[frame_id] = crop.unfiltered, crop.grid.from_frame(outline), defects.mask
            if len(self._crops) > self._most_crops:
                del self._crops[next(iter(self._crops))]
        if self._keeps_raw:
            self._raw[frame_id] = Picture(capture.pixels.copy(), capture.pixel_format)
            if len(self._raw) > _RAW_FRAMES:
                del self._raw[next(iter(self._raw))]

    def kept(self, frame_id: int, raw: bool) -> Kept:
        crop = self._crops.get(frame_id)
        return Kept(_snapshot(*crop) if crop else None, self._raw.get(frame_id) if raw else None)

    def serve(self, requests: Connection) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                requests.send(self.kept(*requests.recv()))


def _snapshot(rgb: Bytes, outline: Array, defects: Bytes) -> Snapshot:
    jpeg = cv2.imencode(".jpg", cv2.merge(list(rgb[::-1])), [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    contours, _ = cv2.findContours(defects, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_L1)
    height, width = defects.shape
    return Snapshot(
        width, height, _path([outline]), _path(c[:, 0] for c in contours), jpeg.tobytes()
    )


def _path(polygons: Iterable[Array]) -> str:
    corners = (" ".join(f"{x + 0.5:.1f},{y + 0.5:.1f}" for x, y in p.tolist()) for p in polygons)
    return "".join(f"M{points}Z" for points in corners)
