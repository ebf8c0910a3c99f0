"""The line at a glance, as `station ctl status` and the console get it."""

from collections.abc import Iterable, Mapping

from station.line.controller import Controller
from station.line.fruit import Counts
from station.service.control import Json
from station.service.loop import Loop


def _in_order(counts: Mapping[str, int], names: Iterable[str]) -> dict[str, int]:
    """Those of an earlier recipe come last."""
    return {name: counts[name] for name in (*names, *counts) if name in counts}


def _account(counts: Counts, controller: Controller) -> Json:
    return {
        "fed": counts.fed,
        "delivered": counts.delivered,
        "rechecked": counts.rechecked,
        "on_belt": counts.fed - counts.delivered - counts.rechecked - counts.unaccounted,
        "unaccounted": counts.unaccounted,
        "by_grade": _in_order(counts.by_grade, controller.program.judge.recipe.grades),
        "by_outlet": _in_order(counts.by_outlet, controller.config.outlets),
        "rechecks_by_cause": dict(counts.by_doubt.most_common()),
    }


def _lanes(controller: Controller) -> list[Json]:
    """A belt lists none."""
    return [
        {"lane": lane + 1, **_account(controller.lane_counts[lane], controller)}
        | {"ahead_mm": round(ahead_mm, 1), "aside_mm": round(aside_mm, 1)}
        for lane, (ahead_mm, aside_mm) in enumerate(controller.off_centre_mm)
    ]


def _drops(controller: Controller) -> list[Json]:
    """Each outlet, with its carton if one is begun."""
    program, packer, drops = controller.program, controller.packer, []
    for name, outlet in program.outlets.items():
        carton = packer.cartons.get(name)
        target = carton or outlet
        count, weight_kg = (carton.count, carton.weight_g / 1000) if carton else (0, 0)
        filled = count / target.fill_count if target.fill_count else None
        filled = weight_kg / target.fill_kg if target.fill_kg else filled
        drops.append(
            {
                "outlet": name,
                "product": carton.product if carton else program.product_at(name),
                "fill_count": target.fill_count,
                "fill_kg": target.fill_kg,
                "carton_id": carton and carton.id,
                "count": count,
                "weight_kg": round(weight_kg, 3),
                "fill_pct": None if filled is None else min(int(100 * filled), 100),
                "coming": packer.coming(name),
                "full": packer.is_full(name),
                "unsure": bool(carton and carton.unsure),
            }
        )
    return drops


def _weigher(controller: Controller) -> Json | None:
    if not (scales := controller.scales):
        return None
    return {
        "tared_pct": int(100 * min(tares.share_known for tares in scales.tares)),
        "correction": round(scales.correction, 3),
        "lanes": [
            {"lane": lane, "zero_g": round(tares.zero_g, 1), "drifted_cups": tares.drifted_cups}
            for lane, tares in enumerate(scales.tares, 1)
        ],
    }


def status_of(loop: Loop) -> Json:
    controller = loop.controller
    program, counts = controller.program, controller.counts
    return {
        "name": controller.config.name,
        "state": controller.state.value,
        "recipe": program.judge.recipe.name,
        "recipe_version": program.judge.version,
        "version": program.number,
        "lot_id": program.lot_id,
        "next_fruit_id": controller.next_fruit_id,
        "speed_mm_s": round(controller.odometer.speed_mm_s),
        **_account(counts, controller),
        "views_per_fruit": round(counts.views / counts.delivered, 1) if counts.delivered else None,
        "lanes": _lanes(controller),
        "drops": _drops(controller),
        "weigher": _weigher(controller),
        "latency_p50_ms": loop.latency.percentile_ms(50),
        "latency_p99_ms": loop.latency.percentile_ms(99),
        "damaged_packets": loop.board.damaged_packets,
        "cameras": [
            {
                "pid": c.pid,
                "frame_px": c.frame_px,
                "skipped_frames": c.skipped,
                "incomplete_frames": c.incomplete,
            }
            for c in loop.cameras
        ],
        "alarms": [
            {
                "code": alarm.code,
                "source": alarm.source,
                "effect": alarm.kind.effect.value,
                "acknowledged": alarm.acknowledged,
                "text": alarm.text,
                "remedy": alarm.kind.remedy,
            }
            for alarm in controller.alarms.active
        ],
    }
