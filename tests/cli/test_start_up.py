import subprocess
import sys


def test_a_report_loads_none_of_the_libraries_that_grading_needs():
    script = "import sys, station.cli, station.records.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "numba", "onnxruntime", "cv2"}.isdisjoint(loaded)
