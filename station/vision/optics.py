"""A calibration put to work: outlines into millimetres, and the light evened out."""

import math

import cv2
import numpy as np

from station.config.calibration import Calibration, Lens
from station.vision.compiled import Array, Bytes, Floats
from station.vision.features.shape import Shape, measure_shape, middle_of
from station.vision.pixels.frame import Frame
from station.vision.pixels.sampling import CENTRE, Grid, mapped

_TALLEST_MM = 100
_MOST_DISTORTION = 1.2  # with that of a lens whose axis misses the picture's middle
# A camera too low for its fruit gives nonsense, but these keep that finite.
_LEAST_SCALE, _LEAST_COSINE = 0.3, 0.05
_UNDISTORT = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.01


def from_axis_px(points: Array, lens: Lens | None, frame_px: tuple[int, int]) -> Array:
    """Frame coordinates as an ideal lens would give them, measured from its axis."""
    if lens is None:
        return np.asarray(points - np.array(frame_px) / 2)
    (fx, fy), (cx, cy) = lens.focal_px, lens.centre_px
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    # OpenCV puts a pixel's centre on whole numbers.
    centred = np.asarray(points, np.float64)[:, None] - CENTRE
    rays = cv2.undistortPoints(centred, matrix, np.array(lens.distortion), criteria=_UNDISTORT)
    return np.asarray(rays[:, 0] * fx)


class Optics:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration, self._mm_per_px = calibration, calibration.scale()
        light = calibration.light
        self._flat_field = np.array(light.flat_field, np.float32) if light else None

    def volume_cm3(self, shape: Shape) -> float:
        """Of a spheroid with this outline, lying on its side, as fitted to weighed fruit."""
        volume = 2 / 3 * shape.area * _minor_axis(shape) / 1000
        fit = self.calibration.weight
        return (
            fit.factor * fit.at_cm3 * math.pow(volume / fit.at_cm3, fit.exponent) if fit else volume
        )

    def least_mm_per_px(self) -> float:
        """The scale at the height at which the frame's edge takes in the least of the belt."""
        height_mm = self.calibration.camera_height_mm
        nearer = height_mm and self.calibration.view == "above"
        return self._mm_per_px * (
            max(1 - _TALLEST_MM / 2 / height_mm, _LEAST_SCALE) if height_mm and nearer else 1
        )

    def scales_mm_per_px(self) -> tuple[float, float]:
        """Bounds on a fruit's distance from the picture's middle, in mm for each pixel of it."""
        slack = _MOST_DISTORTION if self.calibration.lens else 1
        return self.least_mm_per_px() / slack, self._mm_per_px * slack

    def shape_mm(self, outline: Floats, frame: Frame) -> Shape:
        if self.calibration.lens or self.calibration.camera_height_mm:
            return measure_shape(self.to_mm(outline, frame)[0])
        return measure_shape(mapped(outline, self._mm_per_px, 0.0, 0.0))

    def to_mm(self, outline: Floats, frame: Frame) -> tuple[Floats, Array]:
        """The fruit's outline in mm about its centre, and where that is from the lens's axis."""
        calibration = self.calibration
        scale, (width, height) = self._mm_per_px, (frame.width_px, frame.height_px)
        if calibration.lens:
            rays = from_axis_px(outline, calibration.lens, (width, height))
            on_belt = mapped(rays.astype(np.float32), scale, 0.0, 0.0)
        else:
            on_belt = mapped(outline, scale, -scale * width / 2, -scale * height / 2)
        if calibration.camera_height_mm is None:
            x, y = middle_of(on_belt)
            return mapped(on_belt, 1.0, -x, -y), np.array((x, y))
        return _resting_fruit(on_belt, calibration.camera_height_mm, calibration.view == "below")

    def even_out(self, planes: Bytes, grid: Grid, frame: Frame) -> None:
        """Apply white balance and flat field, in place, to planes sampled on `grid`."""
        if self.calibration.light is None or self._flat_field is None:
            return
        rows, columns = self._flat_field.shape
        step = grid.step_px
        x, y = grid.left_px + step / 2, grid.top_px + step / 2
        across, down = columns / frame.width_px, rows / frame.height_px
        to_field = np.array(
            [[step * across, 0, x * across - CENTRE], [0, step * down, y * down - CENTRE]]
        )
        gain = cv2.warpAffine(
            self._flat_field,
            to_field,
            (grid.width, grid.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for plane, balance in zip(planes, self.calibration.light.white_balance, strict=True):
            cv2.multiply(plane, gain, plane, balance, cv2.CV_8U)


def _minor_axis(shape: Shape) -> float:
    """Of the best ellipse. Least width would do, but noise only ever lowers that."""
    return 2 * math.sqrt(shape.area / math.pi * math.sqrt(1 - shape.eccentricity**2))


def _resting_fruit(on_belt: Array, height_mm: float, from_below: bool) -> tuple[Floats, Array]:
    """Undo perspective for a fruit that rests on the belt, given its outline's shadow there.

    Turning the camera to face the fruit makes a ball's outline a circle, whose half-angle `a`
    gives radius = distance * sin(a). The centre is one radius off the belt: nearer a camera
    above it, and farther from one below. That fixes the distance.
    """
    rays = np.column_stack([on_belt, np.full(len(on_belt), height_mm)])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    arcs = np.linalg.norm(np.roll(rays, 1, axis=0) - np.roll(rays, -1, axis=0), axis=1)
    axis = arcs @ rays
    axis /= np.linalg.norm(axis)
    ax, ay, az = axis.tolist()
    shear = ax * ay / (1 + az)
    turn = np.array(
        [[1 - ax * ax / (1 + az), -shear], [-shear, 1 - ay * ay / (1 + az)], [-ax, -ay]]
    )
    facing = np.asarray(height_mm * (rays @ turn) / (rays @ axis)[:, None], np.float32)

    # A long fruit lies on its side, so it stands as high as it is narrow.
    half_angle = math.atan(_minor_axis(measure_shape(facing)) / 2 / height_mm)
    rise = -math.sin(half_angle) if from_below else math.sin(half_angle)
    distance = height_mm / max(az + rise, _LEAST_COSINE)
    return facing * np.float32(distance * math.cos(half_angle) / height_mm), distance * axis[:2]
