"""The `station` command. Each command imports its heavy libraries only when it runs."""

import atexit
import gc
import io
import os
import sqlite3
import sys
from typing import Annotated

import typer

from station.cli import (
    audit,
    backup,
    calibrate,
    cameras,
    check,
    compare,
    ctl,
    demo,
    explain,
    jog,
    repair,
    replay,
    report,
    restore,
    run,
    train,
    upgrade,
    user,
)
from station.errors import InputError, StationError

app = typer.Typer(
    help="Grade fruit by camera, and sort them on a conveyor.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    ctl.ctl,
    demo.demo,
    replay.replay,
    train.train,
    compare.compare,
    explain.explain,
    audit.audit,
    calibrate.calibrate,
    cameras.cameras,
    check.check,
    jog.jog,
    report.report,
    backup.backup,
    restore.restore,
    repair.repair,
    upgrade.upgrade,
    user.user,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"station {version('station')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Idle BLAS threads spin, and every matrix here is small. This must precede importing numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or the last collections go through all of numba, for nothing
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    try:
        app(prog_name="station")
    except sqlite3.Error as error:
        print(f"The records cannot be read: {error}. Run `station check`.", file=sys.stderr)
        sys.exit(1)
    except (StationError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
