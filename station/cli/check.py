from dataclasses import asdict
from typing import Annotated

import typer

from station.cli import shared
from station.errors import StationError

_MARKS = {True: "ok", False: "FAIL", None: "--"}


def check(
    config: shared.Config,
    devices: Annotated[
        bool, typer.Option(help="Try the cameras, their triggers, the board and the broker too.")
    ] = True,
    as_json: shared.AsJson = False,
) -> None:
    """Check that a line is ready to sort, and say what to do about whatever is not."""
    shared.collect_seldom()
    from station.commissioning.checks import check_line

    findings = []
    for finding in check_line(config, devices):
        findings.append(finding)
        if not as_json:
            print(f"{_MARKS[finding.passed]:5}{finding.name}: {finding.text}", flush=True)
    if as_json:
        shared.print_json([asdict(finding) for finding in findings])
    if failed := [finding.name for finding in findings if finding.passed is False]:
        raise StationError(f"Failed: {', '.join(failed)}.")
