import contextlib
import secrets
import socket
import tempfile
import time
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

import typer

from station.cli import shared
from station.cli.ctl import describe
from station.errors import InputError, StationError

_MOST_CUPS_PER_S = 50  # on one lane, which is three times what any maker claims


class Line(StrEnum):
    BELT = "belt"
    ROLLERS = "rollers"
    PACKHOUSE = "packhouse"


def demo(
    line: Annotated[Line, typer.Option(help="The kind of machine.")] = Line.BELT,
    lanes: Annotated[
        int | None, typer.Option(min=1, max=4, help="How many lanes of rollers; 2 by default.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=1e7, help="How long to feed fruit.")] = 30,
    rate: Annotated[
        float, typer.Option(min=0.1, max=1500, help="Fruit a second, over all lanes.")
    ] = 5,
    seed: shared.Seed = 0,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The console's port.")] = None,
    console: Annotated[bool, typer.Option(help="Serve the operator's console.")] = True,
    fault: Annotated[
        list[str] | None, typer.Option(help="NAME=CHANCE for each fruit, such as lost_frame=0.02.")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Run the service in real time, with simulated cameras, board, belt and fruit."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from station.config.recipe import load_recipe
    from station.sim.demo import running, watch
    from station.sim.faults import Faults
    from station.sim.layout import imperfect, simulated_line, simulated_packhouse, simulated_rollers

    faults = dict(map(_fault, fault or []))
    Faults.named(faults, line != Line.BELT)
    if line == Line.BELT and (lanes or 1) > 1:
        raise InputError("A belt has one lane. Add --line rollers.")
    lanes = lanes or 2
    if line != Line.BELT and rate > _MOST_CUPS_PER_S * lanes:
        raise InputError(
            f"A lane of rollers takes {_MOST_CUPS_PER_S} fruit a second. Lower --rate."
        )
    simulation = {"seed": seed, "count": max(round(rate * seconds), 1), "faults": faults}
    served = {"port": _free_port(port)} if console else None
    token = secrets.token_urlsafe(24)
    shared.note("Rendering fruit. The first run of all also compiles, for under a minute.")
    with tempfile.TemporaryDirectory(prefix="station-") as state_dir:
        recipe = load_recipe("apple")
        settings: dict[str, Any] = {
            "simulation": simulation,
            "state_dir": state_dir,
            "console": served,
        }
        layout = {
            Line.BELT: partial(simulated_line, recipe, rate),
            Line.ROLLERS: partial(simulated_rollers, recipe, rate, lanes),
            Line.PACKHOUSE: partial(simulated_packhouse, rate, lanes),
        }[line]
        config = imperfect(layout(**settings))
        live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
        with running(config, token), live:
            if served:
                shared.note(f"The console: http://127.0.0.1:{served['port']}/login?token={token}")
            start_s = time.monotonic()
            for status in watch(config, attended=bool(faults) or not console):
                live.update(Text(_summary(status)), refresh=True)
            wall_s = time.monotonic() - start_s
    landed = status["simulation"]
    if as_json:
        keys = "distinct_fruit", "true_grade_pct", "fed", "as_commanded", "rechecked", "misrouted"
        counts = {key: landed[key] for key in keys}
        timing = {"latency_p99_ms": status["latency_p99_ms"], "wall_s": round(wall_s, 2)}
        of_line = {key: status[key] for key in ("rechecks_by_cause", "views_per_fruit", "lanes")}
        if line == Line.PACKHOUSE:
            of_line |= {"cartons": landed["cartons"]} | {k: status[k] for k in ("drops", "weigher")}
        shared.print_json(of_line | counts | timing)
    else:
        print(f"{_summary(status)}\nIt took {wall_s:.1f} s.")
    if landed["misrouted"]:
        raise StationError(f"{landed['misrouted']} fruit were misrouted.")
    if landed["cartons"]["wrong"]:
        raise StationError(f"{landed['cartons']['wrong']} cartons did not hold what was recorded.")


def _free_port(port: int | None) -> int:
    """The port that was asked for; or with none, the usual one if it is free, and else any."""
    for candidate in (8080, 0) if port is None else (port,):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", candidate)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {port} is in use. Give another with --port, or use --no-console.")


def _fault(text: str) -> tuple[str, float]:
    name, _, chance = text.partition("=")
    try:
        if 0 <= float(chance) <= 1:
            return name, float(chance)
    except ValueError:
        pass
    raise InputError(f"--fault {text} is not NAME=CHANCE, with a chance from 0 to 1.")


def _summary(status: dict[str, Any]) -> str:
    landed = status["simulation"]
    true_pct, cartons = landed["true_grade_pct"], landed["cartons"]
    by_count = ", ".join(f"{count} {verdict}" for verdict, count in cartons.items())
    return (
        f"{describe(status)}\n\nWhere the simulated fruit landed: {landed['as_commanded']} as "
        f"commanded, {landed['rechecked']} in recheck, {landed['misrouted']} misrouted."
        + ("" if true_pct is None else f" {true_pct}% are in the outlet of their true grade.")
        + f"\nClosed cartons, by the simulator's own count: {by_count}." * any(cartons.values())
    )
