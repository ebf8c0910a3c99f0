"""Who may do what. The service runs; the console is called in this process."""

import io
import re
import sys
from unittest import mock

import pytest

from station.config.line import Console, load_line
from station.console.app import make_app
from station.console.recipe_form import fields_of
from station.records.versions import Versions
from tests.console.screens import PASSWORD, admit_people
from tests.support import station


@pytest.fixture
def console(line):
    def client(role=None, token=None, **settings):
        made = make_app(load_line(line.path), Console(**settings), token).test_client()
        if role:
            assert made.post("/login", data={"name": role, "password": PASSWORD}).status_code == 303
            made.form = {"csrf": re.search(r'name="csrf" value="(.+?)"', made.get("/").text)[1]}
        return made

    yield client
    admit_people(line)


def test_on_loopback_anyone_may_look_but_a_change_needs_a_login(console, line):
    client = console()
    assert client.get("/").status_code == 200
    assert client.post("/line/start").location == "/login"
    assert line.status()["state"] == "stopped"


def test_on_another_address_looking_needs_a_login_too(console):
    client = console(host="0.0.0.0")
    for path in ("/", "/fruit", "/reports/0.csv", "/log"):
        assert client.get(path).location.startswith("/login")
    assert (client.get("/healthz").json, client.get("/metrics").status_code) == (
        {"state": "stopped"},
        401,
    )
    assert (
        'station_state{state="stopped"} 1.0'
        in client.get("/metrics", auth=("operator", PASSWORD)).text
    )


def test_an_operator_may_preview_but_not_change_the_recipe_or_the_model(console, line):
    client, version = console("operator"), line.status()["version"]
    edit = fields_of(Versions(line.state_dir).settings(version)).to_dict(flat=False)
    edit |= {"version": version, "confidence_pct": 50}
    assert client.post("/recipe", data=client.form | edit).status_code == 200
    for path in (
        "/recipe",
        "/recipe/restore",
        "/teach/retrain",
        "/teach/promote",
        "/teach/roll-back",
        "/setup/backup",
        "/setup/new-fruit",
        "/setup/cameras/1/region",
    ):
        assert client.post(path, data=client.form | edit | {"action": "apply"}).status_code == 403
    assert line.status()["version"] == version


@pytest.mark.parametrize(
    ("sender", "stops"),
    [
        ({}, True),
        ({"environ_base": {"REMOTE_ADDR": "192.0.2.7"}}, False),
        ({"headers": {"X-Forwarded-For": "192.0.2.7"}}, False),
    ],
)
def test_stop_needs_no_login_only_at_the_stations_own_screen(console, line, sender, stops):
    client = console(host="0.0.0.0")
    line.ask("start")
    client.post("/line/stop", **sender)
    assert line.status()["started"] != stops
    assert ('id="stop"' in client.get("/login", **sender).text) == stops


@pytest.mark.parametrize(("wanted", "goes"), [("/log?q=a", "/log?q=a"), ("//other.example", "/")])
def test_a_login_leads_on_only_to_a_page_of_the_consoles(console, wanted, goes):
    form = {"name": "engineer", "password": PASSWORD, "next": wanted}
    assert console().post("/login", data=form).location == goes


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_another_sites_request_is_refused_even_with_the_token(console, headers):
    client = console("engineer")
    assert client.post("/line/stop", data=client.form, headers=headers).status_code == 403
    assert client.post("/line/reset", data={"csrf": "guess"}).status_code == 403
    assert client.post("/line/stop", data=client.form).status_code == 303


@pytest.mark.parametrize(
    ("host", "code"),
    [("other.example", 400), ("lane1.packhouse.example:8080", 200), ("[::1]:8080", 200)],
)
def test_only_the_consoles_own_names_are_served(console, host, code):
    assert (
        console(names=["lane1.packhouse.example"])
        .get("/healthz", headers={"Host": host})
        .status_code
        == code
    )


def test_guessing_is_limited(console):
    client = console()
    codes = [
        client.post("/login", data={"name": "engineer", "password": p}).status_code
        for p in [*"abcde", PASSWORD]
    ]
    assert codes == [401] * 5 + [429]


def test_the_demos_link_works_once(console):
    client = console(token="secret")
    assert [
        client.get(f"/login?token={token}").status_code for token in ("wrong", "secret", "secret")
    ] == [401, 303, 401]


def test_a_session_ends_with_its_account_and_no_password_is_stored(console, line):
    client = console("operator")
    with (
        mock.patch("getpass.getpass", return_value="another phrase"),
        mock.patch.object(sys, "stdin", io.StringIO()),
    ):
        assert station("user", "add", "operator", "--config", line.path).status == 0
    assert client.post("/line/start", data=client.form).location == "/login"
    assert "phrase" not in (line.state_dir / "users.yaml").read_text()
