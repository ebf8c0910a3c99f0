"""Video files, read and written."""

import math
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import cv2

from station.errors import InputError
from station.files import replacing
from station.images.pictures import MAX_PIXELS, Picture
from station.images.video_colours import check_colours
from station.vision.compiled import Bytes

_USUAL_RATE = 30.0  # frames a second, for a file that does not say
_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".avi": "MJPG", ".mkv": "mp4v"}


class Video:
    """Each frame is upright and in BGR."""

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        self.rate = capture.get(cv2.CAP_PROP_FPS) or _USUAL_RATE
        self.length = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        """In frames, as the file has it. It may be 0, or a little out."""
        self.size_px = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if math.prod(self.size_px) > MAX_PIXELS:
            raise InputError(
                f"{path} has frames of over {MAX_PIXELS // 10**6} megapixels. Scale it down."
            )
        if not capture.grab():
            raise InputError(
                f"{path} is cut short, damaged, or neither an image nor a video that can be read. "
                "Copy it again, or save it as an H.264 MP4."
            )
        check_colours(path, int(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)))

    def __iter__(self) -> Iterator[Picture]:
        capture = self._open()
        while (frame := capture.read()[1]) is not None:
            yield Picture(frame, "BGR8")

    def only(self, indices: Collection[int]) -> Iterator[tuple[int, Picture]]:
        """The frames at these places. It reads all those between, since a seek may miss."""
        capture = self._open()
        for index in range(max(indices, default=-1) + 1):
            if capture.grab() and index in indices:
                yield index, Picture(capture.retrieve()[1], "BGR8")

    def samples(self, count: int) -> Iterator[Picture]:
        """Up to this many frames, spread through the video."""
        capture = self._open()
        for index in sorted({self.length * (2 * i + 1) // (2 * count) for i in range(count)}):
            capture.set(cv2.CAP_PROP_POS_FRAMES, index)
            if (frame := capture.read()[1]) is not None:
                yield Picture(frame, "BGR8")

    def _open(self) -> cv2.VideoCapture:
        # A whole path cannot be taken for the address of a stream.
        return cv2.VideoCapture(self.path.resolve(), cv2.CAP_FFMPEG)


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path} cannot be written. End its name in {', '.join(_CODECS)}.")


def write_video(path: Path, frames: Iterable[Bytes], rate: float) -> None:
    check_writable(path)
    codec, writer = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()]), cv2.VideoWriter()
    with replacing(path, suffix=path.suffix) as draft:
        for frame in frames:
            if not (writer.isOpened() or writer.open(draft, codec, rate, frame.shape[1::-1])):
                raise InputError(f"{path} cannot be written. Check its folder and the disk.")
            writer.write(frame)
        writer.release()
