"""Files as they come: each form grades as the clean file does, or says why it cannot."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from station.images.pictures import PictureError, read_picture
from station.sim.render import Scene
from tests.support import marked, photo, replayed, save

BGR = photo(marked(3, aspect=0.85))
RGB = Image.fromarray(BGR[..., ::-1].copy())


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=97, lossless=True)


def cut_out(path):
    """The belt is transparent, and red underneath."""
    pixels = np.dstack([BGR, np.full(BGR.shape[:2], 255, np.uint8)])
    pixels[BGR.max(axis=2) < 24] = 0, 0, 255, 0
    pixels[100:260, 160:320] = np.dstack([BGR, np.full(BGR.shape[:2], 255, np.uint8)])[
        100:260, 160:320
    ]
    cv2.imwrite(str(path), pixels)


FORMS = {
    "a.jpg": lambda path: RGB.save(path, quality=95),
    "progressive.JPEG": lambda path: RGB.save(path, quality=95, progressive=True),
    "a.bmp": RGB.save,
    "a.TIF": RGB.save,
    "lzw.tiff": lambda path: RGB.save(path, compression="tiff_lzw"),
    "a.webp": lambda path: RGB.save(path, lossless=True),
    "16.png": lambda path: cv2.imwrite(str(path), BGR.astype(np.uint16) * 257),
    "16.tif": lambda path: cv2.imwrite(str(path), BGR.astype(np.uint16) * 257),
    "alpha.png": RGB.convert("RGBA").save,
    "cut-out.png": cut_out,
    "palette.png": RGB.quantize(256, dither=Image.Dither.NONE).save,
    "cmyk.jpg": lambda path: RGB.convert("CMYK").save(path, quality=97),
    "cmyk.tif": RGB.convert("CMYK").save,
    "exif.jpg": turned,
    "exif.png": turned,
    "exif.webp": turned,
    "a.jfif": lambda path: RGB.save(path, quality=95),
    "a.avif": lambda path: RGB.save(path, quality=95, speed=10),
    "a.ppm": RGB.save,
    "a.jp2": RGB.save,
    "png-named.jpg": lambda path: RGB.save(path, format="PNG"),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_grades_as_the_clean_file_does(grader, tmp_path, name):
    FORMS[name](tmp_path / name)
    picture = read_picture(tmp_path / name)
    verdict, clean = grader.grade(picture.pixels, picture.pixel_format), grader.grade(BGR, "BGR8")
    assert picture.pixels.shape == BGR.shape
    assert (verdict.grade, verdict.doubt) == (clean.grade, None)
    fringe_mm = 0.4 * (name == "cut-out.png")  # it keeps a line of dark belt around the fruit
    assert verdict.diameter_mm == pytest.approx(clean.diameter_mm, abs=0.4 + fringe_mm)
    assert verdict.defect_pct == pytest.approx(clean.defect_pct, abs=0.15)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
@pytest.mark.parametrize(
    "name",
    [
        "a.jpg",
        "progressive.JPEG",
        "16.png",
        "alpha.png",
        "a.bmp",
        "a.TIF",
        "a.webp",
        "a.avif",
        "a.ppm",
        "a.jp2",
    ],
)
def test_a_truncated_file_is_unreadable(tmp_path, name, share):
    FORMS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(PictureError, match=r"cut short|empty"):
        read_picture(path)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_greyscale_image_is_refused_with_the_cause(tmp_path, mode):
    RGB.convert("L").convert(mode).save(tmp_path / "grey.png")
    (row,) = replayed(tmp_path, tmp_path / "out.csv")
    assert (row["status"], row["outlet"]) == ("greyscale", "recheck")
    assert "no colour" in row["reason"]


@pytest.mark.parametrize("diameter_mm", [75, 20])
def test_a_large_jpeg_measures_as_its_png_does_and_has_a_full_size_mask(tmp_path, diameter_mm):
    picture = photo((marked(3, diameter_mm=diameter_mm), 9, -6), scene=Scene())
    for folder, name in (("png", "a.png"), ("jpg", "a.jpg")):
        save(tmp_path / "in" / folder / name, picture)
    whole = (tmp_path / "in/jpg/a.jpg").read_bytes()
    (tmp_path / "in/short.jpg").write_bytes(whole[: len(whole) * 9 // 10])
    options = "--mm-per-px", Scene().mm_per_px, "--masks", tmp_path / "masks"
    jpg, png, short = replayed(tmp_path / "in", tmp_path / "out.csv", *options)
    assert (jpg["grade"], short["status"]) == (png["grade"], "unreadable")
    for column, tolerance in (("diameter_mm", 0.1), ("defect_pct", 0.1)):
        assert float(jpg[column]) == pytest.approx(float(png[column]), abs=tolerance)
    ours, theirs = (cv2.imread(str(tmp_path / f"masks/{k}/a.png"), 0) for k in ("jpg", "png"))
    assert ours.shape == picture.shape[:2]
    assert (ours != theirs).sum() < 0.01 * (theirs > 0).sum()


def test_a_belt_that_is_pure_grey_is_still_empty(tmp_path):
    Image.new("RGB", (480, 360), (120, 120, 120)).save(tmp_path / "belt.png")
    assert replayed(tmp_path, tmp_path / "out.csv")[0]["status"] == "empty"


def test_an_image_over_the_limit_is_refused_from_its_header_alone(tmp_path):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0))
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(PictureError, match=r"30000x30000.*80 megapixels"):
        read_picture(tmp_path / "vast.png")
