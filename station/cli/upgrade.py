from pathlib import Path
from typing import Annotated

import typer

from station.cli import shared


def upgrade(
    config: shared.Config,
    copy: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="The .zip for the old records, if not in state_dir."),
    ] = None,
) -> None:
    """Upgrade a stopped line's records now. Otherwise its next start does."""
    from station.config.line import load_line
    from station.records import migrations
    from station.service.state import holding_devices

    state_dir = load_line(config).state_dir
    with holding_devices(state_dir):
        made = migrations.upgrade(state_dir, copy)
    print(f"Upgraded. The old records are in {made}." if made else "They are up to date.")
