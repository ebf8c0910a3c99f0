"""What a pixel format costs: bytes on the link, and time to unpack."""

import time

import numpy as np

from station.errors import InputError
from station.vision.pixels.frame import layout_of

_TRIES = 3


def frame_bytes(width_px: int, height_px: int, pixel_format: str) -> float:
    cell, bits = layout_of(pixel_format)
    if pixel_format.endswith("p"):
        sample_bytes = bits / 8
    elif is_packed(pixel_format):
        sample_bytes = 1.5  # GigE Vision gives two samples three bytes, even at 10 bits
    else:
        sample_bytes = -(-bits // 8)
    return width_px * height_px * cell.columns / cell.rows * sample_bytes


def is_packed(pixel_format: str) -> bool:
    """Whether samples share bytes. In `RGB8Packed` the word only means that colours alternate."""
    cell, bits = layout_of(pixel_format)
    return bits % 8 > 0 and pixel_format.endswith(("p", "Packed") if cell.rows == 2 else "p")


def unpacking_s(width_px: int, height_px: int, pixel_format: str) -> float:
    """The processor time that the GenICam driver takes over such a frame, measured here."""
    if not is_packed(pixel_format):
        return 0.0
    from harvesters.util.pfnc import Dictionary  # it exists only for Linux

    unpacker = Dictionary.get_proxy(symbolic=pixel_format)
    # harvesters takes too few bytes of a 10Packed frame.
    if unpacker is None or pixel_format.endswith("10Packed"):
        raise InputError(f"Frames in {pixel_format} cannot be read. Set an 8-bit pixel_format.")
    whole_groups = int(frame_bytes(width_px, height_px, pixel_format)) // 15 * 15  # of 3 or 5 bytes
    packed, times_s = np.ones(whole_groups, np.uint8), []
    for _ in range(_TRIES):
        start_s = time.process_time()
        unpacker.expand(packed)
        times_s.append(time.process_time() - start_s)
    return min(times_s)
