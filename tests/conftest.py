import os

import pytest
from hypothesis import HealthCheck, settings

from station import Grader
from tests.service.lane import example, lane
from tests.support import SMALL, needs, shared_data, write_graded

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A mirror of Hugging Face may ask for a longer wait than the hub's client can give a socket.
_LONGEST_WAIT_S = 86_400
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "0")) > _LONGEST_WAIT_S:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(_LONGEST_WAIT_S)

# These can wait for the processor. Any other test may drive a line in real time, and cannot.
CLOCKLESS = (
    *("cli/", "config/", "grading/", "images/", "learn/", "line/", "sim/", "vision/"),
    *("commissioning/test_calibrate.py", "commissioning/test_height.py"),
    *("hardware/test_conformance.py", "hardware/test_firmware_line.py"),
    *("hardware/test_plc_rules.py", "hardware/test_protocol.py"),
    *("lab/test_deep.py", "lab/test_lab.py", "records/test_teach.py"),
    *("test_build_models.py", "test_hard_cases.py", "test_layers.py", "test_photographs.py"),
)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(CLOCKLESS):
        item.add_marker("clockless")


@pytest.fixture(scope="session")
def data():
    folder = shared_data()
    needs(folder.is_dir(), "the photographs are absent: set STATION_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def grader():
    """The apple recipe at the scale of `support.SMALL`."""
    return Grader.load("apple", mm_per_px=SMALL.mm_per_px)


@pytest.fixture(scope="session")
def graded_folder(tmp_path_factory):
    """Rendered apples in `premium/` and `reject/`. Tests must not change it."""
    return write_graded(tmp_path_factory.mktemp("graded"), {"premium": 0, "reject": 20}, each=12)


@pytest.fixture
def line(graded_folder):
    with lane(
        example() | {"simulation": {"rate_per_s": 3, "pictures": str(graded_folder)}}
    ) as made:
        yield made
