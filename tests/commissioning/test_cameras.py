"""`check` on cameras that the board's pulses really trigger, and that share a link or a limit."""

import contextlib
import time

import numpy as np
import pytest

from station.commissioning import buffers, cameras, triggers
from station.commissioning.cameras import CameraChecks
from station.config.line import LineConfig, load_line
from station.errors import InputError, StationError
from station.hardware.camera import Arrivals, Capture, Description
from station.hardware.drivers import Trial
from tests.hardware.peers import plugged
from tests.service.lane import example, lane


class Wired:
    """A camera on the board's output 0, which answers each pulse with frames at these delays."""

    serial, incomplete = None, 0

    def __init__(self, config, peer, delays_s, period_s=None):
        self._arrivals, self._due_s = Arrivals(config.delay_ms, time.monotonic()), []
        if period_s:
            self._due_s = [time.monotonic() + i * period_s for i in range(10_000)]
        peer.on_pulse = lambda output: self._due_s.extend(
            time.monotonic() + delay_s for delay_s in delays_s if output == 0
        )

    @contextlib.contextmanager
    def capture(self, timeout_s):
        now_s = time.monotonic()
        if self._due_s and self._due_s[0] <= now_s:
            yield Capture(None, "", self._arrivals.exposed_s(now_s), self._due_s.pop(0))
        else:
            self._arrivals.empty_s = now_s
            time.sleep(timeout_s)
            yield None

    def close(self):
        pass


def line_with(*settings, port="absent"):
    content = example("line.yaml")
    content["board"]["port"] = str(port)
    for entry, camera in zip(content["stations"], settings, strict=False):
        entry["camera"] |= camera
    return LineConfig.model_validate(content)


@pytest.fixture
def pulsed(tmp_path, monkeypatch):
    monkeypatch.setattr(triggers, "PULSES", 2)

    def run(delays_s, station=0, period_s=None, **settings):
        with plugged(tmp_path / "board") as peer:
            monkeypatch.setattr(
                triggers, "open_camera", lambda config: Wired(config, peer, delays_s, period_s)
            )
            return triggers.try_trigger(line_with(settings, port=tmp_path / "board"), station)

    return run


def test_one_frame_for_each_pulse_passes_and_its_delay_is_measured(pulsed):
    words = pulsed([0.046]).split()
    least_ms, most_ms = (int(words[words.index("to") + i]) for i in (-1, 1))
    assert least_ms <= 46 <= most_ms


@pytest.mark.parametrize(
    ("delays_s", "settings", "says"),
    [
        ([0.01], {"station": 1}, "on output 1 gave no frames. Check that it is wired"),
        ([0.01, 0.03], {}, "gave 2 frames. The signal rings"),
        ([], {"period_s": 0.05}, "sends frames with no pulse"),
        ([0.25], {"delay_ms": [0, 20]}, r"outside delay_ms. Set it to \[\d+, \d+\]"),
        ([0.0], {"delay_ms": [250, 300]}, "outside delay_ms"),
    ],
)
def test_a_faulty_trigger_fails_with_its_remedy(pulsed, delays_s, settings, says):
    with pytest.raises(StationError, match=says):
        pulsed(delays_s, **settings)


def test_the_suggested_delay_has_a_margin_each_way():
    assert triggers.suggested_delay(46, 50) == "[36, 65]"


@pytest.fixture
def checked(tmp_path, monkeypatch):
    """The findings for two 5 MP cameras that describe themselves so, on a Linux as it ships."""
    for name, value in (("USBFS", 16), ("RECEIVE_BUFFER", 212_992)):
        (tmp_path / name).write_text(f"{value}\n")
        monkeypatch.setattr(buffers, name, tmp_path / name)
    frame = Capture(np.zeros((2048, 2448), np.uint8), "BayerRG8", (0, 0), 0)

    def run(config, *descriptions):
        trials = iter(Trial(frame, 5, 0, 20, description) for description in descriptions)
        monkeypatch.setattr(cameras, "try_camera", lambda *_, **__: next(trials))
        found = CameraChecks(config, {}, 116).findings(bool(descriptions), board_is_sound=False)
        return {finding.name: (finding.passed, finding.text) for finding in found}

    return run


def test_cameras_found_on_one_port_fail_together_unless_they_are_named_apart(checked):
    on_eth1, on_eth2 = Description("gige", "eth1", 110), Description("gige", "eth2", 110)
    found = checked(line_with(), on_eth1, on_eth1)
    assert found["station1 link"][0] and found["station2 link"][0]
    assert found["shared links"][0] is False
    assert "may send 220 MB/s at once over eth1" in found["shared links"][1]
    assert checked(line_with(), on_eth1, on_eth2)["shared links"][0]
    assert checked(line_with({"link": "a"}, {"link": "b"}), on_eth1, on_eth1)["shared links"][0]
    assert checked(line_with())["shared links"][0] is None


def test_cameras_on_a_named_link_part_it_and_their_frames_take_longer(checked):
    shared = {"link": "eth1", "region_px": [0, 0, 2448, 2048]}
    found = checked(line_with(shared, shared))
    assert found["shared links"] == (True, "station1 and station2 send 110 of 110 MB/s over eth1")
    assert (
        "takes 91 ms to arrive, outside delay_ms. Set it to [73, 115]" in found["station1 link"][1]
    )
    uneven = line_with(shared | {"throughput_mb_s": 90}, shared)
    assert [s.camera.throughput_mb_s for s in uneven.stations] == [90, 20]
    assert "need 29 MB/s, and it may send 20" in checked(uneven)["station2 link"][1]
    greedy = shared | {"throughput_mb_s": 60}
    assert checked(line_with(greedy, greedy))["shared links"][0] is False


def test_a_link_with_nothing_left_is_refused_at_its_line():
    with lane(example("line.yaml")) as line:
        line.content["stations"][0]["camera"] |= {"link": "eth1", "throughput_mb_s": 110}
        line.content["stations"][1]["camera"] |= {"link": "eth1"}
        line.save()
        with pytest.raises(InputError, match=r"yaml:\d+: stations.1.camera.link has nothing left"):
            load_line(line.path)


def test_linuxs_own_buffers_are_too_small_for_either_kind_of_camera(checked):
    usb = Description("usb", buffers=8)
    assert checked(line_with(), usb, usb)["USB memory"][0] is False
    assert (
        "take 77 MB, and usbfs_memory_mb is 16" in checked(line_with(), usb, usb)["USB memory"][1]
    )
    found = checked(line_with(), usb, Description("gige"))
    assert "is 5013504 bytes, and net.core.rmem_max is 212992" in found["receive buffer"][1]
    buffers.USBFS.write_text("0\n")
    assert checked(line_with(), usb, usb)["USB memory"][0]


def test_a_setting_left_out_is_offered_and_one_left_automatic_fails(checked):
    descriptions = Description(unset=("gain_db: 3.0",)), Description(automatic=("GainAuto",))
    found = checked(line_with(), *descriptions)
    assert (
        found["station1 settings"][0] is None
        and "add gain_db: 3.0" in found["station1 settings"][1]
    )
    assert found["station2 settings"][0] is False


def test_one_webcam_under_two_names_is_found(checked, tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "video0")
    stations = [
        s.model_copy(update={"camera": s.camera.model_copy(update={"driver": "uvc", "device": d})})
        for s, d in zip(
            line_with().stations, (tmp_path / "by-id", tmp_path / "video0"), strict=True
        )
    ]
    found = checked(line_with().model_copy(update={"stations": stations}))
    assert "both have the device" in found["serials"][1]
