"""Records of a running service: through a crash, as raw frames, and over MQTT."""

import contextlib
import json
import random
import shutil
import subprocess
import time
from collections import defaultdict

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from station.config.line import Mqtt
from station.errors import StationError
from station.records.database import connect
from station.records.mqtt import try_broker
from tests.service.lane import example, free_port, lane
from tests.support import eventually, needs, replayed, station


def ask_records(line, query):
    with contextlib.closing(connect(line.state_dir)) as db:
        return db.execute(query).fetchone()[0]


def test_a_crash_loses_at_most_the_last_second_and_the_gap_is_recorded(line):
    chance, least = random.Random(0), 0
    for crashes in range(3):
        line.launch().ask("start")
        assert ask_records(line, "SELECT count(*) FROM events WHERE code = 'crash'") == crashes
        line.sorts(1)
        time.sleep(chance.random())
        status = line.status()
        time.sleep(1)
        line.process.kill()
        line.process.wait()
        assert ask_records(line, "PRAGMA integrity_check") == "ok"
        assert (
            ask_records(line, "SELECT count(*) FROM fruit")
            >= least + status["delivered"] + status["rechecked"]
        )
        least = ask_records(line, "SELECT count(*) FROM fruit")


def test_replaying_a_recording_gives_the_live_verdicts(tmp_path):
    with lane(example() | {"records": {"raw_every": 2, "raw_mb": 35}}) as line:
        line.launch().ask("start")
        line.sorts(14)
        line.end()
        (folder,) = (line.state_dir / "recordings").iterdir()
        assert 0 < sum(path.stat().st_size for path in folder.rglob("*.png")) <= 35e6
        replayed(folder, tmp_path / "again.csv", recipe=line.state_dir / "recipes" / "1")
        live, again = (
            sorted(row.split(",", 2)[::2] for row in path.read_text().splitlines())
            for path in (folder / "live.csv", tmp_path / "again.csv")
        )
        assert live == again
        options = "--against", folder / "live.csv", "--out", tmp_path / "other.csv"
        ran = station("replay", folder, "--recipe", "apple-unece", *options)
        assert "was recorded under recipe version" in ran.err
        assert " to extra" in ran.out or " to class-" in ran.out


@contextlib.contextmanager
def broker(folder, port, access="allow_anonymous true"):
    mosquitto = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
    needs(mosquitto, "mosquitto is absent")
    settings = f"listener {port} 127.0.0.1", access, "user root"
    (folder / "mosquitto.conf").write_text(
        "\n".join([*settings, "persistence true", f"persistence_location {folder}/", ""])
    )
    with subprocess.Popen(
        [mosquitto, "-c", folder / "mosquitto.conf"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def listener(port):
    """A client that is subscribed to all of lane1, and what it hears by topic."""
    heard, subscribed = defaultdict(list), []
    client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_connect = lambda *_: client.subscribe("lane1/#", qos=1)
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.on_message = lambda _, __, message: heard[message.topic].append(
        json.loads(message.payload)
    )
    client.reconnect_delay_set(1, 1)
    client.connect_async("127.0.0.1", port)
    client.loop_start()
    eventually(lambda: subscribed)
    return client, heard


def test_mqtt_publishes_each_carton_when_it_closes_with_the_fruit_that_name_it(line, tmp_path):
    port, takes = free_port(), {"grades": ["premium", "first", "second", "reject"], "fill_count": 3}
    line.content["mqtt"] = {"host": "127.0.0.1", "port": port, "topic": "lane1"}
    line.content["outlets"] = {"a": next(iter(line.content["outlets"].values())) | takes}
    line.save()
    with broker(tmp_path, port):
        client, heard = listener(port)
        line.launch().ask("start")
        (carton,) = eventually(lambda: heard["lane1/cartons"])
        assert (carton["lane"], carton["outlet"]) == ("simulated lane", "a")
        assert (carton["seq"], carton["count"], carton["ending"]) == (1, 3, "full")
        eventually(lambda: [f["carton_id"] for f in heard["lane1/fruit"]].count(carton["id"]) == 3)
        line.ask("emptied", outlet="a")
        eventually(lambda: heard["lane1/cartons"][1:])
        assert [(each["seq"], each["count"]) for each in heard["lane1/cartons"]] == [(1, 3), (2, 3)]
        client.disconnect()
        client.loop_stop()


def test_mqtt_resumes_from_the_database_after_an_outage(line, tmp_path):
    port = free_port()
    line.content["mqtt"] = {"host": "127.0.0.1", "port": port, "topic": "lane1"}
    line.save()
    with broker(tmp_path, port):
        client, heard = listener(port)
        line.launch().ask("start")
        eventually(lambda: heard["lane1/fruit"])
    line.sorts(4)
    subprocess.run(["sh", "-c", f"kill -9 {line.status()['cameras'][0]['pid']}"], check=True)
    line.ask("stop")
    eventually(lambda: not line.status()["simulation"]["on_belt"])
    with broker(tmp_path, port):
        wanted = set(range(1, line.status()["fed"] + 1))
        eventually(lambda: {fruit["id"] for fruit in heard["lane1/fruit"]} == wanted)
        lanes = {(fruit["lane"], fruit["lane_number"]) for fruit in heard["lane1/fruit"]}
        assert lanes == {("simulated lane", 1)}
        eventually(lambda: "camera_lost" in {alarm["code"] for alarm in heard["lane1/alarms"]})
        client.disconnect()
        client.loop_stop()


def test_a_refused_login_is_an_alarm_until_the_broker_takes_it(line, tmp_path):
    port = free_port()
    line.content["mqtt"] = {"host": "127.0.0.1", "port": port, "username": "lane1"}
    line.save()
    mqtt = Mqtt(**line.content["mqtt"])
    with pytest.raises(StationError, match=r"cannot be reached: .*refused"):
        try_broker(mqtt)
    with pytest.raises(StationError, match="password_file cannot be read"):
        try_broker(mqtt.model_copy(update={"password_file": tmp_path / "absent"}))
    for host in ("", "a..b"):
        with pytest.raises(StationError, match="Give a host's name"):
            try_broker(mqtt.model_copy(update={"host": host}))
    with broker(tmp_path, port, "allow_anonymous false"):
        line.launch()
        eventually(lambda: "refuses the login: Not authorized" in str(line.status()["alarms"]))
        assert line.alarms() == {"broker_lost"}
        with pytest.raises(StationError, match="refuses the login"):
            try_broker(mqtt)
    with broker(tmp_path, port):
        eventually(lambda: not line.alarms())
        assert "takes the login" in try_broker(mqtt)
