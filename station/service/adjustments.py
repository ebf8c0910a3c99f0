"""What a technician set in the console for each camera. The service may not write its config.

An adjustment stands in for the config's setting until that setting is itself edited.
"""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from station.config import document
from station.config.calibration import Calibration
from station.config.camera import Region
from station.config.document import Section
from station.config.line import LineConfig
from station.records.folder import CAMERAS

_FILE = "adjustments.yaml"


class Adjustment(Section):
    """Of one camera. Whatever is None is as the config has it."""

    roi_px: Region | None = None
    lanes_mm: tuple[float, ...] | None = None
    calibration: Calibration | None = None


class _Kept(Section):
    adjustment: Adjustment
    over: dict[str, str]
    """A digest of what the config gave for each setting at the time."""


class _Adjustments(Section):
    format: int = Field(1, ge=1, le=1)
    stations: dict[int, _Kept] = Field({})


def in_force(config: LineConfig) -> dict[int, Adjustment]:
    """By station, from 0. `config` is as it was written."""
    found = {}
    for station, kept in _read(config.state_dir).stations.items():
        if station < len(config.stations):
            now = _digests(config, station)
            edited = [name for name in now if now[name] != kept.over.get(name)]
            found[station] = kept.adjustment.model_copy(update=dict.fromkeys(edited))
    return found


def adjusted(config: LineConfig, adjustments: dict[int, Adjustment] | None = None) -> LineConfig:
    """The config as the line runs by it. Only a kept calibration has a file to be named."""
    adjustments = in_force(config) if adjustments is None else adjustments
    if not adjustments:
        return config
    content: dict[str, Any] = config.model_dump(mode="json")
    for station, adjustment in adjustments.items():
        if adjustment.roi_px:
            content["stations"][station]["roi_px"] = adjustment.roi_px
        if adjustment.lanes_mm and config.rollers:
            content["rollers"]["lanes_mm"] = adjustment.lanes_mm
        if adjustment.calibration:
            content["stations"][station]["calibration"] = _calibration_file(config, station)
    return document.checked(content, LineConfig)


def keep(config: LineConfig, station: int, adjustment: Adjustment) -> None:
    if adjustment.calibration:
        document.write(_calibration_file(config, station), adjustment.calibration)
    kept = {station: _Kept(adjustment=adjustment, over=_digests(config, station))}
    stations = _read(config.state_dir).stations | kept
    document.write(config.state_dir / CAMERAS / _FILE, _Adjustments(stations=stations))


def _read(state_dir: Path) -> _Adjustments:
    path = state_dir / CAMERAS / _FILE
    return document.read(path, _Adjustments) if path.exists() else _Adjustments()


def _calibration_file(config: LineConfig, station: int) -> Path:
    return config.state_dir / CAMERAS / f"calibration-{station + 1}.yaml"


def _digests(config: LineConfig, station: int) -> dict[str, str]:
    path = config.stations[station].calibration
    settings = {
        "roi_px": config.stations[station].roi_px,
        "lanes_mm": config.rollers and config.rollers.lanes_mm,
        "calibration": path and path.exists() and path.read_bytes(),
    }
    return {k: hashlib.sha256(repr(v).encode()).hexdigest()[:16] for k, v in settings.items()}
