"""Publishes each fruit and alarm from the database, so that an outage only delays them."""

import contextlib
import json
import sqlite3
import time

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from station.config.line import LineConfig, Mqtt
from station.records.database import SET_NOTE, connect, note

_BATCH = 200
_IDLE_S = 0.25
_STREAMS = {
    "fruit": "SELECT * FROM fruit WHERE seq > ? ORDER BY seq LIMIT ?",
    "alarms": "SELECT * FROM events WHERE seq > ? AND kind != 'action' ORDER BY seq LIMIT ?",
}


def publish_for_ever(config: LineConfig, mqtt: Mqtt) -> None:
    """At least once, and in order. `seq` tells a repeat."""
    client = Client(CallbackAPIVersion.VERSION2)
    if mqtt.username:
        password = mqtt.password_file.read_text("utf-8-sig").strip() if mqtt.password_file else None
        client.username_pw_set(mqtt.username, password)
    if mqtt.tls:
        client.tls_set()
    client.reconnect_delay_set(1, 5)
    client.connect_async(mqtt.host, mqtt.port)
    client.loop_start()
    with contextlib.closing(connect(config.state_dir)) as db:
        while True:
            streams = _STREAMS if client.is_connected() else ()
            if not sum([_send(client, db, stream, config.name, mqtt) for stream in streams]):
                time.sleep(_IDLE_S)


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
