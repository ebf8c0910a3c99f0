"""Both ends' wire format against libmodbus, which shares no code with pymodbus."""

import contextlib
import random
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from station.hardware.modbus import Master
from station.hardware.ports import SerialPort, TcpPort
from station.hardware.protocol import VERSION
from station.hardware.registers import BLOCK_WORDS, PLC_BLOCK, WORD, PlcBlock, StationBlock
from tests.hardware.plcs import PlcKind, served
from tests.service.lane import free_port
from tests.support import eventually, needs

links = pytest.mark.parametrize("modbus", ["tcp", "rtu"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    needs(
        Path("/usr/include/modbus").is_dir() and shutil.which("socat"),
        "install libmodbus-dev and socat",
    )
    program = tmp_path_factory.mktemp("libmodbus") / "server"
    source = Path(__file__).with_name("libmodbus_server.c")
    subprocess.run(["gcc", source, "-lmodbus", "-o", program], check=True)
    return program


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


@links
def test_libmodbus_serves_the_stations_requests(modbus, server, tmp_path):
    with contextlib.ExitStack() as stack:
        near, far = tmp_path / "near", tmp_path / "far"
        if modbus == "rtu":
            stack.enter_context(
                running("socat", *(f"pty,raw,echo=0,link={e}" for e in (near, far)))
            )
            eventually(lambda: near.exists() and far.exists())
        where = far if modbus == "rtu" else free_port()
        assert stack.enter_context(running(server, modbus, str(where))).stdout.readline()
        port = (
            TcpPort(("127.0.0.1", where), 30) if modbus == "tcp" else SerialPort(str(near), 115_200)
        )
        stack.callback(port.close)
        master = Master(PlcKind(modbus).plc)

        def ask(request):
            port.write(request)
            while True:
                if not select.select([port], [], [], 0.1)[0]:
                    port.write(b"")
                elif answer := master.receive(port.read()):
                    return answer

        words = random.Random(0).choices(range(WORD), k=BLOCK_WORDS)
        assert not ask(master.write(0, words)).isError()
        assert ask(master.read(PLC_BLOCK, BLOCK_WORDS)).registers == words
        assert ask(master.read(PLC_BLOCK + 1, BLOCK_WORDS)).exception_code == 2


@links
def test_mbpoll_opens_a_session_with_the_simulated_plc(modbus):
    needs(shutil.which("mbpoll"), "install mbpoll")
    with served(PlcKind(modbus).plc) as peer:
        device, _, port = peer.jack.device.partition(":")
        link = ["-p", port] if port else ["-b", "115200", "-P", "none"]

        def mbpoll(first, *options, values=()):
            command = ["mbpoll", "-m", modbus, *link, "-a", "7", "-0", "-1", "-o", "5", "-r", first]
            command += [*options, device, *values]
            return subprocess.run(list(map(str, command)), capture_output=True, text=True)

        def session():
            found = re.findall(r"^\[\d+\]:\s+(\d+)", mbpoll(1120, "-c", 120).stdout, re.M)
            block = PlcBlock.of(list(map(int, found)))
            return block and block.welcome.session

        assert mbpoll(1000, values=StationBlock(70_000, VERSION).words()).returncode == 0
        assert eventually(session) == 70_000
        assert "Illegal data address" in mbpoll(1240).stderr
