"""Photographs for a simulated camera to show, decoded ahead so that decoding limits no rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from station.images.folder import Shot
from station.images.pictures import Picture, read_picture
from station.parallel import in_parallel
from station.sim.cutouts import PIXEL_FORMAT, SCENE
from station.sim.render import expose, render


@dataclass(frozen=True)
class Photographs:
    """One station's fruit, each in a file with its pixel format, and last the bare belt."""

    files: tuple[tuple[Path, str], ...]

    @classmethod
    def write(cls, folder: Path, root: Path, shots: Sequence[Shot]) -> Photographs:
        """Decode the `shots`, which lie under `root`, into `folder`."""

        def save(index: int) -> tuple[Path, str]:
            if index < len(shots):
                picture = read_picture(root / shots[index].name, shots[index].raw_format)
            else:
                picture = Picture(expose(render(SCENE), PIXEL_FORMAT), PIXEL_FORMAT)
            path = folder / f"{index}.npy"
            np.save(path, np.ascontiguousarray(picture.pixels))
            return path, picture.pixel_format

        folder.mkdir(exist_ok=True)
        return cls(tuple(in_parallel(save, range(len(shots) + 1))))

    def __len__(self) -> int:
        return len(self.files)

    def open(self) -> Callable[[int], Picture]:
        pictures = [Picture(np.load(path, mmap_mode="r"), kind) for path, kind in self.files]
        for picture in pictures:
            picture.pixels.max()  # a real camera's buffers are in memory before their first use too
        return pictures.__getitem__
