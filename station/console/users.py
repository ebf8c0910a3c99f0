"""Who may log in. Passwords are stored only as scrypt hashes."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from werkzeug.security import generate_password_hash

from station.config import document
from station.config.document import Section
from station.config.recipe import Name
from station.errors import InputError

Role = Literal["operator", "engineer"]
LEAST_PASSWORD = 8
_FILE = "users.yaml"


class User(Section):
    role: Role
    password_hash: str


class Users(Section):
    format: int = Field(1, ge=1, le=1)
    users: dict[Name, User] = Field({})


def read_users(state_dir: Path) -> dict[str, User]:
    path = state_dir / _FILE
    return dict(document.read(path, Users).users) if path.exists() else {}


def write_users(state_dir: Path, users: dict[str, User]) -> None:
    state_dir.mkdir(parents=True, exist_ok=True, mode=0o770)
    document.write(state_dir / _FILE, document.checked({"users": users}, Users))


def new_user(role: Role, password: str) -> User:
    if len(password) < LEAST_PASSWORD:
        raise InputError(f"A password needs at least {LEAST_PASSWORD} characters.")
    return User(role=role, password_hash=generate_password_hash(password))
