"""Rot, bruises, mould, scab, russet and cuts; but not the stem, calyx, glare or shaded rim."""

import functools
import math
from typing import NamedTuple

import numpy as np

from station.config.recipe import Segmentation, SkinColour
from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.finding.crop import Crop
from station.vision.pixels.histograms import otsu, sampled_counts, sampled_percentiles
from station.vision.pixels.hsi import DEGREES_PER_HUE
from station.vision.pixels.masks import count_set, erode_dilate
from station.vision.skin.patches import BROWN, DARK, PALE, Patch, find_patches, spot_area, with_area
from station.vision.skin.poles import CORE_DARKNESS, Pole, find_pole, is_crisp_spot, level_hollow
from station.vision.skin.shading import PIGMENTS, Pigment, Shading, correct_shading

_STEP = 4  # the whole skin's statistics come from one pixel in 16
_VIVID = np.array([0.9])
_REDNESS = np.array([0.1, 0.35, 0.99])
_RIM_DOUBT = 0.45  # how much darker the very rim must be to count, since its shade is uncertain
_BLUSH = 0.85  # redness above which skin is red, not brown
_PLAIN_REDNESS = {
    "red": (-math.inf, _BLUSH),
    "green": (0.1, math.inf),
    "none": (-math.inf, math.inf),
}
_STRIPES = 5  # this many brown marks on one view are the streaks of a light blush, not russet
_EDGE = 0.13  # the least step, in darkness or relative colour, that makes an edge


class Defects(NamedTuple):
    mask: Bytes
    """1 on defects, in the crop's pixels."""
    area: float
    """Of `mask`, with small spots counted to a fraction of a pixel."""
    patches: list[Patch]
    shading: Shading
    pole: Pole | None


class Tolerances(NamedTuple):
    """A recipe's `Segmentation`, in the form that kernels take."""

    least_saturation: Bytes
    kept_colour: float
    least_dark: float
    russet: bool
    pigment: Pigment
    plain_redness: tuple[float, float]
    """Skin outside this range has the recipe's blush."""

    @classmethod
    def of(cls, settings: Segmentation) -> "Tolerances":
        return cls(
            _least_sound_saturation(settings.sound_skin),
            1 - settings.pale_contrast_pct / 100,
            -math.log(1 - settings.dark_contrast_pct / 100),
            settings.russet,
            PIGMENTS[settings.blush],
            _PLAIN_REDNESS[settings.blush],
        )


@kernel
def find_defects(crop: Crop, tolerances: Tolerances) -> Defects:
    sound = _of_sound_colour(crop, tolerances)
    as_seen = correct_shading(crop, sound, tolerances.pigment)
    core_labels, cores = find_patches(_darkest(as_seen, crop.skin), crop, as_seen)
    pole = find_pole(cores, crop, as_seen)
    levelled = as_seen if pole is None else level_hollow(pole, as_seen)
    suspect = _suspects(crop, sound, as_seen, levelled, tolerances)
    labels, patches = find_patches(suspect, crop, levelled)

    flushes = 0
    for patch in patches:
        flushes += _is_flush(patch, crop)
    mask, found = np.zeros_like(crop.skin), []
    for patch in patches:
        is_stripe = flushes >= _STRIPES and _is_flush(patch, crop)
        if not is_stripe and _is_defect(patch, crop, pole, tolerances):
            found.append(_painted(patch, labels, crop, mask))
    # A spot inside a patch that was dismissed as shade, blush or hollow still counts.
    for core in cores:
        is_pole = pole is not None and (core.x, core.y) == (pole.x, pole.y)
        if is_crisp_spot(core, 0.25) and not is_pole and not mask[round(core.y), round(core.x)]:
            found.append(_painted(core, core_labels, crop, mask))
    area = 0.0
    for patch in found:
        area += patch.area
    if area > 0.03 * crop.area:
        mask, area = _closed(mask, crop)
    return Defects(mask, area, found, as_seen, pole)


@functools.lru_cache(maxsize=16)
def _least_sound_saturation(colours: tuple[SkinColour, ...]) -> Bytes:
    """By hue, the least saturation of sound skin: 255 for a hue that it never has."""
    table = np.full(256, 255 if colours else 0, np.uint8)
    degrees = np.arange(256) * DEGREES_PER_HUE
    for colour in colours:
        start, end = colour.hue_deg
        within = (degrees - start) % 360 <= (end - start if end >= start else end - start + 360)
        table[within] = np.minimum(table[within], round(255 * colour.min_saturation))
    return table


@kernel
def _of_sound_colour(crop: Crop, tolerances: Tolerances) -> Bytes:
    vivid = sampled_percentiles(crop.hsi[1], crop.skin, _VIVID, (0.0, 256.0), _STEP)[0]
    by_hue = np.maximum(tolerances.least_saturation, np.uint8(vivid * tolerances.kept_colour))
    sound = np.empty_like(crop.skin)
    hue, saturation = crop.hsi[0].ravel(), crop.hsi[1].ravel()
    skin, out = crop.skin.ravel(), sound.ravel()
    for i in range(len(out)):
        out[i] = skin[i] & (saturation[i] >= by_hue[hue[i]])
    return sound


