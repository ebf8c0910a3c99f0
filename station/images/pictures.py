"""Image files as people save them, read as a camera would have delivered them."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from station.errors import InputError
from station.files import write_whole
from station.images import formats
from station.images.profiles import to_srgb
from station.vision.compiled import Array
from station.vision.pixels.frame import MIN_SIDE_PX, Frame, layout_of
from station.vision.view import Seen

MAX_PIXELS = 80_000_000
_HALVED_FROM_PIXELS = 3_000_000
_BY_OPENCV = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_BY_PILLOW = ("AVIF", "GIF", "JPEG2000")
_DAMAGED = "it is cut short or damaged"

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
    """Read a photograph, upright and in sRGB; or a recording's frame, just as it was stored.

    A large JPEG decodes twice as fast at half its size, where a pixel is what a camera's Bayer
    cell would be.
    """
    _, suffix = formats.split_suffix(path.name)
    if suffix in formats.CAMERA_RAW:  # most are TIFF files, of which only a thumbnail would be read
        raise PictureError("it is a camera's raw file; develop it into a JPEG or a 16-bit TIFF")
    try:
        with Image.open(path, formats=_BY_OPENCV + _BY_PILLOW) as image:
            if image.width * image.height > MAX_PIXELS or min(image.size) < MIN_SIDE_PX:
                raise PictureError(
                    f"it is {image.width}x{image.height}; scale it to at least {MIN_SIDE_PX} "
                    f"pixels a side and at most {MAX_PIXELS // 10**6} megapixels"
                )
            return (
                _recorded(path, raw_format) if raw_format else _photograph(path, image, may_halve)
            )
    except UnidentifiedImageError:
        if suffix in formats.HEIC:
            raise PictureError(
                "HEIC cannot be read; replace it with a JPEG, and set the phone to save JPEG "
                "(Most Compatible, on an iPhone)"
            ) from None
        raise PictureError(
            "it is empty, or in a format that cannot be read; save it as a JPEG or a PNG"
        ) from None
    except ImageCms.PyCMSError:
        raise PictureError("its colour profile is damaged; save it again in sRGB") from None
    except PictureError:
        raise
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError, cv2.error) as error:
        raise PictureError(getattr(error, "strerror", None) or _DAMAGED) from None


def check_depth(pixels: Array, most_bits: int) -> None:
    """Refuse 16-bit samples that all fit in `most_bits`, as a camera's do if saved unscaled.

    Nothing tells those from a dark picture's, so to scale them here would be a guess.
    """
    brightest = int(pixels.max()) if pixels.dtype == np.uint16 else 0
    if 0 < brightest < 2**most_bits:
        bits = next(bits for bits in (8, 10, 12, 14) if brightest < 2**bits)
        raise PictureError(
            f"its samples reach only {brightest} of 65535, like {bits}-bit data in a 16-bit file; "
            "save it scaled to the full 16 bits, or with 8"
        )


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


def _recorded(path: Path, raw_format: str) -> Picture:
    pixels, (cell, _) = _decoded(path, cv2.IMREAD_UNCHANGED), layout_of(raw_format)
    return Picture(
        pixels if cell.rows == 2 else pixels.reshape(len(pixels), -1, cell.columns), raw_format
    )


def _photograph(path: Path, image: ImageFile.ImageFile, may_halve: bool) -> Picture:
    saved_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
    profile = None if saved_grey else image.info.get("icc_profile")
    transform = to_srgb(profile, "CMYK" if image.mode == "CMYK" else "RGB") if profile else None
    in_full = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    if _needs_pillow(image):
        if ";16" in str(image.tile):  # Pillow keeps only the top 8 bits
            check_depth(_decoded(path, in_full), 12)
        return Picture(_on_white(image, transform), "BGR8", saved_grey)
    width, height = image.size
    is_large_jpeg = image.format in ("JPEG", "MPO") and width * height >= _HALVED_FROM_PIXELS
    halved = may_halve and is_large_jpeg and not (width % 2 or height % 2)
    pixels = _decoded(path, cv2.IMREAD_REDUCED_COLOR_2 if halved else in_full)
    check_depth(pixels, 12)
    picture = Picture(pixels, f"BGR{8 * pixels.itemsize}", saved_grey, 1 + halved)
    if transform is None or picture.is_grey:  # rounding would give grey a trace of colour
        return picture
    rgb = Image.fromarray(as_bgr(pixels, picture.pixel_format)[..., ::-1])
    pixels = cv2.cvtColor(np.asarray(transform.apply(rgb)), cv2.COLOR_RGB2BGR)
    return replace(picture, pixels=pixels, pixel_format="BGR8")


def _needs_pillow(image: ImageFile.ImageFile) -> bool:
    """OpenCV is faster, and keeps 16 bits, but would misread these."""
    if image.format == "PPM":  # OpenCV ignores a full scale of its own, such as 4095
        (tile,) = image.tile
        return isinstance(tile.args, tuple) and tile.args[-1] != 65535
    return image.format in _BY_PILLOW or image.has_transparency_data or image.mode == "CMYK"


def _decoded(path: Path, flags: int) -> Array:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise PictureError(_DAMAGED)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise PictureError(f"its samples are {pixels.dtype}; save it with 8 or 16 bits")
    return pixels


def _on_white(image: Image.Image, transform: ImageCms.ImageCmsTransform | None) -> Array:
    """OpenCV would show whatever colour hides under a cut-out's transparent pixels."""
    upright = ImageOps.exif_transpose(image)
    colours = rgba = upright.convert("RGBA")
    if transform:
        colours = transform.apply(upright if upright.mode == "CMYK" else rgba.convert("RGB"))
    white = Image.new("RGB", upright.size, "white")
    white.paste(colours, mask=rgba)
    return cv2.cvtColor(np.asarray(white), cv2.COLOR_RGB2BGR)
