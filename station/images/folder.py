"""A folder of images, as the fruit that they show."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from station.config import document
from station.config.calibration import Calibration
from station.config.line import MAX_STATIONS
from station.config.recording import RECORDING_FILE, RecordedStation, Recording
from station.errors import InputError
from station.images import formats
from station.images.groups import path_key

_STATIONS = {f"station{i + 1}": i for i in range(MAX_STATIONS)}
# Thumbnails, snapshots and deleted files, as macOS, Windows, Linux and network drives keep them.
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "$recycle.bin", "recycler", "system volume information", "lost+found"}
    | {"@eadir", "@tmp", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"}
)


@dataclass(frozen=True, slots=True)
class Shot:
    """One image."""

    name: str
    """Relative to the folder, with forward slashes."""
    station: int
    recording: Recording | None

    @property
    def recorded(self) -> RecordedStation | None:
        stations = self.recording.stations if self.recording else ()
        return stations[self.station] if self.station < len(stations) else None

    @property
    def label(self) -> str | None:
        """The subfolder that it is in, unless that is only a station's."""
        top, slash, _ = self.name.partition("/")
        return path_key(top) if slash and _station_of(top) is None else None

    @property
    def raw_format(self) -> str | None:
        return self.recorded.pixel_format if self.recorded else None


class Folder:
    def __init__(
        self, root: Path, leave_out: tuple[Path, ...] = (), may_be_image: bool = False
    ) -> None:
        """`leave_out` are folders of this program's own output, should they lie inside."""
        if not (root.is_dir() or (may_be_image and root.is_file())):
            raise InputError(f"{root} is not a folder. Give the folder that holds the images.")
        self.root = root if root.is_dir() else root.parent
        skipped = {_identity(path) for path in leave_out if path.exists()} - {_identity(root)}
        found = _walk(root, "", None, None, skipped) if root.is_dir() else [_alone(root)]
        files = sorted(found, key=lambda file: (_natural(file.name), file.name))
        parts = [formats.split_suffix(file.name) for file in files]
        developed = {stem for stem, suffix in parts if suffix in formats.READABLE}
        self.shots: list[Shot] = []
        self.passed_over: list[str] = []
        """Files that give no row, though somebody may have expected one."""
        for file, (stem, suffix) in zip(files, parts, strict=True):
            # A camera that saves a raw file and a JPEG has still seen only one fruit.
            if suffix in formats.IMAGES and not (
                suffix in formats.CAMERA_RAW and stem in developed
            ):
                self.shots.append(file)
            elif suffix not in formats.NOTES:
                self.passed_over.append(file.name)
        if not self.shots:
            endings = ", ".join(sorted(formats.READABLE))
            raise InputError(
                f"{root} has no images. They end in {endings}. Give a video by its own name."
            )

    @property
    def recipe_versions(self) -> set[str]:
        return {shot.recording.recipe_version for shot in self.shots if shot.recording}

    def absent(self, groups: Mapping[str, str]) -> list[str]:
        """The files that `groups` lists and the folder lacks. It is refused if that is all."""
        absent = sorted(groups.keys() - {path_key(shot.name) for shot in self.shots})
        if len(absent) == len(groups):
            raise InputError(
                f"The groups file names none of the images in {self.root}. Give their paths "
                f"from that folder, such as {self.shots[0].name}."
            )
        return absent

    def fruit(self, groups: Mapping[str, str] | None = None) -> list[list[Shot]]:
        """Each fruit's shots: those of one group, or of one name under the stations' folders."""
        by_name: dict[str, list[Shot]] = defaultdict(list)
        for shot in self.shots:
            parts = shot.name.split("/")
            paired = [part if _station_of(part) is None else "" for part in parts[:-1]]
            name = parts[-1].rpartition(".")[0] if "" in paired else parts[-1]
            by_name[path_key("/".join([*(part or "*" for part in paired), name]))].append(shot)
        fruit: dict[tuple[bool, str], list[Shot]] = defaultdict(list)
        for name, shots in by_name.items():
            listed = [groups[key] for s in shots if groups and (key := path_key(s.name)) in groups]
            fruit[bool(listed), listed[0] if listed else name] += shots
        return list(fruit.values())


def calibration_of(shot: Shot, given: Calibration | None) -> Calibration | None:
    return given or (shot.recorded.calibration if shot.recorded else None)


def _station_of(folder_name: str, otherwise: int | None = None) -> int | None:
    return _STATIONS.get(folder_name.strip().lower(), otherwise)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _alone(image: Path) -> Shot:
    """A recording's frame is still read as one."""
    folders = image.absolute().parents[:2]
    notes = (folder / RECORDING_FILE for folder in folders if (folder / RECORDING_FILE).is_file())
    recording = next((document.read(path, Recording) for path in notes), None)
    return Shot(image.name, _station_of(folders[0].name) or 0, recording)


def _walk(
    folder: Path,
    prefix: str,
    station: int | None,
    recording: Recording | None,
    visited: set[tuple[int, int]],
) -> Iterator[Shot]:
    if _identity(folder) in visited:  # a link back to a folder already read
        return
    visited.add(_identity(folder))
    if (folder / RECORDING_FILE).is_file():
        recording = document.read(folder / RECORDING_FILE, Recording)
    with os.scandir(folder) as listing:
        # Real folders come first, so that an image is named by its own path and not a link's.
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
            continue
        if os.path.isdir(entry):  # noqa: PTH112 - unlike the entry's own, it survives a link loop
            inner = _station_of(entry.name, station)
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", inner, recording, visited)
        else:
            yield Shot(prefix + entry.name, station or 0, recording)


def _natural(name: str) -> list[list[str | int]]:
    """So that 2.png comes before 10.png."""
    return [
        [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", part))]
        for part in name.casefold().split("/")
    ]
