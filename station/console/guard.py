"""Logging in, and the checks that every request passes first."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from flask import Blueprint, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

from station.config.users import read_users
from station.console.context import site
from station.console.logins import SESSION_S, Session

pages = Blueprint("guard", __name__)

_OPEN = ("guard.login", "static", "monitoring.healthz")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@pages.before_app_request
def admit() -> ResponseReturnValue | None:
    g.session = None
    if not _is_our_name(urlsplit(f"//{request.host}").hostname or ""):
        abort(400, "This is not one of the console's names. Add it to console.names.")
    changes = request.method not in ("GET", "HEAD")
    origin, fetched_by = (
        request.headers.get("Origin"),
        request.headers.get("Sec-Fetch-Site", "none"),
    )
    foreign = fetched_by not in ("same-origin", "none") or (
        origin and urlsplit(origin).netloc != request.host
    )
    # A link from elsewhere may open a page, but no other site may fetch or send anything.
    if foreign and (changes or request.headers.get("Sec-Fetch-Mode") != "navigate"):
        abort(403, "That request came from another site.")

    g.session = site().logins.session(request.cookies.get(_cookie(), ""))
    if request.endpoint in _OPEN:
        return None
    if g.session is None and (changes or not _is_loopback(site().console.host)):
        if request.endpoint != "monitoring.metrics":
            return redirect("/login", 303)
        if not ((basic := request.authorization) and _by_password(basic.username, basic.password)):
            return "Log in.\n", 401, {"WWW-Authenticate": "Basic"}
    if (
        changes
        and g.session
        and not secrets.compare_digest(
            request.form.get("csrf", "").encode(), g.session.csrf.encode()
        )
    ):
        abort(403, "That page is out of date. Load it again.")
    return None


@pages.after_app_request
def harden(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    session, problem = None, None
    if request.method == "POST":
        session = _by_password(request.form.get("name", "").strip(), request.form.get("password"))
        problem = "The name or the password is wrong."
    elif token := request.args.get("token"):
        session = site().logins.by_link(token, request.remote_addr or "")
        problem = "That link is wrong, or has been used."
    if session is None:
        anyone = bool(read_users(site().config.state_dir))
        return render_template(
            "login.html", problem=problem, anyone=anyone
        ), 401 if problem else 200
    response = redirect("/", 303)
    response.set_cookie(
        _cookie(), site().logins.open(session), SESSION_S, httponly=True, samesite="Lax"
    )
    return response


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    site().logins.close(request.cookies[_cookie()])
    return redirect("/login", 303)


def _by_password(name: str | None, password: str | None) -> Session | None:
    return site().logins.by_password(name or "", password or "", request.remote_addr or "")


def _cookie() -> str:
    """Browsers share cookies between ports, and each lane has its own sessions."""
    return f"station-{site().console.port}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_our_name(name: str) -> bool:
    console = site().console
    if _is_loopback(name) or name in {known.lower() for known in (console.host, *console.names)}:
        return True
    if console.host not in ("0.0.0.0", "::"):
        return False
    try:
        return bool(
            ipaddress.ip_address(name)
        )  # only a name can be made to point here by a stranger
    except ValueError:
        return name == socket.gethostname().lower()
