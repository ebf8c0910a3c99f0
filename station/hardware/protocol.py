"""Messages as bytes: SLIP framing, CRC-32 and little-endian fields. See docs/protocol.md."""

import struct
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from station.line import messages

VERSION = 1
MAX_FRAME = 24  # bytes before escaping

_END, _ESC = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESC = b"\xdb\xdc", b"\xdb\xdd"


@dataclass(frozen=True, slots=True)
class Hello:
    version: int
    session: int


@dataclass(frozen=True, slots=True)
class Welcome:
    version: int
    session: int
    """The Hello's, or 0 from a board that has none."""
    boot_id: int
    queue_depth: int
    outputs: int


@dataclass(frozen=True, slots=True)
class Ack:
    pass


Sequenced = messages.Command | messages.Event
Message = Hello | Welcome | Ack | Sequenced

LAYOUTS: dict[type[Message], tuple[int, str]] = {
    Hello: (0x01, "BI"),
    Welcome: (0x02, "BIIBB"),
    Ack: (0x03, ""),
    messages.Configure: (0x10, "BHH"),
    messages.SetOutput: (0x11, "BB?HIHHH"),
    messages.Ping: (0x12, "H?"),
    messages.Arm: (0x13, ""),
    messages.Disarm: (0x14, ""),
    messages.Reset: (0x15, ""),
    messages.Fire: (0x16, "BHI"),
    messages.Cancel: (0x17, "BH"),
    messages.Release: (0x18, "H"),
    messages.Status: (0x20, "IIHB"),
    messages.Eye: (0x21, "IIH?"),
    messages.Outcome: (0x22, "IIHBB"),
}
_BY_TYPE = {
    kind: (code, struct.Struct(f"<BBB{fields}")) for kind, (code, fields) in LAYOUTS.items()
}
_BY_CODE = {code: (kind, layout) for kind, (code, layout) in _BY_TYPE.items()}


class Packet(NamedTuple):
    message: Message
    sequence: int = 0
    expected: int = 0
    """The sequence number that the sender wants next, which acknowledges all before it."""


def encode(packet: Packet) -> bytes:
    message = packet.message
    code, layout = _BY_TYPE[type(message)]
    fields = [getattr(message, name) for name in message.__match_args__]
    body = layout.pack(code, packet.sequence, packet.expected, *fields)
    frame = body + zlib.crc32(body).to_bytes(4, "little")
    return _END + frame.replace(_ESC, _ESCAPED_ESC).replace(_END, _ESCAPED_END) + _END


class Decoder:
    """Finds the whole, undamaged packets in a stream, however it is cut up."""

    def __init__(self) -> None:
        self._pending = b""
        self.damaged = 0

    def feed(self, data: bytes) -> list[Packet]:
        *frames, rest = (self._pending + data).split(_END)
        self._pending = rest[: 2 * MAX_FRAME + 1]  # any longer is noise, and stays too long
        packets = [_decode(frame) for frame in frames if frame]
        self.damaged += packets.count(None)
        return [packet for packet in packets if packet]


def _decode(escaped: bytes) -> Packet | None:
    frame = escaped.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESC, _ESC)
    body = frame[:-4]
    if not body or zlib.crc32(body) != int.from_bytes(frame[-4:], "little"):
        return None
    if body[0] not in _BY_CODE:
        return None
    kind, layout = _BY_CODE[body[0]]
    if len(body) != layout.size:
        return None
    _, sequence, expected, *fields = layout.unpack(body)
    return Packet(kind(*fields), sequence, expected)
