"""What the painters of skin, ends and spots share: random patterns, and laying on colour.

A coat of paint is float32 RGB of shape (3, height, width), where NumPy broadcasts fastest.
"""

import functools

import cv2
import numpy as np

from station.sim.fruit import Colour
from station.vision.compiled import Array

_TILE_PX = 256
_BLOTCH_PX = 4
_DOTS, _DOT_SIGMA_PX, _DOT_SPACING_PX = 256, 1.0, 16


def blotches(xs: Array, ys: Array, per_unit: float, rng: np.random.Generator) -> Array:
    """Smooth noise at these points, with a mean of 0 and a deviation of about 1."""
    return _sample(_blotch_tile(), xs, ys, per_unit * _BLOTCH_PX, rng)


def dots(xs: Array, ys: Array, per_unit: float, rng: np.random.Generator) -> Array:
    """Scattered dots at these points: 0 between them, and up to 1 on them."""
    return _sample(_dot_tile(), xs, ys, per_unit * _DOT_SPACING_PX, rng)


def ramp(values: Array, low: float, high: float) -> Array:
    """0 at `low` and 1 at `high`, and no further either way."""
    share: Array = (values - low) * (1 / (high - low))
    np.minimum(np.maximum(share, 0, out=share), 1, out=share)
    return share


def coat_of(colour: Colour, like: Array) -> Array:
    return np.full((3, *like.shape), _planes(colour), np.float32)


def lay(coat: Array, colour: Colour, cover: Array) -> None:
    """Paint `colour` over `coat`, in place, as thickly as `cover` says."""
    coat += (_planes(colour) - coat) * cover


def to_picture(coat: Array) -> Array:
    """As RGB bytes of shape (height, width, 3)."""
    planes: list[Array] = [cv2.convertScaleAbs(plane) for plane in coat]
    return np.asarray(cv2.merge(planes))


def _planes(colour: Colour) -> Array:
    return np.array(colour, np.float32)[:, None, None]


def _sample(tile: Array, xs: Array, ys: Array, scale: float, rng: np.random.Generator) -> Array:
    left, top = rng.uniform(0, _TILE_PX, 2).tolist()
    columns, rows = xs * scale + left, ys * scale + top
    return cv2.remap(tile, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _blurred_round_its_edges(tile: Array, sigma_px: float) -> Array:
    margin = _DOT_SPACING_PX
    blurred = cv2.GaussianBlur(np.pad(tile, margin, "wrap"), (0, 0), sigma_px)
    return blurred[margin:-margin, margin:-margin].copy()


@functools.cache
def _blotch_tile() -> Array:
    white = np.random.default_rng(0).standard_normal((_TILE_PX, _TILE_PX), np.float32)
    tile = _blurred_round_its_edges(white, _BLOTCH_PX / 2.5)
    tile -= tile.mean()
    tile /= tile.std()
    return tile


@functools.cache
def _dot_tile() -> Array:
    rng, tile = np.random.default_rng(0), np.zeros((_TILE_PX, _TILE_PX), np.float32)
    rows, columns = rng.integers(_TILE_PX, size=(2, _DOTS))
    tile[rows, columns] = rng.uniform(0.4, 1, _DOTS) * 2 * np.pi * _DOT_SIGMA_PX**2
    return np.minimum(_blurred_round_its_edges(tile, _DOT_SIGMA_PX), 1)
