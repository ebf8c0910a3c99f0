import contextlib
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError

if TYPE_CHECKING:
    from station.commissioning.calibrate import Photo
    from station.config.camera import CameraConfig

LIVE = Path("live")
_LIVE_BOARDS = 12


class Side(StrEnum):
    ABOVE = "above"
    BELOW = "below"


def calibrate(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The file to write, or to add to.")],
    images: Annotated[list[Path] | None, typer.Argument(help="Pictures of the square.")] = None,
    square_mm: Annotated[float | None, typer.Option(min=1, help="The square's side.")] = None,
    camera_height_mm: Annotated[float | None, typer.Option(help="From lens to belt.")] = None,
    view: Annotated[
        Side | None, typer.Option(help="Where the camera is; above by default.")
    ] = None,
    raised: Annotated[
        Path | None, typer.Option(help="The square on a block, for the height.")
    ] = None,
    raised_mm: Annotated[float | None, typer.Option(min=1, help="The block's height.")] = None,
    ball: Annotated[Path | None, typer.Option(help="A ball on the belt, as a last check.")] = None,
    ball_mm: Annotated[float | None, typer.Option(min=1, help="The ball's diameter.")] = None,
    chessboard: Annotated[
        Path | None, typer.Option(help="A folder of chessboard pictures.")
    ] = None,
    corners: Annotated[str, typer.Option(help="The chessboard's inner corners.")] = "9x6",
    grey_card: Annotated[
        Path | None, typer.Option(help="A grey card that fills the frame.")
    ] = None,
    weighed: Annotated[Path | None, typer.Option(help="A CSV file of file,weight_g.")] = None,
    recipe: Annotated[str | None, typer.Option(help="The weighed fruit's recipe.")] = None,
    config: Annotated[Path | None, typer.Option(help="A line config, for its live camera.")] = None,
    station: Annotated[int, typer.Option(min=1, help="Which of its stations.")] = 1,
    serial: Annotated[str | None, typer.Option(help="The camera that took the pictures.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Keep nothing of the old file.")] = False,
) -> None:
    """Turn pixels into millimetres. With --config, give `live` in place of any picture."""
    from station.commissioning.calibrate import Calibrating
    from station.config import document
    from station.config.calibration import Calibration
    from station.config.recipe import load_recipe
    from station.images.pictures import write_png

    images = images or ([LIVE] if config and square_mm else [])
    for names, pair in {
        "a picture of the square and --square-mm": (images, square_mm),
        "--raised and --raised-mm": (raised, raised_mm),
        "--ball and --ball-mm": (ball, ball_mm),
        "--weighed and --recipe": (weighed, recipe),
    }.items():
        if any(pair) != all(pair):
            raise InputError(f"Give {names} together.")
    if not any((images, ball, chessboard, grey_card, weighed)):
        raise InputError("Give a picture of the square, and its side with --square-mm.")
    if (raised or camera_height_mm is not None) and (not images or (raised and camera_height_mm)):
        raise InputError(
            "Give one of --camera-height-mm and --raised, with the square on the belt."
        )
    if not (grid := re.fullmatch(r"([3-9]|[1-4]\d)x([3-9]|[1-4]\d)", corners)):
        raise InputError(f"--corners {corners} should count the inner corners, as in 9x6.")

    with _live_camera(config, station) as camera:
        old = Calibration() if afresh or not out.exists() else document.read(out, Calibration)
        serial = serial or (camera.serial if camera else None)
        old.check_camera(serial)
        if chessboard and old.mm_per_px and not images:
            raise InputError("A new lens changes the scale. Give the square's picture too.")
        work = Calibrating(old.model_copy(update={"camera_serial": serial or old.camera_serial}))
        if chessboard:
            work.lens(_boards(chessboard, camera), (int(grid[1]), int(grid[2])))
        if grey_card:
            work.light(_photo(grey_card, camera, "Fill the view with the grey card"))
        if square_mm:
            photos = [_photo(path, camera, "Put the square in view") for path in images]
            work.scale(photos, square_mm, camera_height_mm, view.value if view else old.view)
        if raised and raised_mm and square_mm:
            work.height(_photo(raised, camera, "Put the square on the block"), square_mm, raised_mm)
        if ball and ball_mm:
            work.ball(_photo(ball, camera, "Put the ball on the belt"), ball_mm)
        if weighed and recipe:
            work.weight(weighed, load_recipe(recipe))

    if work.picture is not None:
        write_png(found := out.with_suffix(".found.png"), work.picture)
        work.findings.append(f"See that {found} outlines the square.")
    document.write(out, work.calibration)
    if square_mm and work.calibration.camera_height_mm is None:
        work.findings.append(
            "With no camera height, sizes are right only if the square lay at the fruit's "
            "mid-height. If it lay on the belt, give --camera-height-mm or --raised."
        )
    print("\n".join([*work.findings, f"The calibration is in {out}."]))


@contextlib.contextmanager
def _live_camera(config: Path | None, station: int) -> Iterator["CameraConfig | None"]:
    from station.config.line import load_line
    from station.service.state import holding_devices

    if config is None:
        yield None
        return
    line = load_line(config)
    if station > len(line.stations):
        raise InputError(
            f"{config} has {len(line.stations)} stations, so --station cannot be {station}."
        )
    with holding_devices(line.state_dir):
        yield line.stations[station - 1].camera


def _photo(path: Path, camera: "CameraConfig | None", instruction: str) -> "Photo":
    from station.commissioning.calibrate import Photo
    from station.hardware.drivers import try_camera
    from station.images.pictures import as_bgr

    if path != LIVE or camera is None:
        return Photo.read(path)
    shared.wait_for_enter(instruction)
    frame = try_camera(camera, frames=3).last  # the first may have been exposed before the change
    return Photo("the live picture", as_bgr(frame.pixels, frame.pixel_format))


def _boards(folder: Path, camera: "CameraConfig | None") -> Iterator["Photo"]:
    from station.images.folder import Folder

    live = folder == LIVE and camera
    paths = [LIVE] * _LIVE_BOARDS if live else [folder / shot.name for shot in Folder(folder).shots]
    for i, path in enumerate(paths, 1):
        yield _photo(
            path, camera, f"Hold the chessboard at a new place and tilt ({i} of {len(paths)})"
        )
