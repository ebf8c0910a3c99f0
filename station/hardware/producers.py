"""The makers' GenTL producers: finding them, loading each on its own, and wording their faults."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genicam import gentl
from harvesters.core import Harvester

from station.errors import InputError, StationError
from station.hardware.camera import CameraError


def producers(cti: Path | None) -> list[Path]:
    """`cti`, or else those that the makers' installers have registered."""
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    found = [cti] if cti else [path for f in folders for path in sorted(Path(f).glob("*.cti"))]
    if not found:
        raise CameraError(
            "No GenTL producer is installed. Install the maker's, and give its cti file."
        )
    return list({path.resolve(): path for path in found}.values())  # a profile may run twice


@contextlib.contextmanager
def loaded(producer: Path) -> Iterator[Any]:
    """A Harvester for each producer and camera, since one fault ends all of a Harvester's list."""
    _try_loading(producer)
    harvester = Harvester()
    try:
        with translated(f"Looking for cameras with {producer}"):
            harvester.add_file(str(producer))
            harvester.update()
        if not harvester.has_revised_device_info_list and not harvester.device_info_list:
            raise CameraError(
                f"{producer} failed while looking for cameras. Try the maker's own viewer."
            )
        yield harvester
    finally:
        with contextlib.suppress(Exception):  # its camera may have been unplugged
            harvester.reset()


def serials(harvester: Any) -> dict[str, Any]:
    """Each camera's entry, by its serial. A device that cannot give one hides no other."""
    found = {}
    for info in harvester.device_info_list:
        with contextlib.suppress(Exception):
            found[info.serial_number] = info
    return found


@contextlib.contextmanager
def translated(doing: str) -> Iterator[None]:
    """A producer is its maker's own code, and its faults reach Python as any kind of exception."""
    try:
        yield
    except StationError:
        raise
    except UnicodeError as error:
        raise CameraError(
            f"{doing} failed: the producer gave text that is not UTF-8. Give the camera a plain "
            "name in the maker's viewer, or use a newer producer or another maker's."
        ) from error
    except Exception as error:
        raise CameraError(
            f"{doing} failed: {_first_line(error)}. Check its cable and power, and close any "
            "other program that has it open."
        ) from error


def _try_loading(producer: Path) -> None:
    """harvesters would only log these faults, and list no cameras."""
    if not producer.is_file():
        raise InputError(f"{producer} is not a GenTL producer: there is no such file.")
    try:
        library = ctypes.CDLL(str(producer.absolute()))
    except OSError as error:
        lacks_library = "cannot open shared object" in str(error)
        remedy = "Add its folder to LD_LIBRARY_PATH" if lacks_library else "Check the path"
        raise InputError(
            f"{producer} is not a GenTL producer that can be loaded: {error}. {remedy}."
        ) from None
    if not hasattr(library, "GCInitLib"):
        raise InputError(f"{producer} is not a GenTL producer. Check the path.")
    opened = gentl.GenTLProducer.create_producer()
    try:
        opened.open(str(producer))
    except Exception as error:
        raise CameraError(
            f"{producer} does not start: {_first_line(error)}. Install the maker's software again."
        ) from error
    with contextlib.suppress(Exception):
        opened.close()


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
