"""Whether a video's colours can be trusted. Every recipe and model counts its colours in sRGB.

OpenCV converts HDR and wide colours, but turns yellows and greens towards red, and burns out
whatever is brighter than HDR's paper white. Nor does it say that it has, so the file is asked.
"""

import mmap
import re
import struct
from pathlib import Path

from station.errors import InputError

# The code points of ITU-T H.273.
_UNSPECIFIED = 2
_HDR_TRANSFERS = {16: "HDR video (PQ)", 18: "HDR video (HLG)"}
_WIDE_PRIMARIES = {9: "BT.2020", 11: "DCI-P3", 12: "Display P3"}
_COLOUR_BOX = re.compile(rb"colrncl[cx](....)", re.DOTALL)
_TO_SDR = (
    "zscale=t=linear:npl=203:agamma=0,format=gbrpf32le,zscale=p=709,tonemap=mobius:0.8:0,"
    "zscale=t=709:m=709:r=tv,format=yuv420p"
)


def check_colours(path: Path, pixel_format: int) -> None:
    """`pixel_format` is FFmpeg's four-letter tag for the decoded frames."""
    primaries, transfer = _stated_colours(path)
    family, *_, bits = pixel_format.to_bytes(4, "little", signed=True)
    if transfer in _HDR_TRANSFERS:
        kind = _HDR_TRANSFERS[transfer]
    elif primaries in _WIDE_PRIMARIES:
        kind = f"in the wide colours of {_WIDE_PRIMARIES[primaries]}"
    elif transfer == _UNSPECIFIED and family in b"YG" and 8 < bits <= 16:
        kind = f"{bits}-bit video and may be HDR"
    else:
        return
    raise InputError(
        f"{path} is {kind}, so its colours would be misread. Switch HDR video off in the camera's "
        f"settings and film again, or convert it:\n  ffmpeg -i VIDEO -vf {_TO_SDR} -crf 16 sdr.mp4"
    )


def _stated_colours(path: Path) -> tuple[int, int]:
    """The primaries and the transfer curve, from the `moov` box of an MP4 or a MOV."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = 0
        while start + 16 <= len(content):
            size, name, long_size = struct.unpack_from(">I4sQ", content, start)
            size = {0: len(content) - start, 1: long_size}.get(size, size)
            if name == b"moov" and (found := _COLOUR_BOX.search(content[start : start + size])):
                return struct.unpack(">HH", found[1])
            start += max(size, 8)
    return _UNSPECIFIED, _UNSPECIFIED
