import contextlib
import re
import sys
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError

if TYPE_CHECKING:
    from station.commissioning.calibrate import Photo
    from station.config import calibration
    from station.config.camera import CameraConfig
    from station.config.line import Station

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
    mid_height: Annotated[
        bool, typer.Option("--mid-height", help="The square lay at the fruit's mid-height.")
    ] = False,
    mm_per_px: Annotated[
        float | None, typer.Option(help="The scale at the fruit, in place of a square.")
    ] = None,
    view: Annotated[Side | None, typer.Option(help="Which side of the belt the camera is.")] = None,
    raised: Annotated[
        Path | None, typer.Option(help="The square on a block, for the height.")
    ] = None,
    raised_mm: Annotated[float | None, typer.Option(min=1, help="The block's height.")] = None,
    ball: Annotated[
        Path | None, typer.Option(help="A ball on the belt, for the height or to check it.")
    ] = None,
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
    from station.commissioning.calibrate import NO_HEIGHT, Calibrating
    from station.config import document
    from station.config.calibration import Calibration, choose_calibration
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
    levels = {
        "--camera-height-mm": camera_height_mm is not None,
        "--raised": raised,
        "--mid-height": mid_height,
        "--mm-per-px": mm_per_px is not None,
    }
    if not any((images, ball, chessboard, grey_card, weighed, view, *levels.values())):
        raise InputError("Give a picture of the square, and its side with --square-mm.")
    if len(given := [name for name, value in levels.items() if value]) > 1:
        raise InputError(f"Give only one of {' and '.join(given)}.")
    if raised and not images:
        raise InputError("--raised needs a picture of the square on the belt too.")
    if (plain := choose_calibration(mm_per_px, None)) and images:
        raise InputError("Give either --mm-per-px or a picture of the square, not both.")
    if not (grid := re.fullmatch(r"([3-9]|[1-4]\d)x([3-9]|[1-4]\d)", corners)):
        raise InputError(f"--corners {corners} should count the inner corners, as in 9x6.")

    with _live_station(config, station) as live:
        camera = live.camera if live else None
        old = Calibration() if afresh or not out.exists() else document.read(out, Calibration)
        serial = serial or (camera.serial if camera else None)
        old.check_camera(serial)
        if chessboard and old.mm_per_px and not (images or plain):
            raise InputError("A new lens changes the scale. Give the square's picture too.")
        work = Calibrating(old.model_copy(update={"camera_serial": serial or old.camera_serial}))
        if (weighed or ball or mid_height) and not (old.mm_per_px or images or plain):
            raise InputError(
                f"{out} has no scale yet. Give a picture of the square with --square-mm, or the "
                "scale at the fruit with --mm-per-px."
            )
        if old.mid_height and camera_height_mm is not None and not images:
            raise InputError(
                f"{out} has its scale at the fruit's mid-height, and a height needs it at the "
                "belt. Give a picture of the square on the belt too."
            )
        # Nobody should hold up a dozen targets only to be told this at the end.
        if (
            camera
            and LIVE in images
            and not (given or ball or old.camera_height_mm or old.mid_height)
        ):
            raise InputError(NO_HEIGHT)
        side = view.value if view else old.known_view or (None if afresh else _view_in(live))
        at_fruit = mid_height or plain or (old.mid_height and not images)
        if not side and (camera_height_mm is not None or raised or (ball and not at_fruit)):
            side = _asked_view(checked=bool(raised or ball))
        if side:
            work.view(side)
        if chessboard:
            work.lens(_boards(chessboard, camera), (int(grid[1]), int(grid[2])))
        if grey_card:
            work.light(_photo(grey_card, camera, "Fill the view with the grey card"))
        if square_mm:
            photos = [_photo(path, camera, "Put the square in view") for path in images]
            work.scale(photos, square_mm)
        if plain:
            work.plain_scale(plain.scale())
        if mid_height:
            work.mid_height()
        if camera_height_mm is not None:
            work.height(camera_height_mm)
        if raised and raised_mm and square_mm:
            work.raised(_photo(raised, camera, "Put the square on the block"), square_mm, raised_mm)
        if ball and ball_mm:
            work.ball(_photo(ball, camera, "Put the ball on the belt"), ball_mm)
        if weighed and recipe:
            work.weight(weighed, load_recipe(recipe))

    made = work.finish(new_square=bool(images))
    if work.picture is not None:
        write_png(found := out.with_suffix(".found.png"), work.picture)
        work.findings.append(f"See that {found} outlines the square.")
    document.write(out, made)
    print("\n".join([*work.findings, f"The calibration is in {out}."]))


def _view_in(live: Station | None) -> calibration.Side | None:
    """By the calibration that the config gives this station now."""
    from station.config import document
    from station.config.calibration import Calibration

    path = live.calibration if live else None
    return document.read(path, Calibration).known_view if path and path.exists() else None


def _asked_view(checked: bool) -> calibration.Side:
    """A script cannot be asked. It gets `above` only if a raised square or a ball will check it."""
    if sys.stdin.isatty():
        side: Side = typer.prompt("Is the camera above or below the belt?", type=Side, err=True)
        return side.value
    if checked:
        return "above"
    raise InputError(
        "Give --view above or --view below. A fruit is nearer than the belt to a camera above it, "
        "and farther from one below, so the wrong view puts every size far out."
    )


@contextlib.contextmanager
def _live_station(config: Path | None, station: int) -> Iterator[Station | None]:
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
        yield line.stations[station - 1]


def _photo(path: Path, camera: CameraConfig | None, instruction: str) -> Photo:
    from station.commissioning.calibrate import Photo
    from station.hardware.drivers import try_camera
    from station.images.pictures import as_bgr

    if path != LIVE or camera is None:
        return Photo.read(path)
    shared.wait_for_enter(instruction)
    frame = try_camera(camera, frames=3).last  # the first may have been exposed before the change
    return Photo("the live picture", as_bgr(frame.pixels, frame.pixel_format))


def _boards(folder: Path, camera: CameraConfig | None) -> Iterator[Photo]:
    from station.images.folder import Folder

    live = folder == LIVE and camera
    paths = [LIVE] * _LIVE_BOARDS if live else [folder / shot.name for shot in Folder(folder).shots]
    for i, path in enumerate(paths, 1):
        yield _photo(
            path, camera, f"Hold the chessboard at a new place and tilt ({i} of {len(paths)})"
        )
