import contextlib
import json
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
import pytest

from station.config.camera import CameraConfig
from station.hardware.camera import CameraError
from station.hardware.drivers import open_camera, try_camera
from station.hardware.pixel_formats import frame_bytes, is_packed
from station.images.pictures import as_bgr
from station.sim.fruit import Fruit
from station.sim.render import expose, render
from tests.hardware.peers import COLOUR_SERIALS, tlsimu, viky
from tests.support import SMALL, needs, photo, station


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
        ({}, "has no input line for a trigger"),
    ],
)
def test_a_setting_that_cannot_be_made_is_named(settings, says):
    with pytest.raises(CameraError, match=says):
        open_camera(simu(**settings))


@pytest.fixture
def opened():
    with contextlib.closing(open_camera(simu(trigger="software"))) as camera:
        yield camera


def test_a_write_that_the_camera_ignores_is_an_error():
    viky()
    from station.hardware.genicam_nodes import Nodes

    class Stuck:
        value = property(lambda self: 5000.0, lambda self, value: None)

        def get_access_mode(self):
            return 4  # read and write

    with pytest.raises(CameraError, match="keeps ExposureTime at 5000"):
        Nodes(SimpleNamespace(ExposureTime=Stuck()), "7").set("exposure_us", 200, "ExposureTime")


@pytest.mark.parametrize(
    ("error", "says"),
    [
        (UnicodeDecodeError("utf-8", b"\xb0", 0, 1, "invalid start byte"), "not UTF-8"),
        (AssertionError(), "failed: AssertionError. Check its cable"),
    ],
)
def test_any_exception_from_a_producer_is_worded_and_leaves_it_usable(error, says):
    config = simu(trigger="software")
    failing = mock.patch("harvesters.core.Harvester.create", side_effect=error)
    with failing, pytest.raises(CameraError, match=f"SN_InterfaceB_1 with TLSimu.cti .*{says}"):
        open_camera(config)
    assert try_camera(config).frames == 1


def test_the_callers_own_exception_is_not_blamed_on_the_camera(opened):
    opened.trigger()
    with pytest.raises(BrokenPipeError), opened.capture(20) as capture:
        assert capture.unpacking_s > 0
        raise BrokenPipeError


def test_broken_producers_are_named_and_hide_no_camera(tmp_path, monkeypatch):
    needs(shutil.which("gcc"), "gcc is absent")

    def library(name, source, *options):
        command = ["gcc", "-shared", "-fPIC", "-o", tmp_path / name, "-xc", "-", *options]
        subprocess.run(command, input=source, text=True, check=True)

    library("libmaker.so", "int maker(void) { return 0; }")
    calling = "int maker(void); int GCInitLib(void) { return maker(); }"
    library("lacks.cti", calling, f"-L{tmp_path}", "-lmaker")
    library("fails.cti", "int GCInitLib(void) { return -1001; }")
    library("other.cti", "int other;")
    (tmp_path / "text.cti").write_text("no library")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{tmp_path}:{tlsimu().parent}")
    monkeypatch.setattr("station.hardware.uvc.list_uvc", list)

    ran = station("cameras", "--json", "--serial", COLOUR_SERIALS[0])
    assert (ran.status, [camera["frames"] for camera in json.loads(ran.out)]) == (1, [1])
    fails, lacks, other, text = (line for line in ran.err.splitlines() if str(tmp_path) in line)
    assert "fails.cti does not start" in fails
    assert "libmaker.so" in lacks and "LD_LIBRARY_PATH" in lacks
    assert all("is not a GenTL producer" in line for line in (other, text))
    assert try_camera(simu(cti=None)).frames == 1
    with pytest.raises(CameraError, match=r"There is no camera SN_9.*lacks\.cti"):
        open_camera(simu(cti=None, serial="SN_9"))


def test_a_frame_that_is_short_of_its_width_is_refused():
    viky()
    from station.hardware.genicam import unpadded

    short = {"data": np.zeros(400 * 360), "data_format": "BayerRG10Packed"}
    with pytest.raises(CameraError, match="Set another pixel_format"):
        unpadded(SimpleNamespace(width=480, height=360, num_components_per_pixel=1, **short))


@pytest.mark.parametrize(
    ("pixel_format", "bytes_per_px", "packed"),
    [
        ("BayerRG8", 1, False),
        ("BayerRG12", 2, False),
        ("RGB8Packed", 3, False),
        ("RGB12Packed", 6, False),
        ("BayerRG10p", 1.25, True),
        ("BayerRG10Packed", 1.5, True),
        ("BayerRG12Packed", 1.5, True),
    ],
)
def test_each_format_has_its_size_on_the_link(pixel_format, bytes_per_px, packed):
    assert frame_bytes(100, 10, pixel_format) == 1000 * bytes_per_px
    assert is_packed(pixel_format) == packed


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
