"""A folder of images, measured as a camera's frames would be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from station.config.calibration import Calibration
from station.config.camera import Region
from station.config.recording import RecordedStation
from station.images.folder import Shot, calibration_of
from station.images.pictures import Picture, PictureError, check_depth, read_picture
from station.vision.measure import Inspection, Measurer
from station.vision.optics import Optics
from station.vision.view import Seen, View

_FINE_PX = 3.0  # a fruit that is measured in steps finer than this needs every pixel of its file


@dataclass(frozen=True)
class FolderCamera:
    root: Path
    calibration: Calibration | None
    """Overrides a recording's own."""
    measurer_for: Callable[[Optics | None, Region | None], Measurer]
    region: Region | None = None
    """Overrides a recording's own."""
    _measurers: dict[RecordedStation | None, Measurer] = field(
        default_factory=dict, init=False, repr=False
    )

    def measurer(self, shot: Shot) -> Measurer:
        if (station := shot.recorded) not in self._measurers:
            calibration = calibration_of(shot, self.calibration)
            region = self.region or (shot.recorded.roi_px if shot.recorded else None)
            optics = Optics(calibration) if calibration else None
            self._measurers[station] = self.measurer_for(optics, region)
        return self._measurers[station]

    def inspect(self, shot: Shot) -> tuple[Inspection, Picture | None]:
        measurer = self.measurer(shot)
        try:
            picture = read_picture(self.root / shot.name, shot.raw_format, may_halve=True)
            inspection = measurer.inspect(picture.frame)
            crop = inspection.crop
            if picture.shrunk > 1 and crop and crop.grid.step_px < _FINE_PX:
                picture = read_picture(self.root / shot.name)
                inspection = measurer.inspect(picture.frame)
            # A colour picture with no colour in it is, unless it shows a fruit, a bare grey belt.
            if picture.saved_grey or (inspection.view.seen == Seen.FRUIT and picture.is_grey):
                raise PictureError("it has no colour, which the recipe needs", Seen.GREYSCALE)
            # A bare belt may be as dark as 14 bits allow, but a fruit that is well lit is not.
            if inspection.view.seen == Seen.FRUIT and not shot.raw_format:
                check_depth(picture.pixels, 14)
        except PictureError as error:
            problem = f"{shot.name}: {error}"
            return Inspection(View(error.seen, measurer.version, problem=problem)), None
        return inspection, picture
