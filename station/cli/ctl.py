import getpass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from station.cli import shared
from station.errors import InputError


class Action(StrEnum):
    STATUS = "status"
    START = "start"
    STOP = "stop"
    RESET = "reset"
    RECIPE = "recipe"


def ctl(
    action: Action,
    config: shared.Config,
    name: Annotated[str | None, typer.Argument(help="For `recipe`: its name or path.")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show a running line's status, start or stop its feeder, reset a fault, or change recipe."""
    from station.config.line import load_line
    from station.config.recipe import find_recipe
    from station.service.control import ask

    if (action == Action.RECIPE) != (name is not None):
        raise InputError("Give a recipe's name or path after `recipe`, and after nothing else.")
    arguments = {"recipe": str(find_recipe(name, Path.cwd()))} if name else {}
    status = ask(load_line(config).state_dir, action.value, who=getpass.getuser(), **arguments)
    if as_json:
        shared.print_json(status)
    else:
        print(describe(status))


def describe(status: dict[str, Any]) -> str:
    totals = "fed", "delivered", "rechecked", "on_belt", "unaccounted"
    rechecks = [(f"recheck: {cause}", n) for cause, n in status["rechecks_by_cause"].items()]
    rows = [
        (outlet, count, f"{count / status['fed']:.1%}")
        for outlet, count in (*status["by_outlet"].items(), *rechecks)
    ]
    lines = [
        f"{status['name']} is {status['state']}, with recipe {status['recipe']}, "
        f"at {status['speed_mm_s']} mm/s",
        ", ".join(f"{status[total]} {total.replace('_', ' ')}" for total in totals),
    ]
    if status["latency_p99_ms"] is not None:
        lines.append(f"From last frame to command: {status['latency_p99_ms']} ms at p99")
    if rows:
        lines += ["", shared.table(("outlet", "fruit", "share"), rows)]
    if status.get("lanes"):
        columns = "lane", *totals, "ahead_mm", "aside_mm"
        by_lane = [[lane[column] for column in columns] for lane in status["lanes"]]
        lines += ["", shared.table([column.replace("_", " ") for column in columns], by_lane)]
    return "\n".join(lines + [f"ALARM {a['text']} {a['remedy']}" for a in status["alarms"]])
