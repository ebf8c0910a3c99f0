"""The unit file, and the service under a real systemd."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from station.config import shipped
from tests.service.lane import READY_S, example, lane
from tests.support import eventually, needs

UNIT = (shipped.ROOT / "systemd" / "station@.service").read_text()
COMMAND = f"{sys.executable} -m station"
# A user manager has no other users, and cannot build the sandbox, so these are what it is given.
LIFECYCLE = "Type|ExecStart|ExecReload|WatchdogSec|TimeoutSt|KillMode|Restart"
INIT = """
mount -t tmpfs tmpfs /run && mkdir -p /run/systemd/system /run/user
mount -t cgroup2 cgroup2 /sys/fs/cgroup
export XDG_RUNTIME_DIR="$1" SYSTEMD_UNIT_PATH="$2":
"$3" --user --log-target=console --unit=station@lane.service
exit # so that the shell stays as process 1, which a user manager refuses to be
"""


@pytest.fixture
def unit(tmp_path):
    needs(shutil.which("systemd-analyze"), "systemd is absent")
    (tmp_path / "station@lane1.service").write_text(
        UNIT.replace("/opt/station/bin/station", COMMAND)
    )
    return tmp_path / "station@lane1.service"


def test_the_unit_verifies(unit):
    ran = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", unit], capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "")


def test_the_driver_of_each_allowed_device_is_loaded_before_the_unit_starts():
    drivers = {
        "ttyACM": "cdc_acm",
        "ttyUSB": "usbserial",
        "usb_device": "usbcore",
        "video4linux": "videodev",
    }
    groups = re.findall(r"^DeviceAllow=char-(\S+)", UNIT, re.MULTILINE)
    for key in ("Wants", "After"):
        units = " ".join(re.findall(f"^{key}=(.*)", UNIT, re.MULTILINE)).split()
        assert groups and {f"modprobe@{drivers[group]}.service" for group in groups} <= set(units)


def test_the_units_exposure_is_at_most_three(unit):
    ran = subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout


@contextlib.contextmanager
def user_manager(folder):
    """A `systemd --user` in namespaces and a cgroup of its own, apart from the machine's init."""
    manager = Path("/usr/lib/systemd/systemd")
    mounts = (
        [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        if manager.exists()
        else []
    )
    roots = [Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    needs(
        roots and os.geteuid() == 0 and os.access(roots[0], os.W_OK),
        "it needs systemd, root and cgroup2",
    )
    cgroup = roots[0] / f"station-test-{uuid.uuid4().hex}"
    cgroup.mkdir()
    (folder / "run").mkdir(mode=0o700)
    spaces = "cgroup", "mount", "pid", "net", "uts", "ipc"
    apart = ["unshare", *(f"--{name}" for name in spaces), "--fork", "--kill-child", "--mount-proc"]
    enter = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]
    process = subprocess.Popen(
        [*enter, *apart, "sh", "-ec", INIT, "sh", folder / "run", folder, manager]
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        eventually(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for path, _, _ in os.walk(cgroup, topdown=False):
            Path(path).rmdir()


def test_the_service_reports_ready_and_is_restarted_when_its_loop_hangs(graded_folder):
    with lane(example() | {"simulation": {"pictures": str(graded_folder)}}) as line:
        settings = "\n".join(re.findall(f"^(?:{LIFECYCLE}).*", UNIT, re.MULTILINE))
        settings = settings.replace("/opt/station/bin/station", COMMAND).replace(
            "/etc/station/%i.yaml", str(line.path)
        )
        # A stopped process ignores the watchdog's SIGABRT, which one that merely hangs does not.
        quicker = "WatchdogSec=3\nTimeoutAbortSec=1"
        (line.folder / "station@.service").write_text(f"[Service]\n{settings}\n{quicker}\n")
        with user_manager(line.folder) as manager:
            init = eventually(
                lambda: Path(f"/proc/{manager.pid}/task/{manager.pid}/children").read_text()
            ).strip()
            inside = [
                "nsenter",
                "-t",
                init,
                "-p",
                "-m",
                "env",
                f"XDG_RUNTIME_DIR={line.folder}/run",
            ]

            def shown():
                command = [*inside, "systemctl", "--user", "show", "station@lane.service"]
                text = subprocess.run(command, capture_output=True, text=True).stdout
                return dict(entry.split("=", 1) for entry in text.splitlines())

            def ready(restarts):
                now = shown()
                return (now.get("ActiveState"), now.get("NRestarts")) == (
                    "active",
                    restarts,
                ) and now

            first = eventually(lambda: ready("0"), READY_S)
            assert (first["StatusText"], line.status()["state"]) == ("stopped", "stopped")
            subprocess.run(
                [*inside, "sh", "-c", f"kill -{int(signal.SIGSTOP)} {first['MainPID']}"], check=True
            )
            assert eventually(lambda: ready("1"))["MainPID"] != first["MainPID"]
            assert line.status()["state"] == "stopped"
