"""From a device's config to its driver, and a trial of a camera."""

import contextlib
import time
from dataclasses import dataclass, replace

from station.config.camera import CameraConfig
from station.config.line import LineConfig
from station.errors import InputError
from station.hardware.board import Board, Host
from station.hardware.camera import Camera, CameraError, Capture, Described, Description
from station.hardware.plc import PlcBoard
from station.hardware.serial_port import SerialBoard
from station.hardware.uvc import UvcCamera

_FRAME_WAIT_S = 2.0


def open_board(config: LineConfig, host: Host, device: str | None = None) -> Board:
    """`device` replaces the config's port."""
    if plc := config.board.plc:
        return PlcBoard(config, plc, host, device)
    return SerialBoard(config, host, device)


def open_camera(config: CameraConfig) -> Camera:
    if config.driver == "uvc":
        return UvcCamera(config)
    if config.driver == "genicam":
        from station.hardware.genicam import GenicamCamera  # its libraries exist only for Linux

        return GenicamCamera(config)
    raise InputError("A simulated camera exists only while `station run` does.")


@dataclass(frozen=True, slots=True)
class Trial:
    last: Capture
    """With pixels of its own."""
    frames: int
    incomplete: int
    per_s: float
    description: Description


def try_camera(config: CameraConfig, frames: int = 1) -> Trial:
    """Take some frames with the camera's settings, but running free."""
    taken, last, start_s = 0, None, 0.0
    with contextlib.closing(open_camera(config.model_copy(update={"trigger": "free"}))) as camera:
        deadline_s = time.monotonic() + _FRAME_WAIT_S
        while taken < frames and time.monotonic() < deadline_s:
            with camera.capture(0.1) as capture:
                if capture:
                    taken, last = taken + 1, replace(capture, pixels=capture.pixels.copy())
                    start_s, deadline_s = (
                        start_s or last.delivered_s,
                        time.monotonic() + _FRAME_WAIT_S,
                    )
        if last is None:
            raise CameraError(
                f"Camera {config.serial or config.device} opens, but sends no whole frame. "
                "Check its cable, and for GigE the firewall, and packet_bytes against the MTU."
            )
        per_s = (taken - 1) / max(last.delivered_s - start_s, 1e-9)
        description = camera.describe() if isinstance(camera, Described) else Description()
        return Trial(last, taken, camera.incomplete, per_s, description)
