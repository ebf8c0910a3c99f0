"""Whatever a file's profile and depth, its pixels are the scene's, or the cause is named."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from station import InputError
from station.images.pictures import PictureError, read_picture
from station.images.profiles import to_srgb
from tests.support import marked, photo, replayed, save

BGR = photo(marked(3))
# Each column is a primary's XYZ, under the D50 white of ICC profiles.
SRGB = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
ADOBE = np.array([[0.6097, 0.2053, 0.1492], [0.3111, 0.6257, 0.0632], [0.0195, 0.0609, 0.7446]])
GAMMA = 563 / 256


def adobe_profile():
    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * v) for v in values))

    tags = {b"wtpt": xyz(ADOBE.sum(axis=1))}
    for letter, primary in zip((b"r", b"g", b"b"), ADOBE.T, strict=True):
        tags[letter + b"XYZ"] = xyz(primary)
        tags[letter + b"TRC"] = b"curv\0\0\0\0" + struct.pack(">IHH", 1, round(256 * GAMMA), 0)
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(body), len(content))
        body += content
    header = struct.pack(">I4xI12s12x4s", start + len(body), 0x02100000, b"mntrRGB XYZ ", b"acsp")
    header = header.ljust(68, b"\0") + xyz((0.9642, 1, 0.8249))[8:]
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def in_adobe_rgb(bgr):
    coded = bgr[..., ::-1] / 255
    linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    wide = (linear @ np.linalg.solve(ADOBE, SRGB).T).clip(0, 1)
    return Image.fromarray((255 * wide ** (1 / GAMMA)).round().astype(np.uint8))


def error_on_the_fruit(path, **options):
    pixels = cv2.resize(read_picture(path, **options).pixels, BGR.shape[1::-1])
    return np.abs((pixels.astype(int) - BGR)[130:230, 190:290].mean(axis=(0, 1))).max()


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, "RGB") for name in ("a.jpg", "a.png", "a.tif", "a.webp", "a.avif")]
    + [("alpha.png", "RGBA"), ("palette.png", "P")],
)
def test_an_embedded_profile_gives_the_scenes_colours(tmp_path, name, mode):
    image = in_adobe_rgb(BGR)
    image = image.quantize() if mode == "P" else image.convert(mode)
    options = {} if name == "a.tif" else {"quality": 95, "speed": 10}
    image.save(tmp_path / name, icc_profile=adobe_profile(), **options)
    image.save(tmp_path / f"untagged-{name}", **options)
    assert error_on_the_fruit(tmp_path / name) < 2.5
    assert error_on_the_fruit(tmp_path / f"untagged-{name}") > 5


def test_a_profile_applies_to_a_jpeg_that_is_decoded_at_half_size(tmp_path):
    in_adobe_rgb(BGR).resize((2400, 1800)).save(tmp_path / "a.jpg", icc_profile=adobe_profile())
    assert read_picture(tmp_path / "a.jpg", may_halve=True).shrunk == 2
    assert error_on_the_fruit(tmp_path / "a.jpg", may_halve=True) < 1.5


def test_an_srgb_profile_costs_no_conversion(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(BGR[..., ::-1]).save(tmp_path / "a.png", icc_profile=profile)
    assert np.array_equal(read_picture(tmp_path / "a.png").pixels, BGR)
    assert to_srgb(profile, "RGB") is None


def test_a_damaged_profile_is_named(tmp_path):
    in_adobe_rgb(BGR).save(tmp_path / "a.jpg", icc_profile=adobe_profile()[:150])
    with pytest.raises(PictureError, match="colour profile is damaged"):
        read_picture(tmp_path / "a.jpg")


def test_few_bits_in_a_16_bit_file_are_named(tmp_path):
    deep = BGR.astype(np.uint16)
    for bits in (8, 10, 12, 14, 16):
        save(tmp_path / f"in/{bits}.png", deep << bits - 8)
    save(tmp_path / "in/a.tif", deep << 4)
    save(tmp_path / "in/b.ppm", deep << 4)
    save(tmp_path / "in/c.png", np.dstack([deep << 4, np.full(BGR.shape[:2], 65535, np.uint16)]))
    save(tmp_path / "in/dark-belt.png", photo().astype(np.uint16) * 257)
    rows = {row["file"]: row for row in replayed(tmp_path / "in", tmp_path / "out.csv")}
    assert (rows.pop("16.png")["status"], rows.pop("dark-belt.png")["status"]) == (
        "graded",
        "empty",
    )
    for row, bits in zip(rows.values(), (8, 10, 12, 14, 12, 12, 12), strict=True):
        assert (row["status"], row["outlet"]) == ("unreadable", "recheck")
        assert f"{bits}-bit data in a 16-bit file" in row["reason"]


def test_a_ppm_that_states_its_depth_is_read_at_it(tmp_path):
    part = BGR[170:202, 100:132]
    samples = (part[..., ::-1] * (4095 / 255)).round().astype(">u2")
    (tmp_path / "a.ppm").write_bytes(b"P6 32 32 4095\n" + samples.tobytes())
    assert np.array_equal(read_picture(tmp_path / "a.ppm").pixels, part)


@pytest.mark.parametrize("pixel_format", [None, 8, b"BGR8", ["BGR8"]])
def test_a_pixel_format_that_is_no_name_is_an_input_error(grader, pixel_format):
    with pytest.raises(InputError, match="Give its GenICam name"):
        grader.grade(BGR, pixel_format)
