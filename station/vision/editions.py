"""Which of numba's files on disk were compiled from today's source."""

import contextlib
import functools
import re
import zlib
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (station\.vision\.[\w.]+) import (\w*)", re.MULTILINE)


@functools.cache
def edition(module: str) -> str:
    """A checksum of a module's source, and of all that it imports from this package."""
    source = _path_of(module).with_suffix(".py").read_text(encoding="utf-8")
    imported = [
        edition(f"{parent}.{name}" if _path_of(parent).is_dir() else parent)
        for parent, name in _IMPORT.findall(source)
    ]
    return f"{zlib.crc32(f'{source}{imported}'.encode()):08x}"


@functools.cache
def clear_out(folder: str, package: str) -> None:
    """Delete what other editions of a package left in its cache, as numba itself never does."""
    for file in Path(folder).glob("*.nb[ic]"):
        module = f"{package}.{file.name.partition('.')[0]}"
        exists = _path_of(module).with_suffix(".py").exists()
        if not (exists and f"_{edition(module)}-" in file.name):
            with contextlib.suppress(OSError):
                file.unlink()


def _path_of(module: str) -> Path:
    return _ROOT / module.replace(".", "/")
