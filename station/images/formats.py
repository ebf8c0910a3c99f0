"""Which files are images, by their names. What a file holds decides how it is read."""

from pathlib import Path

READABLE = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo", ".png", ".bmp", ".dib", ".tif", ".tiff"}
    | {".webp", ".avif", ".gif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"}
)
HEIC = frozenset({".heic", ".heif", ".hif"})
CAMERA_RAW = frozenset(
    {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".raw"}
)
IMAGES = READABLE | HEIC | CAMERA_RAW | {".jxl", ".psd", ".exr", ".hdr", ".tga"}
"""Each is a fruit with a row of its own, even if all that the row can give is a remedy."""
NOTES = frozenset(
    {".csv", ".tsv", ".txt", ".md", ".yaml", ".json", ".xml", ".xmp", ".aae", ".db", ".ini"}
)
"""What lies beside images, and goes without saying."""


def split_suffix(name: str) -> tuple[str, str]:
    """A file's name up to its suffix, and that suffix in lower case."""
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.strip().lower()) if dot else (name, "")


def is_video(path: Path) -> bool:
    """Videos come under too many names to list, so it is any file that is not named as an image."""
    return path.is_file() and split_suffix(path.name)[1] not in IMAGES
