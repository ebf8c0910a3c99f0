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
    from station.records.backup import back_up, with_calibrations

    if out.suffix.lower() != ".zip":
        raise InputError("--out must end in .zip.")
    line = load_line(config)
    back_up(line.state_dir, out, with_calibrations(config, line))
    print(f"Wrote {out}, {out.stat().st_size / 1e6:,.1f} MB.")
