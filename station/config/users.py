"""The console's accounts, as they are stored."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from station.config import document
from station.config.document import Section
from station.config.recipe import Name
from station.errors import InputError

Role = Literal["operator", "engineer"]
USERS = "users.yaml"


class User(Section):
    role: Role
    password_hash: str


class Users(Section):
    format: int = Field(1, ge=1, le=1)
    users: dict[Name, User]


def read_users(state_dir: Path) -> dict[str, User]:
    path = state_dir / USERS
    try:
        return dict(document.read(path, Users).users) if path.exists() else {}
    except InputError as error:
        raise InputError(
            f"{error} If it is damaged, take it from a backup, or delete it and run "
            "`station user add` again."
        ) from None
