"""/healthz and Prometheus's /metrics, for watching several lanes from one place."""

from collections.abc import Iterator

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from station.console.context import status
from station.errors import StationError
from station.line.alarms import Kind
from station.line.controller import State

pages = Blueprint("monitoring", __name__)


@pages.get("/healthz")
def healthz() -> ResponseReturnValue:
    """200 while the control loop answers and the line could sort."""
    try:
        state = status()["state"]
    except StationError:
        state = "down"
    return {"state": state}, 200 if state in (State.RUNNING, State.STOPPED) else 503


@pages.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(_Line())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Line(Collector):
    def collect(self) -> Iterator[Metric]:
        now = status()
        sounding = {alarm["code"] for alarm in now["alarms"]}
        alarms = {kind.name.lower(): kind.name.lower() in sounding for kind in Kind}
        lanes = {str(lane["lane"]): lane for lane in now["lanes"]}
        fed, rechecked = (
            {n: lane[key] for n, lane in lanes.items()} for key in ("fed", "rechecked")
        )
        counter, gauge = CounterMetricFamily, GaugeMetricFamily
        for family, name, meaning, label, values in (
            (counter, "delivered", "Fruit that the board sorted", "outlet", now["by_outlet"]),
            (counter, "graded", "Delivered fruit", "grade", now["by_grade"]),
            (counter, "rechecked", "Fruit sent to recheck", "cause", now["rechecks_by_cause"]),
            (
                gauge,
                "state",
                "1 for the line's state",
                "state",
                {s.value: s == now["state"] for s in State},
            ),
            (counter, "lane_fed", "Fruit on each lane of rollers", "lane", fed),
            (counter, "lane_rechecked", "Those that were rechecked", "lane", rechecked),
            (gauge, "alarm", "1 while it sounds", "code", alarms),
        ):
            metric = family(f"station_{name}", meaning, labels=[label])
            for key, value in values.items():
                metric.add_metric([key], value)
            yield metric
        yield counter("station_fed", "Fruit that passed the photo-eye", now["fed"])
        yield counter("station_unaccounted", "Fruit on a voided schedule", now["unaccounted"])
        yield counter("station_damaged_packets", "From the board", now["damaged_packets"])
        yield gauge("station_on_belt", "Fruit on the belt", now["on_belt"])
        yield gauge("station_belt_speed_metres_per_second", "As measured", now["speed_mm_s"] / 1000)
        if now["latency_p99_ms"] is not None:
            yield gauge(
                "station_latency_p99_seconds", "Last frame to command", now["latency_p99_ms"] / 1000
            )
