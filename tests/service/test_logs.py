import json
import subprocess
import sys

import pytest

NOISE = """
import logging, warnings
warnings.warn("Only one sample")
logging.getLogger("library").info("nothing to act on")
try:
    1 / 0
except ZeroDivisionError:
    logging.getLogger("library").exception("%s failed", "It")
"""
# A job of the console's, as multiprocessing starts it under a helper process.
JOB = "import runpy; runpy.run_module('station.cli.companion', run_name='__mp_main__')"


@pytest.mark.parametrize(
    "start", ["from station.service.logs import *; start_logging()", JOB], ids=["service", "job"]
)
def test_warnings_and_libraries_errors_are_entries_like_any_other(start):
    ran = subprocess.run([sys.executable, "-c", start + NOISE], capture_output=True, check=True)
    warning, error = map(json.loads, ran.stderr.splitlines())
    assert warning["level"] == "warning" and "UserWarning: Only one sample" in warning["event"]
    assert (error["level"], error["event"], error["source"]) == ("error", "It failed", "library")
    assert "ZeroDivisionError" in error["exception"]
