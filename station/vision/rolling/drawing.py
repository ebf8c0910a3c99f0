"""Pictures of a rolling fruit. All are BGR."""

import cv2
import numpy as np

from station.vision.compiled import Bytes
from station.vision.drawing import from_planes, trace_defects
from station.vision.rolling.look import Look
from station.vision.rolling.skin_map import SkinMap

_COLUMNS, _TILE_PX = 6, 120


def contact_sheet(mapped: SkinMap) -> Bytes:
    """Each view with what was found in it, over the unrolled skin with what was confirmed."""
    tiles = [_tile(look) for look in mapped.looks]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
    rows = [np.hstack(tiles[i : i + _COLUMNS]) for i in range(0, len(tiles), _COLUMNS)]
    width = _COLUMNS * _TILE_PX
    return np.vstack([*rows, mapped.unrolled(width // 2)])


def _tile(look: Look) -> Bytes:
    picture = from_planes(look.crop.unfiltered)
    trace_defects(picture, look.defects.mask)
    height, width = picture.shape[:2]
    side = max(height, width)
    square = np.zeros((side, side, 3), np.uint8)
    square[(side - height) // 2 :, (side - width) // 2 :][:height, :width] = picture
    return np.asarray(
        cv2.resize(square, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_AREA), np.uint8
    )
