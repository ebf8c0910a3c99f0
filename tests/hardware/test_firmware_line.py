"""The real controller sorts simulated fruit through the real firmware."""

import numpy as np
import pytest

from station.line.messages import Fire
from tests.hardware.avr import FirmwareBoard
from tests.line.bench import virtual_line


@pytest.mark.parametrize("pauses", [False, True])
def test_edges_fall_within_a_millimetre_of_their_target_at_a_metre_a_second(pauses):
    line = virtual_line(make_board=FirmwareBoard, rate=5)
    assert line.rig.belt.speed_mm_s == 1000
    targets, send = [], line.controller._tracker._send

    def noting(command):
        send(command)
        assert isinstance(command, Fire)
        targets.append(
            (command.output, command.position / line.controller.config.belt.counts_per_mm)
        )
        if pauses and len(targets) % 3 == 0:  # from just before its own paddle's moment
            start_s = targets[-1][1] / 1000 - 0.05
            line.rig.timers.at(start_s, lambda: line.pause_host(0.1))

    line.controller._tracker._send = noting
    list(line.sort(24))
    assert (line.rig.tally.as_commanded, line.rig.tally.misrouted) == (24, 0)
    fired = [
        (output, 1000 * at_s) for at_s, output, on in line.rig.board.edges if on and output > 1
    ]
    errors_mm = np.subtract(sorted(fired), sorted(targets))
    assert np.abs(errors_mm).max() < 1


def test_it_sorts_on_the_transfer_rig_with_no_encoder_and_a_noisy_cable():
    line = virtual_line(
        make_board=FirmwareBoard, rate=5, encoder=False, transfer=True, faults={"corrupt_byte": 0.5}
    )
    list(line.sort(10))
    assert (line.rig.tally.as_commanded, line.rig.tally.misrouted) == (10, 0)
