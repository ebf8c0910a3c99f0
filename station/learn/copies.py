"""Pictures that are copies of one another, though turned, flipped, resized or retouched."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from station.images.pictures import Picture
from station.learn.dataset import BY_FILE, Dataset
from station.vision.compiled import Array
from station.vision.measure import Inspection, Measurer

FINGERPRINT = "fingerprint"
_COPIES = "copies"
ALIKE = 0.55  # the least correlation between copies
_RINGS, _RAYS = 12, 64
_SHORTLIST = 30


def fingerprint(inspection: Inspection, _: Picture, __: Measurer) -> Array:
    """The skin's detail on rings about the fruit's middle, where a turn is only a shift."""
    crop = inspection.crop
    assert crop
    moments = cv2.moments(crop.fruit, binaryImage=True)
    middle = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    level = np.log(crop.hsi[2] + np.float32(10))
    detail = cv2.GaussianBlur(level, (0, 0), crop.radius / 40) - cv2.GaussianBlur(
        level, (0, 0), crop.radius / 20
    )
    rings = cv2.warpPolar(
        detail,
        (_RINGS, _RAYS),
        middle,
        0.75 * crop.radius,
        cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS,
    ).T
    rings -= np.median(rings, axis=1, keepdims=True)
    # Bold marks are faded out, or any two fruit with a calyx or a spot in one place would match.
    rings *= np.exp(-((rings / (5 * np.median(np.abs(rings)) + 0.0025)) ** 2))
    rings -= rings.mean(axis=1, keepdims=True)
    return np.asarray(rings / (np.linalg.norm(rings) + 1e-6), np.float32)


def copy_groups(prints: Array, alike: float = ALIKE) -> Array:
    """A number for each fingerprint, which its copies share."""
    spectra = np.fft.rfft(prints)
    # The spectrum's size ignores turns and flips, so it finds the few pairs worth lining up.
    outlines = np.abs(spectra).reshape(len(prints), -1)
    near = (
        NearestNeighbors(n_neighbors=min(_SHORTLIST, len(prints)))
        .fit(outlines)
        .kneighbors(outlines)[1]
    )
    pairs = []
    for i, others in enumerate(near):
        turned, flipped = (
            (spectra[others] * own).sum(axis=1) for own in (spectra[i].conj(), spectra[i])
        )
        best = 2 * np.fft.irfft(np.array([turned, flipped]), 2 * _RAYS).max(axis=(0, 2))
        pairs += [(i, other) for other in others[best > alike]]
    return _joined(len(prints), pairs)


def copies_in(data: Dataset) -> Array:
    """Each image's `copy_groups` number, which `with_copies_grouped` may have found already."""
    found = data.extras.get(_COPIES)
    return copy_groups(data.extras[FINGERPRINT]) if found is None else found


def with_copies_grouped(data: Dataset) -> Dataset:
    """Where no groups were given, copies stay on one side of every split."""
    if data.source.grouped_by != BY_FILE:
        return data
    given, copies = data.groups, copies_in(data)
    data = replace(data, extras=data.extras | {_COPIES: copies})
    firsts = dict(zip(copies[::-1], given[::-1], strict=True))
    pairs = [(group, firsts[copy]) for group, copy in zip(given, copies, strict=True)]
    groups = _joined(int(data.source.groups.max()) + 1, pairs)[data.source.groups]
    # With a single fruit in some grade nothing can be held out, so the card owns up to "by file".
    if any(len(set(groups[data.rows][data.labels == label])) < 2 for label in set(data.labels)):
        return data
    return replace(data, source=replace(data.source, groups=groups, grouped_by="near-duplicates"))


def _joined(count: int, pairs: list[tuple[int, int]]) -> Array:
    rows, columns = np.array(pairs, int).reshape(-1, 2).T
    links = coo_array((np.ones(len(rows)), (rows, columns)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])
