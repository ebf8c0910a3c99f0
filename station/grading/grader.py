"""The Python interface: frames in, a Verdict out."""

from collections.abc import Iterable
from pathlib import Path

from station.config.calibration import Calibration, choose_calibration
from station.config.recipe import Recipe, load_recipe
from station.errors import InputError
from station.grading.judge import Judge
from station.grading.verdict import Verdict
from station.vision.compiled import Array
from station.vision.optics import Optics
from station.vision.pixels.frame import Frame


class Grader:
    """Grades fruit by one recipe, as seen by one camera."""

    def __init__(self, recipe: Recipe, calibration: Calibration | None = None) -> None:
        self.judge = Judge(recipe)
        self.measurer = self.judge.measurer(Optics(calibration) if calibration else None)

    @classmethod
    def load(
        cls,
        recipe: str | Path,
        mm_per_px: float | None = None,
        calibration: str | Path | None = None,
    ) -> Grader:
        """Load a shipped recipe by name, a recipe file, or a folder from `station train`."""
        return cls(load_recipe(recipe), choose_calibration(mm_per_px, calibration))

    def grade(self, frame: Array, pixel_format: str) -> Verdict:
        """Grade one view. `pixel_format` is a GenICam name, such as BayerRG8, RGB8 or BGR8."""
        return self.grade_views([frame], pixel_format)

    def grade_views(self, frames: Iterable[Array], pixel_format: str) -> Verdict:
        """Grade one fruit from several views, in any order."""
        views = [self.measurer.inspect(Frame.of(frame, pixel_format)).view for frame in frames]
        if not views:
            raise InputError("A fruit needs at least one view.")
        return self.judge.judge(views)
