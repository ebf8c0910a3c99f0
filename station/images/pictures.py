"""Image files as people save them, read as a camera would have delivered them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from station.errors import InputError
from station.files import write_whole
from station.vision.compiled import Array
from station.vision.pixels.frame import MIN_SIDE_PX, Frame, layout_of
from station.vision.view import Seen

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 80_000_000
_HALVED_FROM_PIXELS = 3_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS applies instead, with a message that says what to do
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class PictureError(InputError):
    def __init__(self, problem: str, seen: Seen = Seen.UNREADABLE) -> None:
        super().__init__(problem)
        self.seen = seen


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: Array
    pixel_format: str
    saved_grey: bool = False
    shrunk: int = 1
    """2 if it was decoded at half its size. Its frame still counts in the file's own pixels."""

    @property
    def frame(self) -> Frame:
        return Frame.of(self.pixels, self.pixel_format, self.shrunk)

    @property
    def is_grey(self) -> bool:
        if self.pixels.ndim == 2:
            return False
        steps = (max(len(self.pixels) // rows, 1) for rows in (8, 128))  # a glance, then a look
        return not any(np.ptp(self.pixels[::step, ::step], axis=2).any() for step in steps)


def read_picture(path: Path, raw_format: str | None = None, may_halve: bool = False) -> Picture:
    """Read a photograph, upright and in colour; or a recording's frame, just as it was stored.

    A large JPEG decodes twice as fast at half its size, where a pixel is what a camera's Bayer
    cell would be.
    """
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if (area := image.width * image.height) > MAX_PIXELS or min(image.size) < MIN_SIDE_PX:
                raise PictureError(
                    f"it is {image.width}x{image.height}; scale it to at least {MIN_SIDE_PX} "
                    f"pixels a side and at most {MAX_PIXELS // 10**6} megapixels"
                )
            saved_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
            if image.has_transparency_data or image.mode == "CMYK":
                return Picture(_on_white(image), "BGR8", saved_grey)
            is_large_jpeg = image.format in ("JPEG", "MPO") and area >= _HALVED_FROM_PIXELS
            halved = may_halve and is_large_jpeg and not (image.width % 2 or image.height % 2)
        flags = cv2.IMREAD_REDUCED_COLOR_2 if halved else cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        pixels = cv2.imdecode(
            np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED if raw_format else flags
        )
    except UnidentifiedImageError:
        raise PictureError(f"it is empty, or is not a {', '.join(_FORMATS)} image") from None
    except PictureError:
        raise
    except (OSError, SyntaxError, ValueError, cv2.error) as error:
        raise PictureError(
            getattr(error, "strerror", None) or "it is cut short or damaged"
        ) from None
    if pixels is None:
        raise PictureError("it is cut short or damaged")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise PictureError(f"its samples are {pixels.dtype}; save it with 8 or 16 bits")
    if raw_format:
        cell, _ = layout_of(raw_format)
        return Picture(
            pixels if cell.rows == 2 else pixels.reshape(len(pixels), -1, cell.columns), raw_format
        )
    return Picture(pixels, f"BGR{8 * pixels.itemsize}", saved_grey, 1 + halved)


def raw_png(pixels: Array) -> bytes:
    """A frame's samples as one grey channel, which `read_picture` restores exactly."""
    return cv2.imencode(".png", pixels.reshape(len(pixels), -1), [cv2.IMWRITE_PNG_COMPRESSION, 1])[
        1
    ].tobytes()


def write_png(path: Path, pixels: Array) -> None:
    write_whole(path, cv2.imencode(".png", pixels)[1].tobytes())


def as_bgr(pixels: Array, pixel_format: str) -> Array:
    """A camera's frame at full resolution and 8 bits, to look at or to calibrate on."""
    if pixel_format.startswith("Mono"):
        bits = int("".join(filter(str.isdigit, pixel_format)))
        return cv2.cvtColor((pixels >> bits - 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    cell, bits = layout_of(pixel_format)
    if cell.rows == 2:
        # OpenCV's two-letter names are not GenICam's; its four-letter ones are unambiguous.
        pattern = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}[pixel_format[5:7]]
        bgr = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_Bayer{pattern}2BGR"))
    else:
        bgr = pixels[..., [cell.blue, 1, cell.red]]
    return np.ascontiguousarray(np.minimum(np.asarray(bgr, np.uint16) >> bits - 8, 255), np.uint8)


def _on_white(image: Image.Image) -> Array:
    """OpenCV would show whatever colour hides under a cut-out's transparent pixels."""
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright))[
        ..., 2::-1
    ]
