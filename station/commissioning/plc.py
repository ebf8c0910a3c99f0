"""What only a PLC needs checking for: its link, its scan and its weigh cells."""

import statistics

from station.commissioning.bench import Bench, bench
from station.commissioning.findings import Untried
from station.config.line import LineConfig
from station.errors import StationError
from station.hardware.plc import PlcBoard
from station.line.alarms import lane_name
from station.line.messages import UNKNOWN

_LISTEN_S = 1.0
_POLLS_TO_ANSWER = 3  # a ping waits for one, goes in the next, and may be read in a third
_LEAST_CUPS, _MOST_LISTEN_S = 4, 10.0
_IN_STEP = 0.15  # of the pitch: half of what the line allows


def try_link(config: LineConfig) -> str:
    assert config.board.plc
    with bench(config) as made:
        made.round_trips_s.clear()  # the first pings waited behind the set-up
        made.run_until(lambda: False, _LISTEN_S)
        assert isinstance(made.board, PlcBoard)
        scan_ms, damaged = made.board.link.longest_scan_ms, made.board.damaged_packets
        trip_ms = 1000 * statistics.median(made.round_trips_s or [_LISTEN_S])
    if scan_ms > config.board.plc.scan_ms:
        raise StationError(
            f"Its longest scan was {scan_ms:g} ms, and board.plc.scan_ms is "
            f"{config.board.plc.scan_ms:g}. Raise that, or call the program from a faster task."
        )
    if trip_ms > (allowed_ms := 1000 * _POLLS_TO_ANSWER * config.poll_s):
        raise StationError(
            f"It answers in {trip_ms:.0f} ms, and the outlets' places allow {allowed_ms:.0f}. "
            "Raise board.plc.poll_ms to what it can do, or give its Modbus server more time."
        )
    return f"it answers in {trip_ms:.0f} ms, scans in {scan_ms:g} ms, and lost {damaged} requests"


def try_weigher(config: LineConfig) -> str:
    assert config.weigher and config.rollers
    pitch_mm, mm_per_count = config.rollers.pitch_mm, config.belt.mm_per_count
    with bench(config) as made:
        start = made.odometer.position_mm
        if not made.run_until(lambda: made.odometer.position_mm != start, _LISTEN_S):
            raise Untried("The chain is still. Run it, and check again.")
        made.run_until(lambda: len(made.edges) > 2 * _LEAST_CUPS, _MOST_LISTEN_S)
    for lane in range(config.lanes):
        if not any(w.lane == lane and w.decigrams != UNKNOWN for _, w in made.weights):
            raise StationError(
                f"The cell of {lane_name(lane)} gave no weight. Check its amplifier, and the "
                "PLC's WeighNow and WeighValid."
            )
    after_mm = (made.weights[-1][0] - _last_cup(made)) * mm_per_count
    out_mm = (after_mm - config.weigher.offset_mm + pitch_mm / 2) % pitch_mm - pitch_mm / 2
    if abs(out_mm) > _IN_STEP * pitch_mm:
        raise StationError(
            f"Weights come {out_mm:+.0f} mm out of step with the cups. Set weigher.offset_mm to "
            f"{config.weigher.offset_mm + out_mm:.0f}, if a tape agrees to within half a cup."
        )
    return f"each lane gives weights, {abs(out_mm):.0f} mm from where weigher.offset_mm has them"


def _last_cup(made: Bench) -> float:
    """The count at which the last whole cup's middle passed the sensor."""
    pairs = zip(made.edges, made.edges[1:], strict=False)
    middles = [(front + rear) / 2 for (front, blocked), (rear, _) in pairs if blocked]
    if not middles:
        raise StationError("The cup sensor saw no cup. Check it, and the PLC's EyeBlocked.")
    return middles[-1]
