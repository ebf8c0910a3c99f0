"""The rig disagrees with the controller when the machine is worse than its config says."""

import pytest

from station.line.routing import Program, assignments_of
from station.sim.virtual import VirtualLine
from tests.line.bench import Orchard, apple_grader, line_config
from tests.line.rollers import roller_config, virtual_rollers


def tightest(config, errors):
    """Paddles as narrow as the config's checks allow, and on rollers as long a stroke."""
    fastest = config.belt.fastest_mm_s
    content = config.model_dump()
    content["belt"]["speed_mm_s"] = content["belt"]["max_speed_mm_s"] = fastest
    for outlet in content["outlets"].values():
        outlet["width_mm"] = fastest * outlet["lag_ms"] / 1000 + 2 * config.slack_mm + 0.01
        if config.rollers:
            outlet["pulse_ms"] = (
                1000 * (config.rollers.pitch_mm - outlet["width_mm"] - 0.01) / fastest
            )
    exact = dict.fromkeys(("slip_mm", "lag_jitter_ms", "offset_error_mm"), 0)
    content["simulation"] |= exact | errors
    return type(config).model_validate(content)


def tally(rollers, **errors):
    if rollers:
        line = virtual_rollers(tightest(roller_config(max_rechecks_in_a_row=0), errors))
    else:
        config = tightest(line_config(), errors)
        line = VirtualLine(config, Program(apple_grader().judge, assignments_of(config)), Orchard())
    records = list(line.sort(100))
    assert not any(record.doubt for record in records)  # the controller cannot tell
    return line.rig.tally


@pytest.mark.parametrize("rollers", [False, True])
def test_slip_up_to_the_tolerance_is_absorbed_and_beyond_it_is_a_misroute(rollers):
    assert tally(rollers, slip_mm=3).as_commanded == 100
    assert tally(rollers, slip_mm=6).misrouted > 0


@pytest.mark.parametrize("rollers", [False, True])
@pytest.mark.parametrize("error", [{"lag_jitter_ms": 8}, {"offset_error_mm": 20}])
def test_a_paddle_that_jitters_or_was_measured_wrongly_misroutes(rollers, error):
    assert tally(rollers, **error).misrouted > 0
