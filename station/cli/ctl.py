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
    CLOSE = "close"
    EMPTIED = "emptied"
    START_LOT = "start-lot"
    END_LOT = "end-lot"


def ctl(
    action: Action,
    config: shared.Config,
    name: Annotated[
        str | None, typer.Argument(help="A recipe's name or path; or for a carton, its outlet.")
    ] = None,
    grower: Annotated[str | None, typer.Option(help="For `start-lot`.")] = None,
    variety: Annotated[str | None, typer.Option(help="For `start-lot`.")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show a running line's status, start or stop its feeder, reset a fault, or change recipe.

    `start-lot` ends any open lot and starts the next, with the recipe NAME if one is given.
    `close` ends an outlet's carton short, and `emptied` says that a full one has been changed.
    """
    from station.config.line import load_line
    from station.config.recipe import find_recipe
    from station.service.control import ask

    of_a_carton = action in (Action.CLOSE, Action.EMPTIED)
    starts_a_lot = action == Action.START_LOT
    if not starts_a_lot and (of_a_carton or action == Action.RECIPE) != (name is not None):
        raise InputError(
            "Give a recipe's name or path after `recipe`, an outlet after `close` or `emptied`, "
            "a recipe or nothing after `start-lot`, and nothing after the others."
        )
    if {grower is not None, variety is not None} != {starts_a_lot}:
        raise InputError("`start-lot` needs --grower and --variety, and the others take neither.")
    arguments: dict[str, Any] = {"grower": grower, "variety": variety} if starts_a_lot else {}
    if name:
        arguments |= (
            {"outlet": name} if of_a_carton else {"recipe": str(find_recipe(name, Path.cwd()))}
        )
    status = ask(
        load_line(config).state_dir, action.name.lower(), who=getpass.getuser(), **arguments
    )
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
        f"Lot {status['lot_id']} is open" if status["lot_id"] else "No lot is open",
    ]
    if status["latency_p99_ms"] is not None:
        lines.append(f"From last frame to command: {status['latency_p99_ms']} ms at p99")
    if rows:
        lines += ["", shared.table(("outlet", "fruit", "share"), rows)]
    if status.get("lanes"):
        columns = "lane", *totals, "ahead_mm", "aside_mm"
        by_lane = [[lane[column] for column in columns] for lane in status["lanes"]]
        lines += ["", shared.table([column.replace("_", " ") for column in columns], by_lane)]
    if cartons := [_carton(d) for d in status.get("drops", ()) if d["fill_pct"] is not None]:
        lines += ["", shared.table(("outlet", "product", "fruit", "kg", "filled"), cartons)]
    lines += [f"ALARM {a['code']}: {a['text']} {a['remedy']}" for a in status["alarms"]]
    return "\n".join(lines)


def _carton(drop: dict[str, Any]) -> tuple[object, ...]:
    filled = "FULL" if drop["full"] else f"{drop['fill_pct']}%"
    return drop["outlet"], drop["product"], drop["count"], f"{drop['weight_kg']:.2f}", filled
