from enum import StrEnum
from typing import Annotated

import typer

from station.cli import shared
from station.errors import InputError


class Action(StrEnum):
    ADD = "add"
    REMOVE = "remove"
    LIST = "list"


def user(
    action: Action,
    config: shared.Config,
    name: Annotated[str, typer.Argument(help="Adding a name again sets a new password.")] = "",
    engineer: Annotated[
        bool, typer.Option("--engineer", help="May change recipes and models.")
    ] = False,
) -> None:
    """Add, remove or list the people who may log in to the console."""
    from station.config.line import load_line
    from station.config.users import read_users
    from station.console.users import new_user, write_users

    state_dir, name = load_line(config).state_dir, name.strip()
    users = read_users(state_dir)
    if action == Action.ADD and name:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        users[name] = new_user("engineer" if engineer else "operator", password)
    elif action != Action.LIST and users.pop(name, None) is None:
        raise InputError(f"There is no user {name}." if name else "Give the user's name.")
    if action != Action.LIST:
        write_users(state_dir, users)
    print(shared.table(("name", "role"), [(name, each.role) for name, each in users.items()]))