@kernel
def _darkest(shading: Shading, skin: Bytes) -> Bytes:
    darkest = np.empty_like(skin)
    darkness, on_skin, out = shading.darkness.ravel(), skin.ravel(), darkest.ravel()
    for i in range(len(out)):
        out[i] = on_skin[i] & (darkness[i] > np.float32(CORE_DARKNESS))
    return darkest


@kernel
def _suspects(
    crop: Crop, sound: Bytes, as_seen: Shading, levelled: Shading, tolerances: Tolerances
) -> Bytes:
    """The skin that is too dark, too pale or too brown."""
    dark = np.float32(_dark_threshold(levelled.darkness, sound, tolerances.least_dark))
    brown = np.float32(_brown_threshold(as_seen.redness, sound) if tolerances.russet else math.inf)
    darkness, redness = levelled.darkness.ravel(), levelled.redness.ravel()
    facing, skin, is_sound = crop.facing.ravel(), crop.skin.ravel(), sound.ravel()
    suspect = np.empty_like(sound)
    out = suspect.ravel()
    for i in range(len(out)):
        slope = np.float32(1) - facing[i]
        is_dark = darkness[i] > dark + np.float32(_RIM_DOUBT) * slope * slope * slope
        out[i] = skin[i] * (
            DARK * is_dark + PALE * (is_sound[i] ^ 1) + BROWN * (redness[i] > brown)
        )
    return suspect


@kernel
def _dark_threshold(darkness: Floats, sound: Bytes, least: float) -> float:
    """Otsu's threshold, where there is a large dark class for it to find, and within bounds.

    By itself it would split any skin in two.
    """
    level, share_above = otsu(sampled_counts(darkness, sound, 0.0, 1.0, _STEP))
    if share_above < 0.08:
        return least
    return min(max((level + 1) / 256, least), 1.25 * least)


@kernel
def _brown_threshold(redness: Floats, sound: Bytes) -> float:
    """The redness of russet. It cannot be told from blush, so a fruit with blush has none."""
    low, usual, high = sampled_percentiles(redness, sound, _REDNESS, (-1.0, 2.0), _STEP)
    if high > _BLUSH:
        return math.inf
    return float(usual + max(0.13, 4 * (usual - low)))


@kernel
def _is_flush(patch: Patch, crop: Crop) -> bool:
    return patch.dark_share < 0.5 and patch.pale_share == 0 and patch.area > 0.0005 * crop.area


@kernel
def _is_defect(patch: Patch, crop: Crop, pole: Pole | None, tolerances: Tolerances) -> bool:
    share = patch.area / crop.area
    if patch.rim_share > 0.15 and patch.facing < 0.66:
        return False  # the shaded rim, or a stem seen from the side
    at_pole = pole is not None and math.hypot(patch.x - pole.x, patch.y - pole.y) < pole.radius
    if at_pole and share < 0.05:
        return patch.sharpness > 0.25 and patch.fill > 0.5  # else the stem or its russet
    if patch.pale_share > 0.5:
        return share > 0.001 and not _is_glare(patch, share)
    if patch.dark_share < 0.3:
        return share > 0.001 and patch.sharpness > _EDGE  # russet has an edge; a flush fades
    if share < 0.002:
        return patch.peak_darkness > 0.33 and patch.sharpness > 0.16  # else a lenticel
    least, most = tolerances.plain_redness
    if not least <= patch.redness <= most and patch.darkening < 0.2:
        return False
    if share > 0.04:
        return patch.sharpness > 0.08 or patch.darkness > 0.45
    return max(patch.darkening, patch.sharpness) > _EDGE


@kernel
def _is_glare(patch: Patch, share: float) -> bool:
    """A sheen is bright and fades out, and a lamp's image is small and brilliant."""
    if patch.sharpness < 0.1:
        return share < 0.3 and (patch.darkness < 0.05 or patch.top_level > 225)
    return share < 0.03 and (patch.darkness < -0.25 or patch.top_level > 245)


@kernel
def _painted(patch: Patch, labels: Array, crop: Crop, mask: Bytes) -> Patch:
    """Add `patch` to `mask`, and return it; a small one is measured more finely."""
    y, reach = int(patch.y), int(2 * patch.length)
    first, last = max(y - reach, 0) * mask.shape[1], (y + reach + 1) * mask.shape[1]
    near, out = labels.ravel()[first:last], mask.ravel()[first:last]
    for i in range(len(out)):
        out[i] |= near[i] == np.int32(patch.label)

    if patch.length > 0.4 * crop.radius or patch.dark_share < 0.5 or patch.rim_share:
        return patch
    area = spot_area(crop.unfiltered, labels, patch.label, patch.x, patch.y, patch.length / 2)
    return with_area(patch, area) if 0.4 * patch.area < area < 2.5 * patch.area else patch


@kernel
def _closed(mask: Bytes, crop: Crop) -> tuple[Bytes, float]:
    """A large defect takes in its glints and the rim beside it, where the skin is not judged."""
    grown, unjudged = erode_dilate(mask, 0, 2), np.empty_like(mask)
    near, skin, fruit, out = grown.ravel(), crop.skin.ravel(), crop.fruit.ravel(), unjudged.ravel()
    for i in range(len(out)):
        out[i] = near[i] | (skin[i] ^ 1)
    closed = erode_dilate(unjudged, 2, 0)
    out = closed.ravel()
    for i in range(len(out)):
        out[i] &= near[i] & fruit[i]
    return closed, float(count_set(closed))
