"""Logging in, and the checks that every request passes first."""

import ipaddress
import re
import secrets
import socket
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, abort, g, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

from station.config.users import read_users
from station.console.actions import Done, action, is_scripted
from station.console.context import site
from station.console.logins import SESSION_S, Session

pages = Blueprint("guard", __name__)

_OPEN = ("guard.login", "guard.logout", "static", "monitoring.healthz")
_AT_THE_STATION = ("live.stop", "live.bar")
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
    g.session, g.admitted = None, False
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

    g.admitted = True
    g.session = site().logins.session(request.cookies.get(_cookie(), ""))
    if request.endpoint in _OPEN or (request.endpoint in _AT_THE_STATION and _is_at_the_station()):
        return None
    if g.session is None and (changes or not may_look()):
        if request.endpoint != "monitoring.metrics":
            return _ask_to_log_in()
        if not ((basic := request.authorization) and _by_password(basic.username, basic.password)):
            return "Log in.\n", 401, {"WWW-Authenticate": "Basic"}
    token = request.form.get("csrf", "").encode()
    if changes and g.session and not secrets.compare_digest(token, g.session.csrf.encode()):
        abort(403, "That page is out of date. Try again.")
    return None


def may_look() -> bool:
    return g.admitted and bool(g.session or _is_loopback(site().console.host))


def may_see_the_line() -> bool:
    """Its state and its Stop are on the station's own screen, whoever is there."""
    return may_look() or (g.admitted and _is_at_the_station())


@pages.after_app_request
def harden(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint == "static":
        response.headers["Cache-Control"] = "no-cache"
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
    if session is None and problem and is_scripted():
        abort(400, problem)
    if session is None:
        anyone = bool(read_users(site().config.state_dir))
        page = render_template("login.html", problem=problem, anyone=anyone)
        return page, 401 if problem else 200
    wanted = request.values.get("next", "")
    page = wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"
    answer = {"done": "", "go": page, "csrf": session.csrf}
    response = make_response(answer if is_scripted() else redirect(page, 303))
    site().logins.close(request.cookies.get(_cookie(), ""))
    response.set_cookie(
        _cookie(), site().logins.open(session), SESSION_S, httponly=True, samesite="Lax"
    )
    return response


@pages.post("/logout")
@action()
def logout() -> Done:
    site().logins.close(request.cookies.get(_cookie(), ""))
    return Done("", "/" if _is_loopback(site().console.host) else "/login", go=True)


def _ask_to_log_in() -> ResponseReturnValue:
    """The script asks there and then, and sends the action again."""
    if is_scripted():
        return {"problem": "Log in first."}, 401
    wanted = request.full_path.rstrip("?") if request.method == "GET" else "/"
    return redirect("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}", 303)


def _is_at_the_station() -> bool:
    """A proxy on this computer speaks for people who are elsewhere."""
    proxied = any(name in request.headers for name in ("Forwarded", "X-Forwarded-For"))
    return _is_loopback(request.remote_addr or "") and not proxied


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
