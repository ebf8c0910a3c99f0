"""The GenICam driver's set-up, against the makers' own XML for six cameras."""

from types import SimpleNamespace

import pytest

from station.config import document, shipped
from station.config.camera import CameraConfig
from station.config.line import load_line
from station.hardware.camera import CameraError
from station.hardware.genicam_link import throughput_mb_s
from station.hardware.genicam_nodes import Nodes
from station.hardware.genicam_setup import left_to_the_camera, set_up, still_automatic
from tests.hardware.makers import (
    ACE,
    ACE_2,
    ALVIUM,
    BLACKFLY,
    GRASSHOPPER,
    MANTA,
    MODELS,
    Camera,
    node_map,
)

FIRST_INPUT = dict.fromkeys(MODELS, "Line0") | dict.fromkeys((MANTA, ACE, ACE_2), "Line1")
EVERYTHING = {
    "pixel_format": "BayerRG8",
    "region_px": (16, 8, 2048, 1536),
    "exposure_us": 300,
    "gain_db": 4.5,
    "white_balance": (3, 2, 4),
    "frame_rate": 12.5,
    "trigger_source": "Line2",
    "trigger_edge": "falling",
    "packet_bytes": 8000,
    "throughput_mb_s": 48,
    "features": {"AcquisitionMode": "Continuous"},
}
OWN_UNITS = {"GainRaw.pMin": 36, "GainRaw.pMax": 512}  # as on an acA2000-50
STUCK_ON = {"GainAuto.pValue": 2, "GainAuto.pIsLocked": 1}
MONOCHROME = {"pixel_format": "Mono8", "white_balance": None}  # the ace 2's XML has no colour


def apply(camera, **settings):
    config = CameraConfig(**{"driver": "genicam", "serial": "7"} | settings)
    set_up(nodes := Nodes(camera, "7"), config)
    return nodes


def left_in_a_mess(model):
    """As the factory or the maker's viewer may leave it."""
    camera = Camera(model)
    nodes = Nodes(camera, "7")
    for name in ("GainAuto", "BalanceWhiteAuto", "ExposureAuto", "AcquisitionFrameRateAuto"):
        assert not nodes.name(name) or nodes.prefer(name, "Continuous")
    for name in ("AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled"):
        assert not nodes.name(name) or nodes.prefer(name, True)
    nodes.prefer("GevSCPSPacketSize", 8188)
    for selector in nodes.choices("TriggerSelector"):
        camera.TriggerSelector.value = selector
        camera.TriggerMode.value = "On"
    return camera


def triggers_on(camera):
    return [
        key[1] for key, value in camera.selected.items() if (key[0], value) == ("TriggerMode", "On")
    ]


@pytest.mark.parametrize("model", MODELS)
def test_the_shipped_config_leaves_one_trigger_on_and_nothing_automatic(model):
    config = load_line(shipped.ROOT / "config" / "line.yaml").stations[0].camera
    settings = config.model_dump() | (MONOCHROME if model == ACE_2 else {})
    nodes = apply(camera := left_in_a_mess(model), **settings)
    assert (triggers_on(camera), camera.written[-1]) == (["FrameStart"], "TriggerMode")
    assert (nodes.value("TriggerSource"), nodes.value("TriggerActivation")) == (
        FIRST_INPUT[model],
        "RisingEdge",
    )
    assert nodes.value("ExposureTime", "ExposureTimeAbs") == pytest.approx(200)
    assert nodes.value("Gain", "GainRaw") == pytest.approx(0, abs=0.01)
    for name, wanted in {
        "PixelFormat": settings["pixel_format"],
        "AcquisitionMode": "Continuous",
        "ExposureMode": "Timed",
        "TriggerOverlap": "ReadOut",
        "LineMode": "Input",
        "GevSCPSPacketSize": 1500,
        "AcquisitionFrameRateEnable": False,
        "AcquisitionFrameRateEnabled": False,
    }.items():
        assert not nodes.name(name) or nodes.value(name) == wanted, name


