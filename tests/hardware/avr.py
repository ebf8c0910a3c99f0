"""The real firmware under simavr, behind the simulated board's interface."""

import atexit
import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support import needs

HZ = 16_000_000
FEEDER = "feeder"
PINS = dict(enumerate([0, 1, 2, 3, 4, 8, 9, 10])) | {FEEDER: 23}  # bits of ports B, C and D
_A, _B, _EYE, _STOP, _RUNNING = (1 << bit for bit in range(2, 7))
_STEP_S = 2e-4


class _Edge(ctypes.Structure):
    _fields_ = (("cycle", ctypes.c_uint64), ("driven", ctypes.c_uint32), ("high", ctypes.c_uint32))


@functools.cache
def built():
    needs(
        shutil.which("avr-gcc") and Path("/usr/include/simavr").is_dir(),
        "avr-gcc or simavr is absent",
    )
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    source = Path(__file__).parents[2] / "tools" / "firmware"
    subprocess.run(["make", "-sC", source, f"BUILD={folder}", "all", "runner"], check=True)
    library = ctypes.CDLL(f"{folder}/runner.so")
    library.runner_open.restype = ctypes.c_void_p
    library.runner_memory.restype = ctypes.POINTER(ctypes.c_uint8)
    return library, f"{folder}/station.elf"


class FirmwareBoard:
    def __init__(self, on_output, *_):
        self._avr, self._elf = built()
        self._runner = ctypes.c_void_p(self._avr.runner_open(self._elf.encode()))
        self.encoder_counts = self._counts = self._before = 0
        self.eye_blocked = self.emergency_stop = False
        self.belt_running = True
        self.active_low = set()
        self.levels = dict.fromkeys(PINS)  # None while a pin floats
        self.edges = []  # (seconds counted in cycles, output, whether on)
        self._on_output, self._now_s, self._inputs = on_output, 0.0, None
        self._buffer = ctypes.create_string_buffer(65536)
        self._apply_inputs()

    def __del__(self):
        if hasattr(self, "_runner"):
            self._avr.runner_close(self._runner)

    @property
    def feeding(self):
        return self._is_on(FEEDER)

    def due(self):
        return self._now_s + _STEP_S, 1

    def run(self, now_s, received=b""):
        self._run_to(now_s)
        while self._counts != self.encoder_counts:
            self._counts += 1 if self.encoder_counts > self._counts else -1
            self._apply_inputs()
            self._run_to(self._now_s + 1e-5)
        self._apply_inputs()
        self._avr.runner_write(self._runner, received, ctypes.c_size_t(len(received)))
        return ctypes.string_at(self._buffer, self._avr.runner_read(self._runner, self._buffer))

    def reset(self):
        self._avr.runner_reset(self._runner)
        self._inputs = None
        self._apply_inputs()

    def register(self, address):
        return self._avr.runner_memory(self._runner)[address]

    def poke(self, symbol, value):
        """Set one of the firmware's 32-bit variables, to bring a wrap within reach."""
        listing = subprocess.run(["avr-nm", self._elf], capture_output=True, text=True, check=True)
        (address,) = (
            line[:8] for line in listing.stdout.splitlines() if line.endswith(f" {symbol}")
        )
        for i, byte in enumerate(value.to_bytes(4, "little")):
            self._avr.runner_memory(self._runner)[(int(address, 16) & 0xFFFF) + i] = byte

    def _is_on(self, output):
        return self.levels[output] is not None and self.levels[output] != (
            output in self.active_low
        )

    def _apply_inputs(self):
        """The encoder's B settles first, then A makes the edge that is counted."""
        a = bool(self._counts % 2)
        was_a = bool((self._inputs or 0) & _A)
        b = bool((self._inputs or 0) & _B) if a == was_a else a != (self._counts > self._before)
        self._before = self._counts
        others = (
            _EYE * (not self.eye_blocked)
            | _STOP * self.emergency_stop
            | _RUNNING * (not self.belt_running)
        )
        if (inputs := others | _A * a | _B * b) != self._inputs:
            self._inputs = inputs
            self._avr.runner_set_inputs(self._runner, _A | _B | _EYE | _STOP | _RUNNING, inputs)

    def _run_to(self, time_s):
        self._now_s, edges = max(time_s, self._now_s), ctypes.POINTER(_Edge)()
        count = self._avr.runner_run(
            self._runner, ctypes.c_uint64(int(self._now_s * HZ)), ctypes.byref(edges)
        )
        assert count >= 0, "the firmware crashed"
        for edge in edges[:count]:
            for output, bit in PINS.items():
                was_on = self._is_on(output)
                self.levels[output] = bool(edge.high >> bit & 1) if edge.driven >> bit & 1 else None
                if self._is_on(output) != was_on and output != FEEDER:
                    self.edges.append((edge.cycle / HZ, output, not was_on))
                    self._on_output(output, not was_on)
