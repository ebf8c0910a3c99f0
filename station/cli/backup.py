from pathlib import Path
from typing import Annotated

import typer

from station.cli import shared
from station.errors import InputError


def backup(
    config: shared.Config,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The .zip file to write.")],
) -> None:
    """Copy a line's records, recipes, models and users. The line may be running."""
    from station.config.line import load_line
    from station.line.controller import station_name
    from station.records.backup import back_up

    if out.suffix.lower() != ".zip":
        raise InputError("--out must end in .zip.")
    line = load_line(config)
    extras = {f"config/{config.name}": config} | {
        f"config/{station_name(i)}/{station.calibration.name}": station.calibration
        for i, station in enumerate(line.stations)
        if station.calibration and station.calibration.exists()
    }
    back_up(line.state_dir, out, extras)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:,.1f} MB.")
