import pytest

from station import InputError
from station.config import shipped
from station.config.line import load_line
from station.line.messages import Role, SetOutput
from station.line.setup import board_setup

EXAMPLE = (shipped.ROOT / "config" / "rollers.yaml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("view_mm: 1200", "view_mm: 300", "takes 4 cups, or 380 mm"),
        ("[-55, 55]", "[55, -55]", "List the lanes from the top or left"),
        ("[-55, 55]", "[0, 100, 200, 300, 400]", "the most is 4"),
        ("outputs: [3, 4]", "outputs: [3]", "one output for each lane: 2, not 1"),
        ("outputs: [3, 4]", "output: 3", "one output for each lane: 2, not 1"),
        ("outputs: [3, 4]", "output: 7, outputs: [3, 4]", "Keep one"),
        ("outputs: [3, 4]", "outputs: [3, 2]", "is 2, as outlets.reject.outputs is"),
        ("offset_mm: 790", "offset_mm: 600", "at least 695 mm before"),
        ("offset_mm: 1900", "offset_mm: 1500", "graded only at 1656 mm"),
        ("40, grades: [reject]", "60, grades: [reject]", "would tip the next cup"),
        ("delay_ms: [35, 60]", "delay_ms: [0, 120]", "cups 114 ms apart"),
        ("travel: right", "trigger: software", "Use hardware or free"),
        ("name: roller line", "photo_eye: null", "Wire the cup sensor"),
        ("name: roller line", "simulation: {pictures: here}", "must turn"),
        ("name: roller line", "transfer: {output: 7, lag_ms: 1, pulse_ms: 1}", "out of a cup"),
    ],
)
def test_a_roller_config_that_cannot_sort_is_refused_with_its_line(tmp_path, old, new, says):
    (path := tmp_path / "line.yaml").write_text(EXAMPLE.replace(old, new))
    line = EXAMPLE[: EXAMPLE.index(old)].count("\n") + 1
    with pytest.raises(InputError, match=f"line.yaml:{line}: .*{says}"):
        load_line(path)


def test_the_example_fits_the_reference_board_and_triggers_with_a_cup_in_the_middle():
    config = load_line(shipped.ROOT / "config" / "rollers.yaml")
    trigger, *drops = (c for c in board_setup(config) if isinstance(c, SetOutput))
    assert [(drop.output, drop.role) for drop in drops] == [(n, Role.MOTOR) for n in range(1, 7)]
    assert (790 - trigger.offset / config.belt.counts_per_mm) % 95 == 0
