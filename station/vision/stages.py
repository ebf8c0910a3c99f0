"""What each stage of vision saw, drawn for whoever wonders why a fruit was measured as it was."""

from collections.abc import Iterator

import cv2
import numpy as np

from station.vision.compiled import Array, Bytes
from station.vision.drawing import OUTLINE_BGR, colour_of, from_planes, write
from station.vision.finding.locate import Overview
from station.vision.measure import Inspection, Skin

_TILE_PX, _TITLE_PX, _ROWS = 240, 20, 2
_MID_GREY, _GREYS_PER_LOG = 170, 200


def with_stages(picture: Bytes, inspection: Inspection) -> Bytes:
    """`picture`, with a tile for each stage to its right."""
    stages = [
        *(_finding(inspection.overview) if inspection.overview else ()),
        *(_skin(inspection.skin) if inspection.skin else ()),
    ]
    left, columns = picture.shape[1], -(-len(stages) // _ROWS)
    sheet = np.zeros((max(len(picture), _ROWS * _TILE_PX), left + columns * _TILE_PX, 3), np.uint8)
    sheet[: len(picture), :left] = picture
    for i, (title, tile) in enumerate(stages):
        x, y = left + i % columns * _TILE_PX, i // columns * _TILE_PX
        zoom = (_TILE_PX - _TITLE_PX) / max(tile.shape[:2])
        width, height = (max(round(side * zoom), 1) for side in tile.shape[1::-1])
        fitted = cv2.resize(tile, (width, height), interpolation=cv2.INTER_NEAREST)
        sheet[y + _TITLE_PX :, x + 8 :][:height, :width] = fitted.reshape(height, width, -1)
        write(sheet, f"{i + 1} {title}", x + 8, y + _TITLE_PX - 5)
    return sheet


def _finding(overview: Overview) -> Iterator[tuple[str, Array]]:
    blobs = cv2.drawContours(from_planes(overview.planes), overview.blobs, -1, OUTLINE_BGR)
    yield "overview", blobs
    yield "unlike the belt", overview.contrast.differing * np.uint8(255)
    if overview.odds is not None:
        yield "the finder's fruit", (128 + 127 * np.tanh(overview.odds / 2)).astype(np.uint8)


def _skin(skin: Skin) -> Iterator[tuple[str, Array]]:
    crop = skin.crop
    yield "median filtered", from_planes(crop.rgb)
    hue, saturation, _ = crop.hsi
    hsv = cv2.merge([hue, saturation, crop.fruit * np.uint8(255)])
    yield "hue and saturation", cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL)
    levelled = (_MID_GREY - _GREYS_PER_LOG * skin.shading.darkness).clip(0, 255)
    yield "levelled skin", levelled.astype(np.uint8) * crop.skin
    colours = np.array([colour_of(kind) for kind in range(len(skin.chances))])
    kinds = np.tensordot(skin.chances, colours, (0, 0)).astype(np.uint8)
    yield "the network's kinds", cv2.resize(kinds, crop.fruit.shape[::-1]) * crop.fruit[..., None]
