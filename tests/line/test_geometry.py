from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from station.config.line import LineConfig
from station.line.clocks import WRAP, BoardClock, Odometer
from station.line.geometry import plan_stroke
from tests.line.bench import line_config

share = st.floats(0, 1)


@given(st.floats(0, 60), st.floats(1, 80), st.floats(20, 200), share, share, share)
def test_a_stroke_takes_its_fruit_and_no_other_whatever_the_belt_does(
    lag_ms, pulse_ms, width_mm, planned, during_lag, during_pulse
):
    content = line_config(rate=5).model_dump()
    content["outlets"]["first"] |= {"lag_ms": lag_ms, "pulse_ms": pulse_ms, "width_mm": width_mm}
    try:
        config = LineConfig.model_validate(content)
    except ValidationError:
        assume(False)
    outlet, fastest = config.outlets["first"], config.belt.fastest_mm_s
    stroke = plan_stroke(outlet, config, planned * fastest)
    when_out_mm = stroke.travel_mm + during_lag * fastest * lag_ms / 1000 - outlet.offset_mm
    when_back_mm = when_out_mm + during_pulse * fastest * pulse_ms / 1000
    assert abs(when_out_mm) <= width_mm / 2 - config.belt.tolerance_mm
    assert when_out_mm + stroke.room_ahead_mm > width_mm / 2
    assert when_back_mm - stroke.room_behind_mm < -width_mm / 2


@given(st.integers(0, WRAP - 1), st.lists(st.integers(-1000, 2**30), min_size=1, max_size=20))
def test_the_odometer_does_not_notice_the_counter_wrap(start, steps):
    odometer, counts = Odometer(0.25), start
    odometer.update(start, 0)
    for step in steps:
        counts += step
        assert odometer.update(counts % WRAP, 0) == (counts - start) / 4
    assert odometer.to_counts(odometer.position_mm + 100) == (counts + 400) % WRAP


@given(st.floats(-0.005, 0.005), st.lists(st.tuples(share, share), min_size=1, max_size=30))
def test_the_clocks_window_holds_the_truth_however_late_the_link(drift, delays):
    clock = BoardClock()
    for i, (out_s, back_s) in enumerate(delays):
        true_s = 1000 + 0.025 * i
        board_s = (true_s - 1000) * (1 + drift)
        clock.observe(board_s, true_s + back_s, true_s - out_s)
        earliest, latest = clock.to_host(board_s)
        assert earliest - 1e-9 <= true_s <= latest + 1e-9
