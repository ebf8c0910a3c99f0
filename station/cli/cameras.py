import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError, StationError

if TYPE_CHECKING:
    from station.hardware.camera import Attached

_COLUMNS = "serial", "model", "width", "height", "pixel_format", "frames", "incomplete", "per_s"


def cameras(
    cti: Annotated[
        Path | None, typer.Option(help="A GenTL producer, if not the installed ones.")
    ] = None,
    device: Annotated[Path | None, typer.Option(help="Only this UVC device or video file.")] = None,
    serial: Annotated[str | None, typer.Option(help="Only this camera.")] = None,
    grab: Annotated[int, typer.Option(min=0, help="How many frames to take from each.")] = 1,
    save: Annotated[Path | None, typer.Option(help="A folder for each one's last frame.")] = None,
    exposure_us: Annotated[
        float | None, typer.Option(min=1, help="The exposure, if not each one's present one.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """List the cameras, and try each one."""
    import os

    from station.hardware.uvc import attached_uvc, list_uvc

    attached = [attached_uvc(device)] if device else [] if cti else list_uvc()
    problems: list[str] = []
    if cti or (not device and os.environ.get("GENICAM_GENTL64_PATH")):
        from station.hardware.genicam import list_genicam

        listed, problems = list_genicam(cti)
        attached += listed
    if serial and not (attached := [camera for camera in attached if camera.serial == serial]):
        absent = f"There is no camera {serial}. Leave out --serial to list them."
        raise InputError("\n".join([absent, *problems]))
    rows = [_tried(camera, grab, save, exposure_us) for camera in attached]
    if as_json:
        shared.print_json(rows)
    elif rows:
        print(
            shared.table(_COLUMNS, [["" if r[c] is None else r[c] for c in _COLUMNS] for r in rows])
        )
    else:
        print("No cameras were found. For GenICam, install the maker's producer or give --cti.")
    if problems := problems + [str(row["problem"]) for row in rows if row["problem"]]:
        raise StationError("\n".join(problems))


def _tried(
    camera: Attached, grab: int, save: Path | None, exposure_us: float | None
) -> dict[str, object]:
    from station.hardware.camera import CameraError
    from station.hardware.drivers import try_camera
    from station.images.pictures import as_bgr, write_png

    row: dict[str, object] = dict.fromkeys([*_COLUMNS, "cti", "problem"])
    row |= {"serial": camera.serial, "model": camera.model, "frames": 0}
    row["cti"] = camera.config.cti and str(camera.config.cti)
    try:
        trial = try_camera(
            camera.config.model_copy(update={"exposure_us": exposure_us}), max(grab, 1)
        )
    except CameraError as error:
        return row | {"problem": str(error)}
    if save:
        name = re.sub(r"[^\w.-]+", "_", camera.serial).strip("._")
        write_png(save / f"{name}.png", as_bgr(trial.last.pixels, trial.last.pixel_format))
    height, width = trial.last.pixels.shape[:2]
    row |= {"width": width, "height": height, "pixel_format": trial.last.pixel_format}
    row |= {
        "frames": min(trial.frames, grab),
        "incomplete": trial.incomplete,
        "per_s": round(trial.per_s, 1),
    }
    if trial.frames < grab:
        row["problem"] = f"Camera {camera.serial} stopped after {trial.frames} frames."
    return row
