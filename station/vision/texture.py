"""Fine texture: Haralick's co-occurrence statistics and local binary patterns."""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, kernel
from station.vision.crop import Crop
from station.vision.features import GLCM_DISTANCES, LBP_RADII

LEVELS = 32


def _lbp_classes() -> Array:
    """A pattern's count of ones if they form one arc, and 9 otherwise."""
    codes = np.arange(256, dtype=np.uint8)
    changes = np.bitwise_count(codes ^ (codes << 1 | codes >> 7))
    return np.where(changes <= 2, np.bitwise_count(codes), 9)


_LBP_CLASSES = _lbp_classes()


def texture_features(crop: Crop, median_intensity: float) -> Array:
    """The `texture` group, in the order of `features.py`."""
    return _texture(crop.hsi[2], crop.skin, median_intensity, GLCM_DISTANCES, LBP_RADII)


@kernel
def _texture(
    grey: Bytes, skin: Bytes, median: float, distances: tuple[int, ...], radii: tuple[int, ...]
) -> Array:
    values = np.empty(5 * len(distances) + 10 * len(radii))
    levels, at = grey_levels(grey, median), 0
    for distance in distances:
        values[at : at + 5] = haralick(cooccurrence(levels, skin, distance, 0, True))
        at += 5
    for radius in radii:
        values[at : at + 10] = lbp_shares(grey, skin, radius)
        at += 10
    return values


@kernel
def grey_levels(grey: Bytes, median: float) -> Bytes:
    """Intensity in LEVELS steps, relative to the skin's median so that exposure drops out."""
    levels = np.empty_like(grey)
    source, out = grey.ravel(), levels.ravel()
    scale = np.float32(LEVELS / 2 / max(median, 1))
    for i in range(len(out)):
        out[i] = np.int32(min(np.float32(source[i]) * scale, np.float32(LEVELS - 1)))
    return levels


@kernel
def cooccurrence(levels: Bytes, skin: Bytes, right: int, down: int, turned_too: bool) -> Array:
    """Counts of skin pixel pairs `right` and `down` apart, and of those a quarter turn from it.

    The pictures are read as one long row, so no step may be longer than the crop's margin.
    """
    width, flat, on_skin = levels.shape[1], levels.ravel(), skin.ravel()
    # Pairs off the skin are counted in a spare half, which is quicker than testing for them.
    counts = np.zeros((2, 2 * LEVELS * LEVELS), np.int32)
    for turn in range(1 + turned_too):
        step = abs(right * width - down if turn else down * width + right)
        pairs = np.empty(len(flat) - step, np.uint16)
        other, other_on_skin = flat[step:], on_skin[step:]
        for i in range(len(pairs)):
            off_skin = (on_skin[i] & other_on_skin[i]) ^ 1
            pairs[i] = (off_skin * LEVELS + flat[i]) * LEVELS + other[i]
        _tally(pairs, counts)
    return np.asarray(counts[0] + counts[1])[: LEVELS * LEVELS].reshape(LEVELS, LEVELS)


@kernel
def _tally(codes: Array, counts: Array) -> None:
    """Neighbours are alike, so two sets of counters keep one increment from awaiting the last."""
    half = len(codes) // 2
    first, second, ones, others = codes[:half], codes[half:], counts[0], counts[1]
    for i in range(half):
        ones[first[i]] += 1
        others[second[i]] += 1
    others[codes[-1]] += len(codes) % 2


@kernel
def haralick(counts: Array) -> Array:
    """Energy (angular second moment), contrast, entropy in bits, homogeneity and correlation."""
    total = 2.0 * counts.sum()
    energy = contrast = entropy = homogeneity = mean = square = product = 0.0
    for i in range(LEVELS):
        for j in range(LEVELS):
            if counts[i, j] + counts[j, i]:
                p = (counts[i, j] + counts[j, i]) / total
                energy += p * p
                contrast += p * (i - j) ** 2
                entropy -= p * math.log2(p)
                homogeneity += p / (1 + (i - j) ** 2)
                mean, square, product = mean + p * i, square + p * i * i, product + p * i * j
    variance = square - mean * mean
    correlation = (product - mean * mean) / variance if variance > 1e-9 else 1.0
    return np.array([energy, contrast, entropy, homogeneity, correlation])


@kernel
def lbp_shares(grey: Bytes, skin: Bytes, radius: int) -> Array:
    """Percent of the skin in each uniform class of eight neighbours on a circle.

    A neighbour counts if it is no darker. Diagonal ones are interpolated in integers, so that
    level skin ties exactly.
    """
    width, flat = grey.shape[1], grey.ravel()
    start = radius * width + radius
    centre, on_skin = flat[start:-start], skin.ravel()[start:]
    east, south = flat[start + radius :], flat[start + radius * width :]
    west, north = flat[start - radius :], flat[start - radius * width :]
    codes = np.empty(len(centre), np.uint16)
    for i in range(len(codes)):
        level = centre[i]
        sides = (east[i] >= level) + 4 * (south[i] >= level) + 16 * (west[i] >= level)
        codes[i] = sides + 64 * (north[i] >= level) + 256 * (on_skin[i] ^ 1)

    near = int(radius / math.sqrt(2))
    far = radius / math.sqrt(2) - near
    to_near, to_side = np.uint16(256 * (1 - far) ** 2 + 0.5), np.uint16(256 * far * (1 - far) + 0.5)
    to_far = np.uint16(256 - to_near - 2 * to_side)
    for quarter, (dy, dx) in enumerate(((width, 1), (width, -1), (-width, -1), (-width, 1))):
        at, flag = start + near * (dy + dx), np.uint16(2 << 2 * quarter)
        a, b, c, d = flat[at:], flat[at + dx :], flat[at + dy :], flat[at + dy + dx :]
        for i in range(len(codes)):
            between = np.uint16(to_near * a[i] + to_side * (b[i] + c[i]) + to_far * d[i])
            codes[i] |= flag if between >= np.uint16(centre[i] << 8) else np.uint16(0)

    counts, shares = np.zeros((2, 512), np.int32), np.zeros(10)
    _tally(codes, counts)
    for code in range(256):
        shares[_LBP_CLASSES[code]] += counts[0, code] + counts[1, code]
    return np.asarray(shares * (100 / max(shares.sum(), 1)))
