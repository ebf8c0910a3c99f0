"""Who may log in. Passwords are stored only as scrypt hashes."""

from pathlib import Path

from werkzeug.security import generate_password_hash

from station.config import document
from station.config.users import USERS, Role, User, Users
from station.errors import InputError

LEAST_PASSWORD = 8


def write_users(state_dir: Path, users: dict[str, User]) -> None:
    state_dir.mkdir(parents=True, exist_ok=True, mode=0o770)
    document.write(state_dir / USERS, document.checked({"users": users}, Users))


def new_user(role: Role, password: str) -> User:
    if len(password) < LEAST_PASSWORD:
        raise InputError(f"A password needs at least {LEAST_PASSWORD} characters.")
    return User(role=role, password_hash=generate_password_hash(password))
