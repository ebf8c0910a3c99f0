"""Sessions, the demo's one-time link, and the limit on guessing.

Flask's own sessions live in the cookie, so logging out would not end a copy of one. Flask-Limiter
counts a wrong guess only after answering it, so guesses sent together would all be tried.
"""

import contextlib
import hashlib
import json
import secrets
import threading
import time
from collections import deque
from dataclasses import asdict, dataclass, field
from pathlib import Path

from werkzeug.exceptions import TooManyRequests
from werkzeug.security import check_password_hash

from station.config.users import Role, User, read_users
from station.console.users import new_user
from station.files import replacing

SESSION_S = 14 * 3600  # a long shift
_FILE = "sessions.json"
_GUESSES, _GUESS_WINDOW_S = 5, 60
_GUESSES_FROM_ONE_PLACE = 40  # several people may share a screen, and each may mistype
_ALL_GUESSES = 100  # from everyone together, which also bounds the time spent hashing


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    role: Role
    account: str | None
    """A digest of it, since the session ends if it changes. None for the demo's link."""
    csrf: str = field(default_factory=secrets.token_urlsafe)
    ends: float = field(default_factory=lambda: time.time() + SESSION_S)


class Logins:
    def __init__(self, state_dir: Path, link_token: str | None) -> None:
        self._state_dir = state_dir
        self._link = _digest(link_token) if link_token else None
        self._sessions: dict[str, Session] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            kept = json.loads((state_dir / _FILE).read_text())
            self._sessions = {key: Session(**fields) for key, fields in kept.items()}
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
        return Session(name, user.role, _digest_of(user))

    def by_link(self, token: str, address: str) -> Session | None:
        self._admit("", address)
        with self._lock:
            if self._link is None or not secrets.compare_digest(self._link, _digest(token)):
                return None
            self._link = None
        return Session("demo", "engineer", None)

    def open(self, session: Session) -> str:
        """The cookie that stands for a session. Only its digest is kept."""
        cookie, now = secrets.token_urlsafe(), time.time()
        with self._lock:
            self._sessions = {k: s for k, s in self._sessions.items() if s.ends > now}
            self._sessions[_digest(cookie)] = session
            self._keep()
        return cookie

    def session(self, cookie: str) -> Session | None:
        session = self._sessions.get(_digest(cookie))
        if session is None or session.ends < time.time():
            return None
        if session.account is None:
            return session
        user = read_users(self._state_dir).get(session.name)
        return session if user and _digest_of(user) == session.account else None

    def close(self, cookie: str) -> None:
        with self._lock:
            if self._sessions.pop(_digest(cookie), None):
                self._keep()

    def _keep(self) -> None:
        """So that a restart logs nobody out. If the disk refuses, a restart logs everyone out."""
        path = self._state_dir / _FILE
        try:
            with replacing(path) as draft:
                draft.touch(0o600)
                draft.write_text(json.dumps({k: asdict(s) for k, s in self._sessions.items()}))
        except OSError:
            with contextlib.suppress(OSError):
                path.unlink()

    def _admit(self, name: str, address: str) -> tuple[float, str, str]:
        """Count a guess before it is checked, so that many at once are counted too."""
        guess = time.monotonic(), name, address
        with self._lock:
            while self._guesses and self._guesses[0][0] < guess[0] - _GUESS_WINDOW_S:
                self._guesses.popleft()
            of_this_name = sum(name == other for _, other, _ in self._guesses) >= _GUESSES
            from_here = sum(address == place for _, _, place in self._guesses)
            crowded = from_here >= _GUESSES_FROM_ONE_PLACE or len(self._guesses) >= _ALL_GUESSES
            if of_this_name or crowded:
                whose = " for that name" * of_this_name
                problem = f"Too many wrong logins{whose}. Wait a minute."
                raise TooManyRequests(problem, retry_after=_GUESS_WINDOW_S)
            self._guesses.append(guess)
        return guess


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _digest_of(user: User) -> str:
    return _digest(user.model_dump_json())
