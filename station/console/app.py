"""The console, put together."""

import contextlib
import logging
import threading

import waitress
from flask import Flask, g

from station.config.line import Console, LineConfig
from station.console import actions, display, guard, monitoring
from station.console.context import Site
from station.console.pages import (
    cameras,
    fruit,
    live,
    log,
    lots,
    new_fruit,
    recipe,
    setup,
    teach,
    versions,
)
from station.errors import StationError

_MAX_BODY = 200_000
_THREADS = 12  # so that screens which wait on a silent line leave one for Stop
_PAGES = live, lots, fruit, recipe, versions, teach, new_fruit, cameras, setup, log


def make_app(config: LineConfig, console: Console, login_token: str | None = None) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_BODY
    app.extensions["station"] = Site.of(config, console, login_token)
    for module in (guard, *_PAGES, monitoring):
        app.register_blueprint(module.pages)
    display.equip(app, config.name)
    for kind in actions.REFUSALS:
        app.register_error_handler(kind, actions.refusal)
    app.teardown_appcontext(lambda _: g.db.close() if "db" in g else None)
    return app


def serve(config: LineConfig, console: Console, login_token: str | None) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = make_app(config, console, login_token)
    threading.Thread(target=warm_up, args=(app,), name="warm-up", daemon=True).start()
    waitress.serve(
        app,
        host=console.host,
        port=console.port,
        threads=_THREADS,
        max_request_body_size=_MAX_BODY,
        clear_untrusted_proxy_headers=False,  # they are never believed, only noticed
        ident=None,
    )


def warm_up(app: Flask) -> None:
    """Read the templates, the versions and the model now, so that no first page waits for them."""
    site: Site = app.extensions["station"]
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    with contextlib.suppress(StationError):
        site.judge(max(site.versions.sound(), default=0))
