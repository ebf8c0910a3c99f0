"""From a camera's config to an open camera."""

from station.config.camera import CameraConfig
from station.hardware.camera import Camera, CameraError


def open_camera(config: CameraConfig) -> Camera:
    raise CameraError(f"There is no {config.driver} driver.")
