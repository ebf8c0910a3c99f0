"""The installer, under DESTDIR, with a stand-in for Python that builds and compiles nothing."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest

from station.commissioning import buffers
from station.config import shipped
from tests.support import needs, station

PYTHON = """#!/bin/sh
case "$*" in
*ensurepip*) echo "${PREFIX:-/usr}"; exit "${NO_VENV:-0}" ;;
*precompile*) mkdir -p "$NUMBA_CACHE_DIR/vision_$(echo "$0" | sha1sum | cut -c -40)"
    exit "${BROKEN:-0}" ;;
"-m venv"*) mkdir "$3/bin" && cp "$0" "$3/bin/python" && cp "$0" "$3/bin/pip" ;;
esac
"""


@pytest.fixture
def install(tmp_path):
    needs(shutil.which("systemd-sysusers") and os.geteuid() == 0, "it needs systemd and root")
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)

    def run(argument, **settings):
        environment = os.environ | {"DESTDIR": str(tmp_path), "PYTHON": str(python)} | settings
        command = [shipped.ROOT / "systemd" / "install.sh", argument]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def test_an_upgrade_compiles_keeps_the_version_before_and_can_go_back(install, tmp_path):
    current, unit = tmp_path / "opt/station", tmp_path / "etc/systemd/system/station@.service"
    for path in (current / "released", unit):
        path.parent.mkdir(parents=True)
        path.write_text("0.1.0")
    assert install("lane1", BROKEN="1").returncode == 1
    assert (current / "released").exists() and not any(tmp_path.glob("opt/station-versions/*"))

    assert "Upgraded" in install("lane1").stdout
    assert any(tmp_path.glob("var/cache/station/vision_*")) and "[Service]" in unit.read_text()
    assert not (current / "released").exists()
    assert install("--back").returncode == 0
    assert (current / "released").exists() and unit.read_text() == "0.1.0"

    install("lane1")
    before = current.resolve()
    install("lane1")
    kept = {path.resolve() for path in tmp_path.glob("opt/station-versions/*")}
    assert kept == {before, current.resolve()} and len(kept) == 2
    compiled = {kernels.name for version in kept for kernels in version.glob("compiled/*")}
    assert {path.name for path in tmp_path.glob("var/cache/station/*")} == compiled


def test_the_installer_names_what_it_lacks(install, tmp_path):
    assert "apt install python3.14-venv" in install("lane1", NO_VENV="1").stderr
    assert "home folder" in install("lane1", PREFIX="/home/ann/.pyenv").stderr
    assert not (tmp_path / "opt").exists()
    assert "Installed" in install("lane1").stdout
    assert "no earlier version" in install("--back").stderr


def test_the_makers_paths_reach_the_service_and_an_edited_one_stays(install, tmp_path):
    (environment := tmp_path / "etc/station/environment").parent.mkdir(parents=True)
    environment.write_text("GENICAM_GENTL64_PATH=/opt/mine")
    ran = install("lane1", GENICAM_GENTL64_PATH="/opt/MVS/lib", LD_LIBRARY_PATH="/opt/MVS/lib::")
    assert environment.read_text().splitlines() == [
        "GENICAM_GENTL64_PATH=/opt/mine",
        "LD_LIBRARY_PATH=/opt/MVS/lib",
    ]
    assert "keeps its own GENICAM_GENTL64_PATH" in ran.stderr
    assert "home folder" in install("lane1", LD_LIBRARY_PATH="/home/ann/sdk").stderr


def test_the_installer_makes_room_for_four_cameras_frames(install, tmp_path, monkeypatch):
    (usbfs := tmp_path / buffers.USBFS.relative_to("/")).parent.mkdir(parents=True)
    usbfs.write_text("16")
    install("lane1")
    settings = (tmp_path / "etc/sysctl.d/60-station.conf").read_text()
    (rmem := tmp_path / "rmem_max").write_text(re.search(r"rmem_max = (\d+)", settings)[1])
    monkeypatch.setattr(buffers, "USBFS", usbfs)
    monkeypatch.setattr(buffers, "RECEIVE_BUFFER", rmem)
    rgb_bytes = 3 * 2592 * 1944
    assert buffers.usb_memory(4 * 8 * rgb_bytes) == "462 of 1000 MB of USB memory"
    assert buffers.receive_buffer(rgb_bytes) == "a receive buffer holds 2.2 frames"
    assert "usbfs_memory_mb=1000" in (tmp_path / "etc/modprobe.d/station.conf").read_text()


def test_the_version_is_the_projects():
    project = tomllib.loads((shipped.ROOT / "pyproject.toml").read_text())["project"]
    assert station("--version").out == f"station {project['version']}\n"
