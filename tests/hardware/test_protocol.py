import random

from hypothesis import given
from hypothesis import strategies as st

from station.hardware.channel import RESEND_S, Channel
from station.hardware.protocol import MAX_FRAME, Decoder, Hello, Packet, Welcome, encode
from station.line.messages import Eye, Fire, Ping, SetOutput, Status

u8, u16, u32 = (st.integers(0, 2**bits - 1) | st.sampled_from([0xC0, 0xDB]) for bits in (8, 16, 32))
messages = st.one_of(
    st.builds(Hello, u8, u32),
    st.builds(Welcome, u8, u32, u32, u8, u8),
    st.builds(Fire, u8, u16, u32),
    st.builds(Ping, u16, st.booleans()),
    st.builds(SetOutput, u8, u8, st.booleans(), u16, u32, u16, u16, u16),
    st.builds(Status, u32, u32, u16, u8),
    st.builds(Eye, u32, u32, u16, st.booleans()),
)
packets = st.builds(Packet, messages, u8, u8)


def test_the_documented_example_is_exact():
    packet = Packet(Fire(output=2, tag=7, position=49152), sequence=5, expected=9)
    assert encode(packet).hex(" ") == "c0 16 05 09 02 07 00 00 db dc 00 00 6c 70 d7 87 c0"


@given(st.lists(packets, max_size=8), st.integers(1, 40))
def test_packets_survive_being_cut_up_anyhow(sent, chunk):
    stream, decoder = b"".join(map(encode, sent)), Decoder()
    assert [
        p for i in range(0, len(stream), chunk) for p in decoder.feed(stream[i : i + chunk])
    ] == sent


@given(packets)
def test_every_frame_fits_the_boards_buffer(packet):
    frame = encode(packet)
    assert len(frame) - 2 - frame.count(b"\xdb") <= MAX_FRAME


@given(packets, packets, st.integers(1, 12), st.integers(1, 255), st.binary(max_size=200))
def test_damage_loses_that_packet_and_never_the_next(first, second, at, flip, noise):
    damaged = bytearray(encode(first))
    damaged[at] ^= flip
    assert Decoder().feed(noise + damaged + encode(second)) == [second]


@given(st.integers(0, 10**6), st.floats(0, 0.5))
def test_each_command_arrives_once_and_in_order_over_any_link(seed, loss):
    chance = random.Random(seed)
    host, board, at_host, at_board = Channel(6), Channel(32), Decoder(), Decoder()
    sent, arrived = [Fire(2, tag, tag) for tag in range(300)], []  # enough to wrap the sequence
    for command in sent:
        host.send(command)

    def cable(data):
        if chance.random() < loss:
            return chance.choice([b"", data * 2, data[: len(data) // 2], data[3:]])
        return data

    now_s = 0.0
    while host.backlog:
        now_s += RESEND_S / 3
        for packet in at_board.feed(cable(host.transmit(now_s))):
            if board.receive(packet, now_s, has_room=chance.random() > loss / 4):
                arrived.append(packet.message)
        for packet in at_host.feed(cable(board.transmit(now_s))):
            host.receive(packet, now_s)
    assert arrived == sent
