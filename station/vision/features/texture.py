"""Fine texture: Haralick's co-occurrence statistics and local binary patterns."""

import math

import numpy as np

from station.vision.compiled import Array, Bytes, inlined, kernel
from station.vision.features.catalogue import GLCM_DISTANCES, LBP_RADII
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import count_of

LEVELS = 32
_MIXED = 9  # the class of a pattern whose ones do not form one arc
_OFF_SKIN = np.uint8(255)
_LANES = 4


def texture_features(crop: Crop, median_intensity: float) -> list[Array]:
    """The parts of the `texture` group, in the order of `catalogue.py`."""
    grey, skin = crop.hsi[2], crop.skin
    levels = grey_levels(grey, median_intensity)
    pairs = [haralick(cooccurrence(levels, skin, each, 0, True)) for each in GLCM_DISTANCES]
    return pairs + [lbp_shares(grey, skin, radius) for radius in LBP_RADII]


@kernel
def grey_levels(grey: Bytes, median: float) -> Bytes:
    """Intensity in LEVELS steps, relative to the skin's median so that exposure drops out."""
    levels = np.empty(grey.shape, np.uint8)
    source, out = grey.ravel(), levels.ravel()
    scale = np.float32(LEVELS / 2 / max(median, 1.0))
    for i in range(len(out)):
        out[i] = np.int32(min(np.float32(source[i]) * scale, np.float32(LEVELS - 1)))
    return levels


@kernel
def cooccurrence(levels: Bytes, skin: Bytes, right: int, down: int, turned_too: bool) -> Array:
    """Counts of skin pixel pairs `right` and `down` apart, and of those a quarter turn from it.

    The pictures are read as one long row, so no step may be longer than the crop's margin.
    """
    width, flat, on_skin = levels.shape[1], levels.ravel(), skin.ravel()
    # Neighbours are alike, so several sets of counters keep one increment from awaiting the last.
    counts = np.zeros((_LANES, 1 + LEVELS * LEVELS), np.int32)
    for turn in range(1 + turned_too):
        step = abs(right * width - down if turn else down * width + right)
        pairs = np.empty((len(flat) - step) // _LANES * _LANES, np.uint16)
        other, other_on_skin = flat[step:], on_skin[step:]
        for i in range(len(pairs)):
            code = np.uint16(1 + flat[i] * LEVELS + other[i])
            pairs[i] = code if on_skin[i] & other_on_skin[i] else np.uint16(0)
        words = pairs.view(np.uint64)
        for i in range(len(words)):
            if words[i]:  # else all are off the skin
                for lane in range(_LANES):
                    counts[lane, np.uint16(words[i] >> np.uint64(16 * lane))] += 1
    total = np.zeros((LEVELS, LEVELS), np.int32)
    out = total.ravel()
    for lane in range(_LANES):
        part = counts[lane, 1:]
        for i in range(len(out)):
            out[i] += part[i]
    return total


@kernel
def haralick(counts: Array) -> Array:
    """Energy (angular second moment), contrast, entropy in bits, homogeneity and correlation."""
    total = 2.0 * count_of(counts.ravel())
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
    return np.array((energy, contrast, entropy, homogeneity, correlation))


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
    codes = np.empty(len(centre), np.uint8)
    for i in range(len(codes)):
        level = centre[i]
        sides = (east[i] >= level) + 4 * (south[i] >= level) + 16 * (west[i] >= level)
        codes[i] = sides + 64 * (north[i] >= level)

    near = int(radius / math.sqrt(2))
    far = radius / math.sqrt(2) - near
    to_near, to_side = np.uint16(256 * (1 - far) ** 2 + 0.5), np.uint16(256 * far * (1 - far) + 0.5)
    to_far = np.uint16(256 - to_near - 2 * to_side)
    for quarter, (dy, dx) in enumerate(((width, 1), (width, -1), (-width, -1), (-width, 1))):
        at, flag = start + near * (dy + dx), np.uint8(2 << 2 * quarter)
        a, b, c, d = flat[at:], flat[at + dx :], flat[at + dy :], flat[at + dy + dx :]
        for i in range(len(codes)):
            between = np.uint16(to_near * a[i] + to_side * (b[i] + c[i]) + to_far * d[i])
            codes[i] |= flag if between >= np.uint16(centre[i] << 8) else np.uint8(0)

    for i in range(len(codes)):
        code = codes[i]
        one_arc = _ones(np.uint8(code ^ (code << 1 | code >> 7))) <= 2
        kind = _ones(code) if one_arc else np.uint8(_MIXED)
        codes[i] = kind if on_skin[i] else _OFF_SKIN
    shares, to_pct = np.empty(_MIXED + 1), 100 / max(len(codes) - _matches(_OFF_SKIN, codes), 1)
    for each in range(len(shares)):
        shares[each] = _matches(np.uint8(each), codes) * to_pct
    return shares


@inlined
def _ones(code: np.uint8) -> np.uint8:
    pairs = np.uint8(code - (code >> 1 & 0x55))
    nibbles = np.uint8((pairs & 0x33) + (pairs >> 2 & 0x33))
    return np.uint8((nibbles + (nibbles >> 4)) & 0xF)


@inlined
def _matches(value: np.uint8, values: Bytes) -> int:
    """Sums this narrow vectorise, so ten of them are quicker than one histogram."""
    total = 0
    for start in range(0, len(values), 2**15):
        block, count = values[start : start + 2**15], np.uint16(0)
        for i in range(len(block)):
            count = np.uint16(count + (block[i] == value))
        total += int(count)
    return total
