"""What a line config must hold to, where it has a PLC or needs one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from station.config.document import Key, SettingError

if TYPE_CHECKING:
    from station.config.line import LineConfig

RECORDS_PER_POLL = 11
_POLLS_PER_FRUIT = 1.5  # a trigger's time is known to about a poll, and must not reach the next


def check_board(config: LineConfig) -> None:
    if config.board.plc:
        _check_wiring(config)
        _check_link(config)
    elif config.weigher:
        raise SettingError(("weigher",), "is read through a PLC. Add board.plc, or remove it.")
    if config.weigher and not config.rollers:
        raise SettingError(("weigher",), "weighs cups, which needs `rollers`. Add that.")
    lamps: dict[int, str] = {}
    for name, outlet in config.outlets.items():
        key = "outlets", name, "lamp"
        if outlet.lamp is None:
            continue
        if not config.board.plc:
            raise SettingError(key, "needs a PLC. On this board, use full_output.")
        if (first := lamps.setdefault(outlet.lamp, name)) != name:
            raise SettingError(key, f"is {outlet.lamp}, as that of {first} is. Use a free one.")


def _check_wiring(config: LineConfig) -> None:
    for key, is_set in _pin_settings(config):
        if is_set:
            raise SettingError(key, "is for the Arduino's pins. Do that in the PLC's own program.")


def _pin_settings(config: LineConfig) -> Iterator[tuple[Key, object]]:
    yield ("board", "feeder_active_low"), config.board.feeder_active_low
    for i, station in enumerate(config.stations):
        yield ("stations", i, "trigger_active_low"), station.trigger_active_low
    motors = {("outlets", name): outlet for name, outlet in config.outlets.items()}
    for key, motor in (*motors.items(), (("transfer",), config.transfer)):
        for setting in ("active_low", "servo") if motor else ():
            yield (*key, setting), getattr(motor, setting)


def _check_link(config: LineConfig) -> None:
    key = ("board", "plc", "poll_ms") if config.board.over_tcp else ("board", "baud")
    remedy = "Lower it" if config.board.over_tcp else "Raise it, use Modbus TCP"
    spread_s = max(s.camera.delay_ms[1] - s.camera.delay_ms[0] for s in config.stations) / 1000
    allowed_s = min(
        (1 / config.rows_per_s - spread_s) / _POLLS_PER_FRUIT,
        RECORDS_PER_POLL / config.records_per_s,
    )
    if config.poll_s > allowed_s:
        takes = f"{1000 * config.poll_s:.0f} ms" if config.poll_s < 1 else "seconds"
        raise SettingError(
            key,
            f"makes a poll take {takes}, and {config.rows_per_s:.1f} fruit a second in each lane "
            f"allow {max(1000 * allowed_s, 0):.0f} ms. {remedy}, or lower belt.speed_mm_s.",
        )
