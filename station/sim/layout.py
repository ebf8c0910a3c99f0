"""A line config for a simulated machine that suits a recipe and a rate."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from station.config.board import SIMULATED
from station.config.line import LineConfig
from station.config.recipe import REJECT, Recipe, load_recipe
from station.line.routing import Assignment

PITCH_MM = 200.0
_LAG_MM, _PULSE_MM = 20, 30  # of belt travel
_LINK_PER_S = 200  # beyond this, the events would fill half of the usual serial link
_GRADING_S = 0.12  # from the last camera to the first paddle

CUP_MM, _VIEW_MM, _LANE_MM = 95.0, 1200.0, 110.0  # which gives 13 views of each fruit
_FILLED = 0.9  # of the cups
_MAPPING_S = 0.4  # from a cup's last frame to the first outlet

PACKED = "apple-packed"
_CHAIN_CUPS = 16  # far fewer than a real chain has, so that taring them takes seconds
_SCAN_MM = 2.0  # the most that the chain moves in a scan
_POLLING_S = 0.15
_APPLE_KG = 0.17
_PER_CARTON_S = 0.75  # of the whole line's fruit; a product has under a third of them


def own_outlets(recipe: Recipe) -> dict[str, Assignment]:
    """One for each grade, the worst first."""
    *better, worst = recipe.grades
    names = {REJECT if recipe.reject_grade else worst: worst} | {grade: grade for grade in better}
    return {name: Assignment((grade,)) for name, grade in names.items()}


def imperfect(config: LineConfig) -> LineConfig:
    """The same machine, out by nearly all of `tolerance_mm` when its errors add up."""
    tolerance_mm = config.belt.tolerance_mm
    errors = {
        "slip_mm": tolerance_mm / 2,
        "offset_error_mm": tolerance_mm / 6,
        # With a transfer push, two strokes decide where a fruit is met.
        "lag_jitter_ms": 1000 * tolerance_mm / 6 / config.belt.fastest_mm_s,
    }
    return config.model_copy(update={"simulation": config.simulation.model_copy(update=errors)})


def simulated_line(
    recipe: Recipe,
    rate_per_s: float,
    cameras: int = 2,
    outlets: Mapping[str, Assignment] | None = None,
    **settings: Any,
) -> LineConfig:
    """By default each grade has an outlet, and the push motor first throws out the worst.

    The pitch is fixed, so the belt's speed and the paddles' timing scale with the rate.
    """
    speed_mm_s = PITCH_MM * rate_per_s
    first_mm = PITCH_MM * cameras + max(PITCH_MM * 1.5, speed_mm_s * _GRADING_S)
    content = {
        "stations": [_station(PITCH_MM * (i + 1) - 50, i) for i in range(cameras)],
        "outlets": {
            name: {"output": cameras + i, "offset_mm": first_mm + i * PITCH_MM, "width_mm": 90}
            | _stroke(outlet, speed_mm_s)
            for i, (name, outlet) in enumerate((outlets or own_outlets(recipe)).items())
        },
    }
    return _line(rate_per_s, speed_mm_s, content | settings)


def simulated_rollers(
    recipe: Recipe, rate_per_s: float, lanes: int = 2, **settings: Any
) -> LineConfig:
    """`rate_per_s` counts all the lanes together."""
    speed_mm_s, offset_mm = CUP_MM * rate_per_s / lanes / _FILLED, _VIEW_MM / 2 + 2 * CUP_MM
    first_mm = offset_mm + _VIEW_MM / 2 + 2 * CUP_MM + speed_mm_s * _MAPPING_S
    lanes_mm = [_LANE_MM * (lane - (lanes - 1) / 2) for lane in range(lanes)]
    content = {
        "stations": [_station(offset_mm, 0)],
        "rollers": {"pitch_mm": CUP_MM, "view_mm": _VIEW_MM, "lanes_mm": lanes_mm},
        "outlets": {
            name: {
                "outputs": [1 + i * lanes + lane for lane in range(lanes)],
                "offset_mm": first_mm + i * PITCH_MM,
                "width_mm": 50,
            }
            | _stroke(outlet, speed_mm_s)
            for i, (name, outlet) in enumerate(own_outlets(recipe).items())
        },
    }
    return _line(rate_per_s, speed_mm_s, content | settings)


def simulated_packhouse(rate_per_s: float, lanes: int = 2, **settings: Any) -> LineConfig:
    """Rollers on a PLC over Modbus TCP, with a weigh cell and twelve drops."""
    rollers = simulated_rollers(load_recipe(PACKED), rate_per_s, lanes)
    usual, speed_mm_s = next(iter(rollers.outlets.values())), rollers.belt.speed_mm_s
    scan_ms = min(max(1000 * _SCAN_MM / speed_mm_s, 0.1), 2)
    plc = {"modbus": "tcp", "scan_ms": scan_ms, "poll_ms": min(5 * scan_ms, 10)}
    first_mm = usual.offset_mm + speed_mm_s * _POLLING_S
    content = rollers.model_dump(include={"stations", "rollers"}) | {
        "recipe": PACKED,
        "board": {"port": SIMULATED, "plc": plc},
        "weigher": {"offset_mm": 1.5 * CUP_MM, "cups": _CHAIN_CUPS},
        "outlets": {
            name: {
                "outputs": [1 + i * lanes + lane for lane in range(lanes)],
                "offset_mm": first_mm + i * CUP_MM,
                "width_mm": usual.width_mm,
                "lamp": i if outlet.fills else None,
            }
            | _stroke(outlet, speed_mm_s)
            for i, (name, outlet) in enumerate(_drops(rate_per_s, lanes).items())
        },
    }
    return _line(rate_per_s, speed_mm_s, content | settings)


def _drops(rate_per_s: float, lanes: int) -> dict[str, Assignment]:
    """Cartons are small, so that many close, but outlast the changing of their partners."""
    count = 2 + 2 * lanes + round(_PER_CARTON_S * rate_per_s)
    large, small = ("64", "80", "100"), ("125", "163", "216")
    paired = {
        "premium-large": Assignment(("premium",), large, ("red",), fill_count=count),
        "premium-small": Assignment(("premium",), small, ("red",), fill_count=count),
        "first": Assignment(("first",), fill_kg=round(count * _APPLE_KG, 1)),
    }
    return {
        "reject": Assignment((REJECT,)),
        **{f"{name}-{side}": outlet for name, outlet in paired.items() for side in "ab"},
        **{f"premium-pale-{side}": Assignment(("premium",), (), ("pale",)) for side in "ab"},
        "premium-rest": Assignment(("premium",)),
        "second-a": Assignment(("second",), share=2),
        "second-b": Assignment(("second",), share=1),
    }


def _station(offset_mm: float, output: int) -> dict[str, Any]:
    camera = {"driver": SIMULATED, "delay_ms": (0, 1)}
    return {"offset_mm": offset_mm, "trigger_output": output, "camera": camera}


def _stroke(outlet: Assignment, speed_mm_s: float) -> dict[str, Any]:
    lag_ms, pulse_ms = (min(1000 * mm / speed_mm_s, 2000) for mm in (_LAG_MM, _PULSE_MM))
    return {"lag_ms": lag_ms, "pulse_ms": pulse_ms} | asdict(outlet)


def _line(rate_per_s: float, speed_mm_s: float, settings: dict[str, Any]) -> LineConfig:
    content = {
        "name": "simulated line",
        "recipe": "apple",
        "board": {"port": SIMULATED} | ({"baud": 4_000_000} if rate_per_s > _LINK_PER_S else {}),
        "belt": {"speed_mm_s": speed_mm_s, "counts_per_mm": 4},
        "console": None,
        "photo_eye": {"debounce_ms": 0},
    }
    simulation = {"rate_per_s": rate_per_s} | settings.get("simulation", {})
    return LineConfig.model_validate(content | settings | {"simulation": simulation})
