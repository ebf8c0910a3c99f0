"""Bare hosts for either kind of board, which send just what a test tells them to."""

from station.hardware.channel import Channel
from station.hardware.modbus import Master
from station.hardware.protocol import VERSION, Ack, Decoder, Hello, Packet, Welcome, encode
from station.hardware.registers import (
    BLOCK_WORDS,
    PLC_BLOCK,
    STATION_BLOCK,
    WORD,
    PlcBlock,
    StationBlock,
)
from station.line.clocks import WRAP
from station.line.messages import (
    Arm,
    Configure,
    Fire,
    Outcome,
    Ping,
    Result,
    Role,
    SetOutput,
    Status,
    Wiring,
)
from tests.hardware.avr import FirmwareBoard
from tests.hardware.plcs import PlcKind

MOTOR, TRIGGER, PUSH = 2, 0, 7
STEP_S = 2.5e-4


class Session:
    """A bare host, on a belt that moves at `counts_per_s`."""

    def __init__(self, kind, near_wrap=False):
        self.now_s, self.counts_per_s, self._counts = 0.0, 0, 0.0
        self.pulses, self.events, self.welcomes = [], [], []
        self.beating, self.feed, self.deaf = False, False, False
        self.channel, self._decoder, self._beat_s = self._new_channel(), Decoder(), 0.0
        start = (WRAP - 300, WRAP - 200_000) if near_wrap else (0, 0)
        self.board = kind(self._switched, 1, 32, 40, start)
        self.wait(0.02)
        if near_wrap and kind is FirmwareBoard:
            self.board.poke("counts", start[0])
            self.board.poke("overflows", start[1] >> 15)

    def begin(self, *outputs, wiring=Wiring.EYE_ACTIVE_LOW, session=1):
        self.channel = self._new_channel()
        self.hello(session)
        outputs = outputs or [SetOutput(MOTOR, Role.MOTOR, False, 200)]
        self.beating = True
        return self.send(Configure(wiring, 1000, 300), *outputs, Arm()).wait(0.06)

    def hello(self, session, version=VERSION):
        return self.wait(0.01, encode(Packet(Hello(version, session))))

    def damaged(self, packet, chance):
        frame = bytearray(encode(packet))
        frame[chance.randrange(4, len(frame) - 1)] ^= 1 << chance.randrange(8)
        return chance.randbytes(chance.randrange(60)) + frame

    def send(self, *commands):
        for command in commands:
            self.channel.send(command)
        return self.wait(0.005 + 0.001 * len(commands))

    def wait(self, seconds, raw=b"", step_s=STEP_S):
        for _ in range(round(seconds / step_s)):
            self.now_s += step_s
            self._counts += self.counts_per_s * step_s
            self.board.encoder_counts = int(self._counts + 1e-6)
            if self.beating and self.now_s - self._beat_s > 0.05:
                self._beat_s = self.now_s
                self.channel.send(Ping(1, self.feed))
            self._exchange(raw)
            raw = b""
        return self

    def status(self):
        self.send(Ping(77, self.feed))
        return self.of(Status)[-1]

    def fire_in(self, counts, tag=1, output=MOTOR):
        return self.send(Fire(output, tag, (self.status().position + counts) % WRAP))

    def pass_fruit(self, seconds=0.04):
        self.board.eye_blocked = True
        self.wait(seconds)
        self.board.eye_blocked = False
        return self.wait(0.005)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def results(self):
        return [(outcome.tag, Result(outcome.result)) for outcome in self.of(Outcome)]

    def _new_channel(self):
        return Channel(6)

    def _exchange(self, raw):
        data = self.board.run(self.now_s, raw + self.channel.transmit(self.now_s))
        for packet in self._decoder.feed(b"" if self.deaf else data):
            if isinstance(packet.message, Welcome):
                self.welcomes.append(packet.message)
            else:
                self._receive(packet)

    def _receive(self, packet):
        if self.channel.receive(packet, self.now_s):
            self.events.append(packet.message)

    def _switched(self, output, on):
        if on:
            self.pulses.append([output, self.board.encoder_counts, self.now_s, None])
        else:
            next(p for p in self.pulses if p[0] == output and p[3] is None)[3] = self.now_s


class PlcSession(Session):
    """It polls about once a millisecond."""

    def __init__(self, kind, near_wrap=False):
        self.master, self.late_counts = Master(kind.plc), 100
        self.block, self.writing = StationBlock(0), True
        self._steps, self._expected, self._is_rtu = 0, 0, kind.modbus == "rtu"
        super().__init__(kind, near_wrap)

    def hello(self, session, version=VERSION):
        self.block = StationBlock(session, hello=version)
        self.wait(0.01).block = StationBlock(session)
        return self

    def damaged(self, packet, chance):
        """Half on the wire, and half as a scan would see a block that is partly written."""
        packet = packet._replace(sequence=self._expected)
        words = self.block._replace(commands=[packet]).words()
        if self._is_rtu and chance.random() < 0.5:
            frame = bytearray(self.master.write(STATION_BLOCK, words))
            frame[chance.randrange(len(frame))] ^= 1 << chance.randrange(8)
            return bytes(frame)
        words[chance.randrange(len(words))] ^= 1 << chance.randrange(16)
        return self.master.write(STATION_BLOCK, words)

    def _new_channel(self):
        return Channel(11, WORD)

    def _exchange(self, raw):
        self._steps += 1
        request = raw
        if not raw and self._steps % 2 == 0:
            request = self.master.read(PLC_BLOCK, BLOCK_WORDS)
        elif not raw and self.writing and self._steps % 4 == 1:
            commands = [] if self.block.hello else self.channel.unacknowledged()
            self.channel.resends += bool(commands)
            block = self.block._replace(expected=self.channel.expected, commands=commands)
            request = self.master.write(
                STATION_BLOCK, block._replace(late_counts=self.late_counts).words()
            )
        answer = self.master.receive(self.board.run(self.now_s, request))
        if raw:
            self.board.slave._frames.clear()  # as the silence after it would
        if self.deaf or not answer or not (block := PlcBlock.of(answer.registers)):
            return
        if block.welcome not in self.welcomes[-1:]:
            self.welcomes.append(block.welcome)
        if block.welcome.session == self.block.session:
            self._expected = block.expected
            for packet in (Packet(Ack(), 0, block.expected), *block.events):
                self._receive(packet)


def session(kind, near_wrap=False):
    return (PlcSession if isinstance(kind, PlcKind) else Session)(kind, near_wrap)
