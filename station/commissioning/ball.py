"""A ball of known size on the belt, which checks a calibration or gives its camera's height."""

from dataclasses import dataclass

from station.commissioning.square import TargetError
from station.config.calibration import MOST_HEIGHT_MM, Calibration
from station.config.recipe import Segmentation
from station.vision.compiled import Array, Floats
from station.vision.measure import Measurer
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame
from station.vision.view import Flaw


@dataclass(frozen=True, slots=True)
class Ball:
    outline: Floats
    frame: Frame

    def reads_mm(self, calibration: Calibration) -> float:
        return float(Optics(calibration).shape_mm(self.outline, self.frame).widest)

    def camera_height_mm(self, calibration: Calibration, ball_mm: float) -> float | None:
        """The height at which it reads true, if there is one on the calibration's side."""

        def error_mm(height_mm: float) -> float:
            trial = calibration.model_copy(update={"camera_height_mm": height_mm})
            return self.reads_mm(trial) - ball_mm

        heights_mm = ball_mm / 2, MOST_HEIGHT_MM
        if error_mm(heights_mm[0]) * error_mm(heights_mm[1]) > 0:
            return None
        from scipy.optimize import brentq  # the console seldom needs it, and it is large

        return float(brentq(error_mm, *heights_mm, xtol=0.005))


def find_ball(bgr: Array, calibration: Calibration) -> Ball:
    frame = Frame.of(bgr, "BGR8")
    seen = Measurer(Segmentation(), False, Optics(calibration)).inspect(frame)
    if seen.outline is None or seen.view.value("widest_mm") is None:
        raise TargetError("there is no whole ball. Use one that stands out.")
    if seen.view.flaw == Flaw.SEVERAL:
        raise TargetError("there is more than one ball. Leave only the one that you measured.")
    return Ball(seen.outline, frame)
