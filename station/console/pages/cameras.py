"""Looking through each camera, setting its region and lanes, and calibrating it."""

import time
from pathlib import Path

import numpy as np
from flask import Blueprint, abort, render_template, request

from station.commissioning.calibrate import Calibrating, Photo
from station.config import document
from station.config.calibration import MOST_HEIGHT_MM, Calibration
from station.config.document import Section
from station.config.line import Station
from station.console import forms
from station.console.actions import Done, action, command, need_engineer
from station.console.context import query_line, site
from station.console.forms import FieldError
from station.errors import InputError, StaleError, StationError
from station.images.pictures import as_bgr
from station.records.folder import CAMERAS
from station.service.control import Json
from station.service.setup import load_calibration
from station.vision.optics import Optics

pages = Blueprint("cameras", __name__)

REGION = "left", "top", "width", "height"
_HERE = "/setup/cameras/<int(min=1, max=9):number>"
_LOOK_S = 3
_PICTURE_S, _LOOK_AGAIN_S = 6, 0.1
_RESTARTING = "Saved. The line is restarting to take it up, which takes a few seconds."


class Draft(Section):
    """A calibration that is not in use yet."""

    calibration: Calibration
    findings: tuple[str, ...]


@pages.get(_HERE)
def camera(number: int) -> str:
    need_engineer()
    return render_template("camera.html", draft=_draft(number), region=REGION, **_view(number))


@pages.get(f"{_HERE}/view")
def view(number: int) -> str:
    need_engineer()
    return render_template("camera_view.html", **_view(number))


@pages.post(f"{_HERE}/region")
@action(engineer=True)
def set_region(number: int) -> Done:
    form, config = request.form, site().config
    change: Json = {}
    if any(form.get(name, "").strip() for name in REGION):
        least = {"width": 16, "height": 16}
        change["roi_px"] = [round(forms.needed(form, n, least.get(n, 0), 1e5)) for n in REGION]
    else:
        change["roi_px"] = None
    if config.rollers:
        lanes = [forms.needed(form, f"lane-{i + 1}", -5000, 5000) for i in range(config.lanes)]
        change["lanes_mm"] = lanes
    return _adjust(number, change)


@pages.post(f"{_HERE}/calibrate/<any(light, square, ball):step>")
@action(engineer=True)
def calibrate(number: int, step: str) -> Done:
    form, draft = request.form, _draft(number)
    begun = draft.calibration if draft else _calibration(number) or Calibration()
    serial = _station(number).camera.serial
    work = Calibrating(begun.model_copy(update={"camera_serial": serial}))
    if step == "light":
        work.light(_photograph(number))
    elif step == "square":
        _measure_square(work, number)
    elif begun.mm_per_px is None:
        raise InputError("Measure the square first.")
    else:
        ball_mm = forms.needed(form, "ball_mm", 1, 500)
        work.ball(_photograph(number), ball_mm)
    findings = (*(draft.findings if draft else ()), *work.findings)
    document.write(_draft_file(number), Draft(calibration=work.calibration, findings=findings))
    return Done(" ".join(work.findings), _address(number))


@pages.post(f"{_HERE}/calibrate/<any(use, discard):choice>")
@action(engineer=True)
def finish(number: int, choice: str) -> Done:
    draft = _draft(number)
    if draft is None or forms.whole(request.form, "steps") != len(draft.findings):
        raise StaleError("Someone changed this calibration meanwhile. Look again.")
    done = Done("", _address(number))
    if choice == "use":
        done = _adjust(number, {"calibration": draft.calibration.model_dump(mode="json")})
    _draft_file(number).unlink(missing_ok=True)
    return done


@pages.post(f"{_HERE}/revert")
@action(engineer=True)
def revert(number: int) -> Done:
    return _adjust(number, dict.fromkeys(("roi_px", "lanes_mm", "calibration")))


def _adjust(number: int, change: Json) -> Done:
    changed = command("adjust", station=number - 1, adjustment=change)
    return Done(_RESTARTING if changed else "It is the same as now.", _address(number))


def _measure_square(work: Calibrating, number: int) -> None:
    form = request.form
    side_mm = forms.needed(form, "square_mm", 1, 2000)
    height_mm = forms.number(form, "height_mm", 10, MOST_HEIGHT_MM)
    if height_mm and form.get("mid_height"):
        raise FieldError("height_mm", "A square at the fruit's mid-height needs no height.")
    afresh = {"mm_per_px": None, "camera_height_mm": None, "mid_height": False}
    work.calibration = work.calibration.model_copy(update=afresh)
    work.view("below" if form.get("view") == "below" else "above")
    work.scale([_photograph(number)], side_mm)
    if height_mm:
        work.height(height_mm)
    elif form.get("mid_height"):
        work.mid_height()


def _view(number: int) -> dict[str, object]:
    station, config, calibration = _station(number), site().config, _calibration(number)
    try:
        glimpse = query_line("look", timeout_s=_LOOK_S, station=number - 1)
    except StationError:
        glimpse = {}
    scaled = calibration and calibration.mm_per_px
    return {
        "number": number,
        "config": config,
        "station": station,
        "calibration": calibration,
        "glimpse": glimpse,
        "mm_per_px": Optics(calibration).least_mm_per_px() if calibration and scaled else None,
    }


def _photograph(number: int) -> Photo:
    """One that is taken from now on, so it shows what the person has just put in view."""
    asked_s = time.monotonic()
    while (waited_s := time.monotonic() - asked_s) < _PICTURE_S:
        if query_line("look", station=number - 1).get("age_s", _PICTURE_S) < waited_s:
            break
        time.sleep(_LOOK_AGAIN_S)
    else:
        raise StationError(f"Camera {number} sends no picture. See the alarms, and try again.")
    taken = query_line("photograph", station=number - 1)
    pixels = np.load(path := Path(taken["file"]))
    path.unlink(missing_ok=True)
    return Photo(f"Camera {number}", as_bgr(pixels, taken["pixel_format"]))


def _station(number: int) -> Station:
    stations = site().config.stations
    return stations[number - 1] if number <= len(stations) else abort(404, "No such camera.")


def _calibration(number: int) -> Calibration | None:
    return load_calibration(_station(number), site().config)


def _draft_file(number: int) -> Path:
    return site().config.state_dir / CAMERAS / f"calibration-{number}.yaml.draft"


def _draft(number: int) -> Draft | None:
    return document.read(path, Draft) if (path := _draft_file(number)).exists() else None


def _address(number: int) -> str:
    return f"/setup/cameras/{number}"
