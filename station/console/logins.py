"""Sessions, the demo's one-time link, and the limit on guessing.

Flask's own sessions live in the cookie, so logging out would not end a copy of one. Flask-Limiter
counts a wrong guess only after answering it, so guesses sent together would all be tried.
"""

import hashlib
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from werkzeug.exceptions import TooManyRequests
from werkzeug.security import check_password_hash

from station.config.users import Role, User, read_users
from station.console.users import new_user

SESSION_S = 14 * 3600  # a long shift
_GUESSES, _GUESS_WINDOW_S = 5, 60
_ALL_GUESSES = 100  # from everyone together, which also bounds the time spent hashing


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    role: Role
    user: User | None
    """None for the demo's link. Otherwise the session ends if this account changes."""
    csrf: str = field(default_factory=secrets.token_urlsafe)
    shown: list[int] = field(default_factory=list)
    """The fruit on this person's teaching page."""
    ends_s: float = field(default_factory=lambda: time.monotonic() + SESSION_S)


class Logins:
    def __init__(self, state_dir: Path, link_token: str | None) -> None:
        self._state_dir = state_dir
        self._link = _digest(link_token) if link_token else None
        self._sessions: dict[bytes, Session] = {}
        self._guesses: deque[tuple[float, str, str]] = deque()
        self._nobody = new_user("operator", secrets.token_urlsafe())
        self._lock = threading.Lock()

    def by_password(self, name: str, password: str, address: str) -> Session | None:
        guess = self._admit(name, address)
        user = read_users(self._state_dir).get(name)
        # An unknown name takes as long as a wrong password.
        if not check_password_hash((user or self._nobody).password_hash, password) or not user:
            return None
        with self._lock:
            self._guesses = deque(other for other in self._guesses if other is not guess)
        return Session(name, user.role, user)

    def by_link(self, token: str, address: str) -> Session | None:
        self._admit("", address)
        with self._lock:
            if self._link is None or not secrets.compare_digest(self._link, _digest(token)):
                return None
            self._link = None
        return Session("demo", "engineer", None)

    def open(self, session: Session) -> str:
        """The cookie that stands for a session. Only its digest is kept."""
        cookie, now_s = secrets.token_urlsafe(), time.monotonic()
        with self._lock:
            self._sessions = {k: s for k, s in self._sessions.items() if s.ends_s > now_s}
            self._sessions[_digest(cookie)] = session
        return cookie

    def session(self, cookie: str) -> Session | None:
        session = self._sessions.get(_digest(cookie))
        if session is None or session.ends_s < time.monotonic():
            return None
        unchanged = (
            session.user is None or read_users(self._state_dir).get(session.name) == session.user
        )
        return session if unchanged else None

    def close(self, cookie: str) -> None:
        with self._lock:
            self._sessions.pop(_digest(cookie), None)

    def _admit(self, name: str, address: str) -> tuple[float, str, str]:
        """Count a guess before it is checked, so that many at once are counted too."""
        guess = time.monotonic(), name, address
        with self._lock:
            while self._guesses and self._guesses[0][0] < guess[0] - _GUESS_WINDOW_S:
                self._guesses.popleft()
            related = sum(name == other or address == place for _, other, place in self._guesses)
            if related >= _GUESSES or len(self._guesses) >= _ALL_GUESSES:
                raise TooManyRequests(
                    "Too many wrong logins. Wait a minute.", retry_after=_GUESS_WINDOW_S
                )
            self._guesses.append(guess)
        return guess


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