@pytest.mark.parametrize("model", MODELS)
def test_automatic_settings_go_off_though_no_value_is_given(model):
    nodes = apply(left_in_a_mess(model), trigger="free")
    automatic = [n for n in ("ExposureAuto", "GainAuto", "BalanceWhiteAuto") if nodes.name(n)]
    assert [nodes.value(name) for name in automatic] == ["Off"] * (2 if model == ACE_2 else 3)


@pytest.mark.parametrize("trigger", ["hardware", "software", "free"])
@pytest.mark.parametrize("model", MODELS)
def test_every_setting_reaches_the_camera(model, trigger):
    settings = EVERYTHING | (MONOCHROME if model == ACE_2 else {})
    nodes = apply(camera := left_in_a_mess(model), **settings, trigger=trigger)
    assert [nodes.value(n) for n in ("OffsetX", "OffsetY", "Width", "Height")] == [
        16,
        8,
        2048,
        1536,
    ]
    assert nodes.value("ExposureTime", "ExposureTimeAbs") == pytest.approx(300)
    assert nodes.value("Gain", "GainRaw") == pytest.approx(45 if model == ACE else 4.5, abs=0.01)
    assert nodes.value("GevSCPSPacketSize") == (None if model == GRASSHOPPER else 8000)
    assert throughput_mb_s(nodes) == pytest.approx(48, rel=1e-3)
    ratios = {c: v for (name, c), v in camera.selected.items() if name.startswith("BalanceRatio")}
    if model in (MANTA, BLACKFLY, GRASSHOPPER):
        assert ratios == pytest.approx({"Red": 1.5, "Blue": 2})
    else:
        assert ratios == ({} if model == ACE_2 else {"Red": 3, "Green": 2, "Blue": 4})
    assert triggers_on(camera) == ([] if trigger == "free" else ["FrameStart"])
    if trigger == "free":
        rate = nodes.value("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
        assert rate == pytest.approx(12.5)
        assert nodes.value("AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled") is not False
        assert nodes.value("AcquisitionFrameRateAuto") != "Continuous"
    elif trigger == "software":
        assert nodes.value("TriggerSource") == "Software"
    else:
        assert nodes.value("TriggerSource") == "Line2"
        assert nodes.value("TriggerActivation") == "FallingEdge"


@pytest.mark.parametrize(
    ("model", "answers", "settings", "says"),
    [
        (ACE, {}, {"trigger_source": "Line0"}, "It offers Software, Line1.*trigger_source"),
        (ACE_2, {}, {"white_balance": (1, 1, 1)}, "has no Balance.* its white_balance"),
        (MANTA, {}, {"features": {"Gian": "1"}}, "has no Gian"),
        (MANTA, {}, {"features": {"Width": "wide"}}, "refuses Width = wide"),
        (MANTA, {}, {"features": {"AcquisitionStart": "1"}}, "refuses AcquisitionStart"),
        (MANTA, {}, {"throughput_mb_s": 0.5}, "It takes 1000000 to .*throughput_mb_s"),
        (BLACKFLY, {"Gain.pIsLocked": 1}, {"gain_db": 3}, "refuses Gain = 3.0. It is locked"),
        (ACE, OWN_UNITS, {"gain_db": 3}, "features: {GainRaw: N}"),
    ],
)
def test_what_a_camera_cannot_do_is_named_with_its_remedy(model, answers, settings, says):
    camera, _registers = node_map(model, answers)
    with pytest.raises(CameraError, match=says):
        apply(camera, **settings)


def test_a_feature_that_the_xml_lists_for_another_model_is_passed_over():
    camera, _registers = node_map(BLACKFLY, {"Gain.pIsImplemented": 0})
    apply(camera, gain_db=3)
    assert camera.GainRaw.value == 30


def test_an_automatic_setting_that_is_locked_on_is_named():
    assert still_automatic(apply(Camera(BLACKFLY, STUCK_ON))) == ("GainAuto",)


def test_other_features_are_written_as_a_config_file_gives_them(tmp_path):
    (path := tmp_path / "camera.yaml").write_text(
        "{driver: genicam, serial: '7', features: {LineSelector: Line1, LineInverter: true, "
        "TriggerDelay: 12.5, TriggerOverlap: Off, Gain: 2, Width: 640}}"
    )
    set_up(nodes := Nodes(Camera(BLACKFLY), "7"), config := document.read(path, CameraConfig))
    wanted = ["Line1", True, pytest.approx(12.5, abs=0.5), "Off", pytest.approx(2, abs=0.01), 640]
    assert [nodes.value(name) for name in config.features] == wanted


def test_a_camera_with_only_a_burst_trigger_takes_bursts_of_one_frame():
    camera = Camera(BLACKFLY, {"FrameStart.pIsImplemented": 0})
    camera.AcquisitionBurstFrameCount.value = 3
    assert apply(camera).value("AcquisitionBurstFrameCount") == 1
    assert triggers_on(camera) == ["FrameBurstStart"]


def test_no_gain_is_the_least_of_a_camera_that_counts_in_its_own_units():
    assert apply(Camera(ACE, OWN_UNITS), gain_db=0).value("GainRaw") == 36


def test_a_limit_is_rounded_down_to_the_cameras_steps():
    camera = Camera(GRASSHOPPER, {"MinThroughput_Bps": 16_000, "MaxThroughput_Bps": 384_000_000})
    assert apply(camera, throughput_mb_s=175).value("DeviceLinkThroughputLimit") == 174_992_000
    assert apply(camera, throughput_mb_s=999).value("DeviceLinkThroughputLimit") == 384_000_000


def test_a_basler_ace_is_slowed_by_a_pause_after_each_packet():
    # 1464 bytes at 55 MB/s take 26.618 us, of which the wire needs 12.304. A tick is 8 ns.
    assert apply(Camera(ACE), throughput_mb_s=55).value("GevSCPD") == 1789


@pytest.mark.parametrize(
    ("model", "before", "after"),
    [(BLACKFLY, 125, 110), (BLACKFLY, 50, 50), (GRASSHOPPER, 380, 380)],
)
def test_by_default_only_a_gige_camera_is_slowed_and_none_is_sped_up(model, before, after):
    camera = Camera(model)
    camera.DeviceLinkThroughputLimit.value = before * 10**6
    assert throughput_mb_s(apply(camera)) == after


@pytest.mark.parametrize(("ratios", "red"), [((1.5, 1, 2), 1536), ((1500, 1024, 1900), 1500)])
def test_a_ratio_that_is_an_integer_counts_in_1024ths(ratios, red):
    ace = Camera(ACE)
    hikrobot = SimpleNamespace(
        BalanceRatioSelector=ace.BalanceRatioSelector, BalanceRatio=ace.BalanceRatioRaw
    )
    apply(hikrobot, white_balance=ratios, trigger="free")
    assert ace.selected["BalanceRatioRaw", "Red"] == red


@pytest.mark.parametrize(
    ("model", "gain", "balance"),
    [
        (MANTA, "gain_db: 4.5", "1.50, 1.00, 2.00"),
        (ACE, "features: {GainRaw: 45}", "3.00, 2.00, 4.00"),
    ],
)
def test_what_the_config_leaves_out_is_read_back_as_config_lines(model, gain, balance):
    nodes = apply(Camera(model), **EVERYTHING)
    assert left_to_the_camera(nodes, CameraConfig(driver="genicam", serial="7")) == [
        "exposure_us: 300",
        gain,
        f"white_balance: [{balance}]",
    ]
    assert left_to_the_camera(nodes, CameraConfig(driver="genicam", serial="7", **EVERYTHING)) == []


def test_a_usb_camera_gets_no_packet_size_and_keeps_its_speed():
    camera = Camera(ALVIUM, lacks=["GevSCPSPacketSize"])
    assert throughput_mb_s(apply(camera, packet_bytes=9000)) is None
