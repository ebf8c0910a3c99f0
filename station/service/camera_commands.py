"""What the control socket offers a technician: a camera's picture, and changes to its settings."""

import base64
import io
import os
import signal
import time
from dataclasses import asdict
from functools import partial

import numpy as np

from station.errors import InputError, StationError
from station.files import write_whole
from station.images.pictures import Picture
from station.records.folder import CAMERAS
from station.service import adjustments
from station.service.adjustments import Adjustment
from station.service.camera_process import CameraProcess
from station.service.control import Json
from station.service.field import check_field
from station.service.loop import Loop
from station.service.setup import Setup, load_calibration, measurers_for
from station.service.viewfinder import EVERY_S, Glance, Glimpse

_FRESH_S = 5.0  # an older frame may not show what the technician has just put in view


class CameraCommands:
    def __init__(self, setup: Setup, loop: Loop) -> None:
        self._setup, self._loop = setup, loop
        self._pulsed_s = [0.0] * len(loop.cameras)

    def look(self, station: int) -> Json:
        """Empty until the camera has delivered a frame."""
        glimpse, now_s = self._camera(station).ask(Glance()), time.monotonic()
        taken_s = glimpse.taken_s if isinstance(glimpse, Glimpse) else 0
        if now_s - max(taken_s, self._pulsed_s[station]) > 1.5 * EVERY_S:
            self._pulsed_s[station] = now_s
            self._loop.call(partial(self._loop.controller.expose, station))
        if not isinstance(glimpse, Glimpse):
            return {}
        jpeg = base64.b64encode(glimpse.jpeg).decode()
        return asdict(glimpse) | {"jpeg": jpeg, "age_s": now_s - taken_s}

    def photograph(self, station: int) -> Json:
        """Write the whole frame to a file, since it is too large for an answer."""
        picture, stream = self._frame(station), io.BytesIO()
        np.save(stream, picture.pixels)
        path = self._setup.config.state_dir / CAMERAS / f"frame-{station + 1}.npy.draft"
        write_whole(path, stream.getvalue())
        return {"file": str(path), "pixel_format": picture.pixel_format}

    def adjust(self, station: int, change: Adjustment) -> str:
        """Keep the settings that `change` gives, and reload. None goes back to the config's."""
        controller, written = self._loop.controller, self._setup.written
        self._camera(station)
        if controller.wanted or controller.on_belt:
            raise InputError("Stop the feeder and let the belt empty before you change a camera.")
        present = adjustments.in_force(written)
        was = present.get(station, Adjustment())
        now = was.model_copy(update={k: getattr(change, k) for k in change.model_fields_set})
        if now == was:
            return ""
        self._try(station, now)
        try:
            adjustments.keep(written, station, now)
        except OSError as error:
            raise StationError(f"It could not be stored: {error}. Check the disk.") from None
        os.kill(os.getpid(), signal.SIGHUP)
        said = [
            f"{name} {'set' if getattr(now, key) else 'as in the config'}"
            for key, name in (("roi_px", "region"), ("lanes_mm", "lanes"), ("calibration",) * 2)
            if getattr(now, key) != getattr(was, key)
        ]
        return f"Adjusted camera {station + 1}: {', '.join(said)}."

    def _try(self, station: int, adjustment: Adjustment) -> None:
        """Refuse what the camera's process would stop at."""
        uncalibrated = adjustment.model_copy(update={"calibration": None})
        config = adjustments.adjusted(self._setup.written, {station: uncalibrated})
        calibrations = list(self._setup.calibrations)
        calibration = adjustment.calibration or load_calibration(config.stations[station], config)
        calibrations[station] = calibration
        if adjustment.calibration and adjustment.calibration.doubt:
            raise InputError("The calibration needs the camera's height. Do that step first.")
        measurer = measurers_for(self._loop.controller.program, config, calibrations)[station]
        if adjustment == Adjustment():
            return  # the way back must not depend on a camera that these settings have stopped
        frame = self._frame(station).frame
        frame.box_of(measurer.region)
        if calibration:
            calibration.check_frame(frame.width_px, frame.height_px)
        if config.rollers and measurer.optics:
            check_field(config.rollers, frame, measurer.optics, config.stations[station])

    def _frame(self, station: int) -> Picture:
        latest = self._camera(station).ask(Glance(whole=True))
        if not isinstance(latest, tuple) or time.monotonic() - latest[1] > _FRESH_S:
            raise StationError(
                "The camera has sent no picture lately. Wait for one, and try again."
            )
        picture: Picture = latest[0]
        return picture

    def _camera(self, station: int) -> CameraProcess:
        if station >= len(self._loop.cameras):
            raise InputError(f"This line has no camera {station + 1}.")
        return self._loop.cameras[station]
