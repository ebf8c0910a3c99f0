"""`check`, `jog` and the config, with a PLC on loopback or a pty."""

import math

import pytest

from station.commissioning import plc as plc_checks
from station.commissioning.bench import Bench
from station.config.line import load_line
from station.errors import InputError, StationError
from tests.commissioning.test_check_and_jog import findings, technician
from tests.hardware.plcs import served
from tests.service.lane import example, free_port, lane
from tests.support import eventually, station


@pytest.fixture
def line():
    with lane(example("packhouse.yaml")) as made:
        made.content["board"]["port"] = f"127.0.0.1:{free_port()}"
        made.content["stations"][0]["camera"] = {
            "driver": "uvc",
            "device": str(made.folder / "none"),
            "trigger": "free",
            "delay_ms": [0, 5],
        }
        made.content["board"]["plc"]["poll_ms"] = 20
        made.save()
        yield made


@pytest.fixture(params=["tcp"])
def peer(request, line):
    board = line.content["board"]
    if request.param == "rtu":
        board |= {"baud": 460_800, "plc": {"modbus": "rtu", "parity": "none", "poll_ms": 20}}
    line.save()
    with served(load_line(line.path).board.plc) as made:
        board["port"] = made.jack.device
        line.save()
        yield made


def run_chain(peer, weighed_at_mm, lanes=2):
    """Cups of 95 mm. It moves a millimetre a scan, so that a busy computer only slows it."""
    steps = iter(range(10**9))

    def step(now_s):
        mm = next(steps)
        peer.board.encoder_counts, peer.board.eye_blocked = 2 * mm, (mm + 15) % 95 < 30
        for lane_number in range(lanes) if mm % 95 == weighed_at_mm % 95 else ():
            peer.board.weigh(lane_number, False, 251.5)

    peer.each_scan = step


@pytest.mark.parametrize("peer", ["tcp", "rtu"], indirect=True)
def test_jog_fires_one_drop_of_one_lane_once(line, peer):
    assert station("jog", "fire", "second-b/2", "--config", line.path).status == 0
    assert peer.pulses == [24]


def test_check_passes_the_plc_and_its_weigh_cells(line, peer):
    run_chain(peer, 1710)
    found = findings(line)
    names = "outlets", "encoder", "board", "plc link", "weigh cell", "board outputs"
    assert all(found[name]["passed"] for name in names), found
    assert findings(line, "--no-devices")["board outputs"]["passed"]


@pytest.mark.parametrize(
    ("at_mm", "lanes", "says"), [(1740, 2, "offset_mm to 17[34]"), (1710, 1, "lane 2 gave no")]
)
def test_check_finds_a_cell_that_is_out_of_step_or_silent(line, peer, at_mm, lanes, says):
    run_chain(peer, at_mm, lanes)
    with pytest.raises(StationError, match=says):
        plc_checks.try_weigher(load_line(line.path))


def test_check_finds_a_scan_that_is_slower_than_the_config_says(line, peer):
    peer.board.scan_s = 0.005
    with pytest.raises(StationError, match="longest scan was 5 ms"):
        plc_checks.try_link(load_line(line.path))


def test_jog_tries_a_lamp_and_reads_the_cells(line, peer):
    peer.board.on_lamp = peer.board.press
    assert "works" in station("jog", "lamp", "first-a", "--config", line.path).out
    assert eventually(lambda: not peer.board.lamps)
    with technician(lambda: peer.board.weigh(1, True, 431.2)):
        assert "431.2" in station("jog", "weigh", "--config", line.path).out


def test_a_plc_that_is_absent_or_mapped_elsewhere_is_named(line, peer):
    line.content["board"]["plc"]["first_register"] = 500
    line.save()
    assert "registers 500 to 739" in station("jog", "fire", "reject/1", "--config", line.path).err
    line.content["board"]["port"] = f"127.0.0.1:{free_port()}"
    line.save()
    assert "refused" in station("jog", "fire", "reject/1", "--config", line.path).err


def test_the_board_connects_again_after_the_plc_hangs_up(line, peer):
    made = Bench(load_line(line.path))
    try:
        made.run_until(lambda: made.flags is not None)
        first = made.board.link.welcome.session

        def hang_up(now_s):
            peer.jack.hang_up()
            peer.each_scan = math.floor

        peer.each_scan = hang_up
        with pytest.raises(StationError, match="does not answer"):
            made.run_until(lambda: False, 30)
        made._problem = None
        assert made.run_until(lambda: made.board.connected, 30)
        assert made.board.link.welcome.session != first
    finally:
        made.board.close()


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda c: c["board"].update(port="plc.local"), "IPv4 address"),
        (lambda c: c["board"].update(plc={"modbus": "rtu"}), "baud is missing"),
        (lambda c: c["board"].update(plc={"modbus": "rtu"}, baud=19_200), "Raise it, use Modbus"),
        (lambda c: c["board"].update(plc=None), "weigher is read through a PLC"),
        (lambda c: c["outlets"]["small"].update(lamp=1), "lamp is 1, as that of"),
        (lambda c: c["outlets"]["small"].update(active_low=True), "the PLC's own program"),
        (lambda c: c["weigher"].update(offset_mm=2200), "graded only at"),
    ],
)
def test_a_config_that_cannot_work_is_refused_with_its_remedy(line, change, says):
    change(line.content)
    line.save()
    with pytest.raises(InputError, match=says):
        load_line(line.path)
