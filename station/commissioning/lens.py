"""Lens distortion from a chessboard, and white balance and flat field from a grey card."""

from collections.abc import Iterable

import cv2
import numpy as np

from station.commissioning.square import TargetError
from station.config.calibration import Lens, Light
from station.vision.compiled import Array

LEAST_BOARDS = 5
_MOST_ERROR_PX = 1.0
_FIELD = 16, 12
_REFINE = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4


def fit_lens(pictures: Iterable[Array], corners: tuple[int, int]) -> tuple[Lens, int]:
    """The lens, and in how many pictures the board was found."""
    found, size = [], (0, 0)
    for picture in pictures:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        size = grey.shape[1], grey.shape[0]
        shrink = min(1000 / max(size), 1)
        flags = (
            cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        )
        small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        present, points = cv2.findChessboardCorners(small, corners, flags=flags)
        if present:
            points = np.asarray((points.reshape(-1, 1, 2) + 0.5) / shrink - 0.5, np.float32)
            spacing = np.linalg.norm(
                np.diff(points.reshape(corners[1], -1, 2), axis=1), axis=2
            ).min()
            window = max(int(spacing / 3), 2)
            found.append(cv2.cornerSubPix(grey, points, (window, window), (-1, -1), _REFINE))
    if len(found) < LEAST_BOARDS:
        raise TargetError(
            f"A chessboard of {corners[0]}x{corners[1]} inner corners shows in {len(found)} "
            f"pictures, and {LEAST_BOARDS} are needed. Check --corners, and keep it all in view."
        )
    board = np.zeros((corners[0] * corners[1], 3), np.float32)
    board[:, :2] = np.mgrid[: corners[0], : corners[1]].T.reshape(-1, 2)
    error, matrix, distortion, _, _ = cv2.calibrateCamera(
        [board] * len(found), found, size, np.eye(3), np.zeros(5)
    )
    if error > _MOST_ERROR_PX:
        raise TargetError(
            f"The chessboard fits a lens only to {error:.1f} px. Mount it on something flat, and "
            "take every picture with this one camera."
        )
    lens = Lens(
        focal_px=(float(matrix[0, 0]), float(matrix[1, 1])),
        centre_px=(float(matrix[0, 2]), float(matrix[1, 2])),
        distortion=tuple(distortion.ravel().tolist()),
        error_px=round(error, 3),
    )
    return lens, len(found)


def fit_light(bgr: Array) -> Light:
    field = cv2.resize(bgr.astype(np.float32), _FIELD, interpolation=cv2.INTER_AREA)
    grey, colour = field.mean(axis=2), field.mean(axis=(0, 1))[::-1]
    if (bgr >= 254).any(axis=2).mean() > 0.005:
        raise TargetError(
            "the grey card is overexposed. Shorten the exposure, or use a darker card."
        )
    if grey.min() < 20:
        raise TargetError("the grey card is too dark, or does not fill the frame.")
    bumps = np.abs(grey / cv2.blur(grey, (3, 3)) - 1)[1:-1, 1:-1]
    if bumps.max() > 0.06 or grey.max() > 3 * grey.min() or colour.max() > 3 * colour.min():
        raise TargetError("that is not a plain grey card filling the frame. Clear the view.")
    middle = grey[_FIELD[1] // 2 - 1 : _FIELD[1] // 2 + 1, _FIELD[0] // 2 - 1 : _FIELD[0] // 2 + 1]
    return Light(
        white_balance=tuple((colour[1] / colour).astype(float).round(4).tolist()),
        flat_field=(middle.mean() / grey).astype(float).round(3).tolist(),
    )
