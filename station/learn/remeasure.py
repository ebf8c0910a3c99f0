"""Today's features for a fruit that an earlier release recorded, from its stored pictures."""

import re
import sqlite3
from dataclasses import replace

import cv2
import numpy as np

from station.config.calibration import Calibration
from station.vision.compiled import Array
from station.vision.features.catalogue import VERSION
from station.vision.measure import WORKING_MM_PER_PX, Measurer
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame


def remeasured(db: sqlite3.Connection, fruit_id: int, measurer: Measurer) -> list[Array]:
    """Each view's vector; none unless every view is of an older feature set and has its picture."""
    query = """SELECT jpeg, outline FROM views LEFT JOIN pictures USING (fruit_id, station)
        WHERE fruit_id = ? AND feature_version < ?"""
    rows = db.execute(query, (fruit_id, VERSION)).fetchall()
    if any(jpeg is None for jpeg, _ in rows):
        return []
    # A picture is the crop as it was measured: evenly lit, and at the model's own scale.
    optics = Optics(Calibration(mm_per_px=WORKING_MM_PER_PX)) if measurer.scaled else None
    measurer, vectors = replace(measurer, optics=optics), []
    for jpeg, path in rows:
        pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            return []
        outline = np.array(re.findall(r"-?[\d.]+", path), np.float32).reshape(-1, 2)
        vectors.append(
            np.asarray(measurer.of_outline(Frame.of(pixels, "BGR8"), outline).view.features)
        )
    return vectors
