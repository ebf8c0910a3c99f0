import contextlib
import json
import signal
import time
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
import pytest

from station.config.camera import CameraConfig
from station.hardware.camera import CameraError
from station.hardware.drivers import open_camera, try_camera
from station.images.pictures import as_bgr
from station.sim.fruit import Fruit
from station.sim.render import expose, render
from tests.hardware.peers import COLOUR_SERIALS, tlsimu, viky
from tests.support import SMALL, photo, station


def simu(**settings):
    return CameraConfig(
        **{"driver": "genicam", "cti": tlsimu(), "serial": COLOUR_SERIALS[1]} | settings
    )


def test_cameras_gets_every_frame_from_each_camera_and_saves_one(tmp_path):
    ran = station("cameras", "--cti", viky(), "--grab", 20, "--json", "--save", tmp_path)
    listed = json.loads(ran.out)
    assert (ran.status, [camera["frames"] for camera in listed]) == (0, [20] * 3)
    assert len({camera["serial"] for camera in listed}) == 3
    saved = sorted(cv2.imread(str(path)).shape[:2] for path in tmp_path.iterdir())
    assert saved == sorted((camera["height"], camera["width"]) for camera in listed)


def test_a_wrong_producer_is_an_error_and_not_an_empty_list(tmp_path):
    viky()
    (tmp_path / "text.cti").write_text("no library")
    for name in ("absent.cti", "text.cti"):
        ran = station("cameras", "--cti", tmp_path / name)
        assert (ran.status, "is not a GenTL producer" in ran.err) == (2, True)


def test_a_software_trigger_gives_one_frame_whose_window_holds_its_moment():
    handler = signal.getsignal(signal.SIGINT)
    with contextlib.closing(
        open_camera(simu(trigger="software", region_px=(0, 0, 2592, 1944)))
    ) as camera:
        assert signal.getsignal(signal.SIGINT) is handler
        with camera.capture(0.2) as nothing:
            assert nothing is None
        triggered_s = time.monotonic()
        camera.trigger()
        with camera.capture(20) as capture:
            assert capture.pixels.shape == (1944, 2592, 3)
            assert capture.exposed_s[0] <= triggered_s <= capture.exposed_s[1]
        with camera.capture(0.2) as nothing:
            assert nothing is None


def test_the_buffers_own_format_is_trusted_over_the_one_that_was_set():
    capture = try_camera(simu(pixel_format="Mono8", serial=COLOUR_SERIALS[0])).last
    assert (capture.pixel_format, capture.pixels.ndim) in {("RGB8", 3), ("Mono8", 2)}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"serial": "SN_9"}, "Those attached: .*SN_InterfaceA_1"),
        ({"exposure_us": 200}, "has no ExposureTime. Remove or change its exposure_us"),
        (
            {"region_px": (0, 0, 99_999, 100)},
            r"refuses Width = 99999. It takes \d+ to \d+, in steps",
        ),
        ({"pixel_format": "Purple8"}, "It offers"),
    ],
)
def test_a_setting_that_cannot_be_made_is_named(settings, says):
    with pytest.raises(CameraError, match=says):
        open_camera(simu(**settings))


@pytest.fixture
def opened():
    with contextlib.closing(open_camera(simu(trigger="software"))) as camera:
        yield camera


def test_exposure_gain_and_white_balance_are_written_and_read_back(opened):
    class Stuck:
        value = property(lambda self: 5000.0, lambda self, value: None)

    names = (
        "ExposureTime",
        "Gain",
        "BalanceRatioSelector",
        "BalanceRatio",
        "TriggerMode",
        "TriggerSource",
    )
    opened._nodes = nodes = SimpleNamespace(**{name: SimpleNamespace(value=0.0) for name in names})
    opened._config = simu(
        exposure_us=200, gain_db=3, white_balance=(1.5, 1, 2), trigger_source="Line2"
    )
    opened._configure()
    assert [getattr(nodes, name).value for name in names] == [200, 3, "Blue", 2, "On", "Line2"]
    nodes.ExposureTime = Stuck()
    with pytest.raises(CameraError, match="keeps ExposureTime at 5000"):
        opened._configure()


def test_incomplete_buffers_are_counted_and_an_unplug_is_a_camera_error(opened):
    from genicam import gentl

    acquirer = opened._acquirer
    partial = lambda timeout: acquirer._emit_callbacks(acquirer.Events.INCOMPLETE_BUFFER)  # noqa: E731
    with mock.patch.object(acquirer, "try_fetch", partial), opened.capture(0) as capture:
        assert (capture, opened.incomplete) == (None, 1)
    unplugged = mock.patch.object(acquirer, "try_fetch", side_effect=gentl.IoException("gone"))
    with unplugged, pytest.raises(CameraError, match="failed"), opened.capture(0):
        pass


def test_the_padding_of_bayer_rows_is_taken_off():
    viky()
    from station.hardware.genicam import unpadded

    frame = expose(render(SMALL, Fruit()), "BayerRG12")
    padded = np.pad(frame, ((0, 0), (0, 6))).ravel()
    image = SimpleNamespace(data=padded, width=480, height=360, num_components_per_pixel=1.0)
    assert (unpadded(image) == frame).all()


@pytest.mark.parametrize(
    "pixel_format", ["BayerRG8", "BayerGR8", "BayerGB12", "BayerBG10", "RGBa8"]
)
def test_a_saved_frame_has_its_true_colours(pixel_format):
    flat = np.full((32, 32, 3), (200, 100, 30), np.uint8)
    assert as_bgr(expose(flat, pixel_format, noise=0), pixel_format)[16, 16].tolist() == [
        30,
        100,
        200,
    ]


def test_a_video_file_plays_as_a_uvc_camera_until_it_ends(grader, tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "belt.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 100, (480, 360)
    )
    for x_mm in range(-10, 10, 4):
        writer.write(photo((Fruit(), x_mm, 0)))
    writer.release()
    config = CameraConfig(
        driver="uvc", device=tmp_path / "belt.avi", trigger="free", delay_ms=(0, 0)
    )
    times_s = []
    with (
        contextlib.closing(open_camera(config)) as camera,
        pytest.raises(CameraError, match="has ended"),
    ):
        while True:
            with camera.capture(1) as capture:
                times_s.append(capture.exposed_s[0])
                assert grader.grade(capture.pixels, capture.pixel_format).grade == "premium"
    assert np.diff(times_s) == pytest.approx([0.01] * 4)
    assert (
        json.loads(
            station("cameras", "--device", tmp_path / "belt.avi", "--grab", 5, "--json").out
        )[0]["frames"]
        == 5
    )
    assert station("cameras", "--device", tmp_path / "absent").status == 1
