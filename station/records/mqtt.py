"""Publishes each fruit, carton and alarm from the database, so that an outage only delays them."""

import contextlib
import json
import queue
import sqlite3
import sys
import time
from collections.abc import Callable

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from station.config.line import LineConfig, Mqtt
from station.errors import StationError
from station.records.database import SET_NOTE, connect, note

_BATCH = 200
_IDLE_S = 0.25
_STREAMS = {
    "fruit": "SELECT * FROM fruit WHERE seq > ? ORDER BY seq LIMIT ?",
    "cartons": "SELECT * FROM cartons WHERE seq > ? ORDER BY seq LIMIT ?",
    "alarms": "SELECT * FROM events WHERE seq > ? AND kind != 'action' ORDER BY seq LIMIT ?",
}


def try_broker(mqtt: Mqtt) -> str:
    """Log in once, and publish nothing."""
    answers = queue.SimpleQueue[str]()
    client = _connecting(mqtt, answers.put)
    try:
        trouble = answers.get(timeout=2 * client.connect_timeout)
    except queue.Empty:
        trouble = f"{mqtt.host}:{mqtt.port} does not answer as a broker. Check mqtt.port."
    finally:
        client.disconnect()
        client.loop_stop()
    if trouble:
        raise StationError(trouble)
    return f"{mqtt.host}:{mqtt.port} takes the login"


def publish_for_ever(config: LineConfig, mqtt: Mqtt, report: Callable[[str], None]) -> None:
    """At least once, and in order. `seq` tells a repeat.

    `report` is told what stands in the way at each try, and "" once nothing does.
    """
    client = _connecting(mqtt, report)
    with contextlib.closing(connect(config.state_dir)) as db:
        while True:
            streams = _STREAMS if client.is_connected() else ()
            if not sum([_send(client, db, stream, config.name, mqtt) for stream in streams]):
                time.sleep(_IDLE_S)


def _connecting(mqtt: Mqtt, report: Callable[[str], None]) -> Client:
    """A client that keeps trying, on a thread of its own."""
    client, broker, refused = Client(CallbackAPIVersion.VERSION2), f"{mqtt.host}:{mqtt.port}", False

    def on_connect(_: Client, __: object, ___: object, reason: ReasonCode, *____: object) -> None:
        nonlocal refused
        refused = reason.is_failure
        remedy = "Check mqtt.username and mqtt.password_file."
        report(f"{broker} refuses the login: {reason}. {remedy}" if refused else "")

    def on_connect_fail(*_: object) -> None:
        error = sys.exception()  # paho calls this while it handles that
        report(f"{broker} cannot be reached: {error}. Check mqtt.host, mqtt.port and mqtt.tls.")

    def on_disconnect(*_: object) -> None:
        if not refused:
            report(f"{broker} has hung up. If it goes on doing so, check mqtt.port and mqtt.tls.")

    client.on_connect, client.on_connect_fail = on_connect, on_connect_fail
    client.on_disconnect = on_disconnect
    if mqtt.username:
        client.username_pw_set(mqtt.username, _password(mqtt))
    if mqtt.tls:
        client.tls_set()
    client.reconnect_delay_set(1, 5)
    try:
        mqtt.host.encode("idna")  # or the client's thread dies of it, in silence
        client.connect_async(mqtt.host, mqtt.port)
    except ValueError:
        raise StationError(f"mqtt.host is {mqtt.host!r}. Give a host's name or address.") from None
    client.loop_start()
    return client


def _password(mqtt: Mqtt) -> str | None:
    try:
        return mqtt.password_file.read_text("utf-8-sig").strip() if mqtt.password_file else None
    except (OSError, UnicodeError) as error:
        raise StationError(
            f"mqtt.password_file cannot be read: {error}. Make it a line of UTF-8 text that the "
            "service's user may read."
        ) from None


def _send(client: Client, db: sqlite3.Connection, stream: str, lane: str, mqtt: Mqtt) -> int:
    cursor = f"published {stream}"
    rows = db.execute(_STREAMS[stream], (int(note(db, cursor)), _BATCH)).fetchall()
    topic = f"{mqtt.topic}/{stream}"
    messages = [client.publish(topic, _payload(row, lane), qos=1) for row in rows]
    if not rows or not all(_arrived(client, message) for message in messages):
        return 0
    with db:
        db.execute(SET_NOTE, (cursor, rows[-1]["seq"]))
    return len(rows)


def _payload(row: sqlite3.Row, name: str) -> str:
    """To subscribers, `lane` has always been the line's name."""
    columns = {"lane_number" if key == "lane" else key: value for key, value in dict(row).items()}
    return json.dumps({"lane": name, **columns})


def _arrived(client: Client, message: MQTTMessageInfo) -> bool:
    try:
        while client.is_connected() and not message.is_published():
            message.wait_for_publish(1)
        return message.is_published()
    except RuntimeError:  # the connection was lost before it went out
        return False
