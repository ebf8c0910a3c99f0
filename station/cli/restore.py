from pathlib import Path
from typing import Annotated

import typer

from station.cli import shared


def restore(
    copy: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup's .zip.")],
    config: shared.Config,
) -> None:
    """Put a backup in place of a stopped line's state, which is kept aside."""
    from station.config.line import load_line
    from station.records import backup
    from station.service.state import holding_devices

    state_dir = load_line(config).state_dir
    with holding_devices(state_dir):
        aside = backup.restore(copy, state_dir)
    print(f"Restored {state_dir}. What it held is in {aside}.")
