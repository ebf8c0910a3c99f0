"""Living with the Arduino's bootloader: silence while it runs, and flashing only over Optiboot."""

import os
import subprocess
from unittest import mock

from station.commissioning.bench import bench
from station.config import shipped
from station.config.line import load_line
from station.hardware.link import BOOTLOADER_S, HELLO_S, Link
from station.hardware.protocol import VERSION, Packet, Welcome, encode
from tests.hardware.avr import built
from tests.hardware.peers import plugged


def opened_link():
    link = Link(mock.Mock(commands=[]), 1, 0, session=1)
    link.opened(0, BOOTLOADER_S)
    return link


def test_a_board_whose_bootloader_any_byte_would_hold_is_reached(tmp_path):
    config = load_line(shipped.ROOT / "config" / "line.yaml")
    board = config.board.model_copy(update={"port": str(tmp_path / "board")})
    with (
        plugged(tmp_path / "board", bootloader_s=0.5) as peer,
        bench(config.model_copy(update={"board": board})) as made,
    ):
        assert (made.board.connected, peer.to_bootloader) == (True, b"")


def test_the_silence_ends_when_the_board_announces_itself():
    link = opened_link()
    assert not link.transmit(0.5)
    link.receive(encode(Packet(Welcome(VERSION, 0, 1, 32, 8))), 0.6)
    assert link.transmit(0.6)


def test_unanswered_hellos_come_in_bursts_with_room_for_a_bootloader_between():
    link = opened_link()
    sent_s = [step / 64 for step in range(6 * 64 + 32) if link.transmit(step / 64)]
    assert (len(sent_s), sent_s[0]) == (20, BOOTLOADER_S)
    assert sent_s[9] - sent_s[0] < 11 * HELLO_S and sent_s[10] - sent_s[9] >= BOOTLOADER_S


def test_flashing_refuses_the_old_bootloader_and_names_the_remedy(tmp_path):
    _, elf = built()
    (avrdude := tmp_path / "avrdude").write_text('#!/bin/sh\necho "$*" | grep -q -- "-b 57600"\n')
    avrdude.chmod(0o755)
    settings = f"BUILD={elf.removesuffix('/station.elf')}", f"PORT={tmp_path}/x", "BOOT_BAUD=57600"
    ran = subprocess.run(
        ["make", "-sC", shipped.ROOT / "tools" / "firmware", "flash", *settings],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode and "needs Optiboot first: make bootloader" in ran.stderr
