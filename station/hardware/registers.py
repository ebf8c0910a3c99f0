"""Messages as holding registers. docs/plc.md has the map.

Each side writes one block: a header, then its oldest unacknowledged messages. Each of these is a
record with its own check word, since a PLC may serve Modbus in the middle of a scan.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from station.config.plc import RECORDS_PER_POLL
from station.hardware.protocol import LAYOUTS, Message, Packet, Welcome
from station.line import messages

WORD = 2**16
RECORD_WORDS = 10
BLOCK_WORDS = RECORD_WORDS * (1 + RECORDS_PER_POLL)
STATION_BLOCK, PLC_BLOCK = 0, BLOCK_WORDS

_LAYOUTS: dict[type[Message], tuple[int, str]] = {
    kind: layout
    for kind, layout in LAYOUTS.items()
    if issubclass(kind, messages.Command | messages.Event)
} | {
    messages.SetOutput: (0x11, "HH?HIH"),  # a PLC drives no servo
    messages.Lamp: (0x19, "H?"),
    messages.Weight: (0x23, "IIHHH"),
    messages.Button: (0x24, "IIH"),
}
_BY_CODE = {code: (kind, layout) for kind, (code, layout) in _LAYOUTS.items()}


class StationBlock(NamedTuple):
    session: int
    hello: int = 0
    """The protocol's version while the station asks for this session, and then 0."""
    expected: int = 0
    late_counts: int = 0
    """How far past its position an output may still fire."""
    commands: Sequence[Packet] = ()

    def words(self) -> list[int]:
        header = self.expected, self.hello, *divmod(self.session, WORD), len(self.commands)
        return _block([*header, self.late_counts], self.commands, self.session)

    @classmethod
    def of(cls, words: Sequence[int]) -> StationBlock | None:
        if not _is_sound(words[:RECORD_WORDS], 0):
            return None
        expected, hello, high, low, count, late_counts = words[:6]
        commands = _packets(words, count, low, expected)
        return cls(high * WORD + low, hello, expected, late_counts, commands)


class PlcBlock(NamedTuple):
    welcome: Welcome
    expected: int
    waiting: int
    """How many events it holds, which may be more than were read."""
    scan_100us: int
    """Its longest scan in this session."""
    events: Sequence[Packet]

    def words(self) -> list[int]:
        welcome = self.welcome
        header = self.expected, welcome.version, *divmod(welcome.session, WORD), self.waiting
        limits = welcome.boot_id, welcome.queue_depth, welcome.outputs, self.scan_100us
        return _block([*header, *limits], self.events, welcome.session)

    @classmethod
    def of(cls, words: Sequence[int]) -> PlcBlock | None:
        if not _is_sound(words[:RECORD_WORDS], 0):
            return None
        expected, version, high, low, waiting, boot_id, depth, outputs, scan_100us = words[:9]
        welcome = Welcome(version, high * WORD + low, boot_id, depth, outputs)
        return cls(welcome, expected, waiting, scan_100us, _packets(words, waiting, low, expected))


def check_word(words: Iterable[int], seed: int) -> int:
    """A record's `seed` is its session, so that one left over from another is not sound."""
    check = (seed + 1) % WORD
    for word in words:
        check = (31 * check + word) % WORD
    return check


def _is_sound(record: Sequence[int], seed: int) -> bool:
    return len(record) == RECORD_WORDS and record[-1] == check_word(record[:-1], seed)


def _sealed(words: list[int], seed: int) -> list[int]:
    words = words + [0] * (RECORD_WORDS - 1 - len(words))
    return [*words, check_word(words, seed)]


def _block(header: list[int], packets: Sequence[Packet], session: int) -> list[int]:
    words = _sealed(header, 0)
    for message, number, _ in packets:
        code, layout = _LAYOUTS[type(message)]
        record = [number, code]
        for name, width in zip(message.__match_args__, layout, strict=False):
            value = int(getattr(message, name))
            record += divmod(value, WORD) if width == "I" else [value]
        words += _sealed(record, session)
    return words


def _packets(words: Sequence[int], count: int, session: int, expected: int) -> list[Packet]:
    """Up to the first record that is unsound. The rest will come again."""
    packets = []
    for start in range(RECORD_WORDS, RECORD_WORDS * (1 + count), RECORD_WORDS):
        record = words[start : start + RECORD_WORDS]
        if not _is_sound(record, session) or record[1] not in _BY_CODE:
            break
        (kind, layout), data = _BY_CODE[record[1]], iter(record[2:])
        fields: list[Any] = []
        for width in layout:
            value = next(data) * WORD + next(data) if width == "I" else next(data)
            fields.append(bool(value) if width == "?" else value)
        packets.append(Packet(kind(*fields), record[0], expected))
    return packets
