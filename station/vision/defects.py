"""Rot, bruises, mould, scab, russet and cuts; but not the stem, calyx, glare or shaded rim."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from station.config.recipe import Segmentation, SkinColour
from station.vision import histograms
from station.vision.compiled import Array, Bytes, Floats, kernel
from station.vision.crop import Crop
from station.vision.hsi import DEGREES_PER_HUE
from station.vision.masks import reshape
from station.vision.patches import BROWN, DARK, PALE, Patch, find_patches, spot_area
from station.vision.poles import CORE_DARKNESS, Pole, find_pole, is_crisp_spot, level_hollow
from station.vision.shading import Shading, correct_shading

_STEP = 4  # the whole skin's statistics come from one pixel in 16
_VIVID = np.array([0.9])
_REDNESS = np.array([0.1, 0.35, 0.99])
_RIM_DOUBT = 0.45  # how much darker the very rim must be to count, since its shade is uncertain
_BLUSH = 0.85  # redness above which skin is red, not brown
_STRIPES = 5  # this many brown marks on one view are the streaks of a light blush, not russet
_EDGE = 0.13  # the least step, in darkness or relative colour, that makes an edge


@dataclass(frozen=True, slots=True)
class Defects:
    mask: Bytes
    """1 on defects, in the crop's pixels."""
    area: float
    """Of `mask`, with small spots counted to a fraction of a pixel."""
    patches: list[Patch]
    shading: Shading
    pole: Pole | None


def find_defects(crop: Crop, settings: Segmentation) -> Defects:
    hue, saturation, _ = crop.hsi
    (vivid,) = histograms.sampled_percentiles(saturation, crop.skin, _VIVID, (0.0, 256.0), _STEP)
    faded = int(vivid * (1 - settings.pale_contrast_pct / 100))
    sound = _of_sound_colour(
        hue, saturation, crop.skin, least_sound_saturation(settings.sound_skin), faded
    )

    shading = correct_shading(crop, sound, settings.blush)
    darkest = (shading.darkness > CORE_DARKNESS) & crop.skin.view(bool)
    core_labels, cores = find_patches(darkest.view(np.uint8), crop, shading)
    pole = find_pole(cores, crop, shading)
    brown = _brown_threshold(shading, sound) if settings.russet else math.inf
    as_seen = shading
    if pole:
        shading = level_hollow(pole, shading)
    least_dark = -math.log(1 - settings.dark_contrast_pct / 100)
    dark = _dark_threshold(shading.darkness, sound, least_dark)
    suspect = np.empty_like(crop.skin)
    _mark(
        shading.darkness.ravel(),
        shading.redness.ravel(),
        crop.facing.ravel(),
        crop.skin.ravel(),
        sound.ravel(),
        dark,
        brown,
        suspect.ravel(),
    )

    labels, patches = find_patches(suspect, crop, shading)
    flushes = [
        p
        for p in patches
        if p.dark_share < 0.5 and not p.pale_share and p.area > 0.0005 * crop.area
    ]
    if len(flushes) >= _STRIPES:
        patches = [patch for patch in patches if patch not in flushes]
    found = [patch for patch in patches if _is_defect(patch, crop, pole, settings)]
    mask = np.zeros_like(suspect)
    found = _paint(found, labels, crop, mask)
    # A spot inside a patch that was dismissed as shade, blush or hollow still counts.
    hidden = [
        core
        for core in cores
        if is_crisp_spot(core, 0.25)
        and not mask[round(core.y), round(core.x)]
        and not (pole and (core.x, core.y) == (pole.x, pole.y))
    ]
    found += _paint(hidden, core_labels, crop, mask)
    area = sum(patch.area for patch in found)
    if area > 0.03 * crop.area:
        mask = _closed(mask, crop)
        area = float(np.count_nonzero(mask))
    return Defects(mask, area, found, as_seen, pole)


@functools.lru_cache(maxsize=16)
def least_sound_saturation(colours: tuple[SkinColour, ...]) -> Bytes:
    """By hue, the least saturation of sound skin: 255 for a hue that it never has."""
    table = np.full(256, 255 if colours else 0, np.uint8)
    degrees = np.arange(256) * DEGREES_PER_HUE
    for colour in colours:
        start, end = colour.hue_deg
        within = (degrees - start) % 360 <= (end - start if end >= start else end - start + 360)
        table[within] = np.minimum(table[within], round(255 * colour.min_saturation))
    return table


@kernel
def _of_sound_colour(hue: Bytes, saturation: Bytes, skin: Bytes, least: Bytes, faded: int) -> Bytes:
    sound, by_hue = np.empty_like(skin), np.maximum(least, np.uint8(faded))
    hues, saturations, skins, out = hue.ravel(), saturation.ravel(), skin.ravel(), sound.ravel()
    for i in range(len(out)):
        out[i] = skins[i] & (saturations[i] >= by_hue[hues[i]])
    return sound


def _dark_threshold(darkness: Floats, sound: Bytes, least: float) -> float:
    """Otsu's threshold, where there is a large dark class for it to find, and within bounds.

    By itself it would split any skin in two.
    """
    level, share_above = histograms.otsu(
        histograms.sampled_counts(darkness, sound, 0.0, 1.0, _STEP)
    )
    if share_above < 0.08:
        return least
    return min(max((level + 1) / 256, least), 1.25 * least)


def _brown_threshold(shading: Shading, sound: Bytes) -> float:
    """The redness of russet. It cannot be told from blush, so a fruit with blush has none."""
    low, usual, high = histograms.sampled_percentiles(
        shading.redness, sound, _REDNESS, (-1.0, 2.0), _STEP
    ).tolist()
    if high > _BLUSH:
        return math.inf
    return float(usual + max(0.13, 4 * (usual - low)))


@kernel
def _mark(
    darkness: Floats,
    redness: Floats,
    facing: Floats,
    skin: Bytes,
    sound: Bytes,
    dark: float,
    brown: float,
    suspect: Bytes,
) -> None:
    least_dark, least_brown, doubt = np.float32(dark), np.float32(brown), np.float32(_RIM_DOUBT)
    for i in range(len(suspect)):
        slope = np.float32(1) - facing[i]
        is_dark = darkness[i] > least_dark + doubt * slope * slope * slope
        suspect[i] = skin[i] * (
            DARK * is_dark + PALE * (sound[i] ^ 1) + BROWN * (redness[i] > least_brown)
        )


def _is_defect(patch: Patch, crop: Crop, pole: Pole | None, settings: Segmentation) -> bool:
    share = patch.area / crop.area
    if patch.rim_share > 0.15 and patch.facing < 0.66:
        return False  # the shaded rim, or a stem seen from the side
    if pole and share < 0.05 and math.hypot(patch.x - pole.x, patch.y - pole.y) < pole.radius:
        return patch.sharpness > 0.25 and patch.fill > 0.5  # else the stem or its russet
    if patch.pale_share > 0.5:
        return share > 0.001 and not _is_glare(patch, share)
    if patch.dark_share < 0.3:
        return share > 0.001 and patch.sharpness > _EDGE  # russet has an edge; a flush fades
    if share < 0.002:
        return patch.peak_darkness > 0.33 and patch.sharpness > 0.16  # else a lenticel
    is_blush = {"red": patch.redness > _BLUSH, "green": patch.redness < 0.1, "none": False}
    if is_blush[settings.blush] and patch.darkening < 0.2:
        return False
    if share > 0.04:
        return patch.sharpness > 0.08 or patch.darkness > 0.45
    return max(patch.darkening, patch.sharpness) > _EDGE


def _is_glare(patch: Patch, share: float) -> bool:
    """A sheen is bright and fades out, and a lamp's image is small and brilliant."""
    if patch.sharpness < 0.1:
        return share < 0.3 and (patch.darkness < 0.05 or patch.top_level > 225)
    return share < 0.03 and (patch.darkness < -0.25 or patch.top_level > 245)


def _paint(patches: list[Patch], labels: Array, crop: Crop, mask: Bytes) -> list[Patch]:
    """Add `patches` to `mask`, and return them with the small ones measured more finely."""
    if patches:
        _set_labelled(labels.ravel(), np.array([int(p.label) for p in patches]), mask.ravel())
    return [_with_fine_area(patch, labels, crop) for patch in patches]


@kernel
def _set_labelled(labels: Array, wanted: Array, mask: Bytes) -> None:
    chosen = np.zeros(labels.max() + 1, np.uint8)
    chosen[wanted] = 1
    for i in range(len(labels)):
        mask[i] |= chosen[np.uint32(labels[i])]


def _with_fine_area(patch: Patch, labels: Array, crop: Crop) -> Patch:
    if patch.length > 0.4 * crop.radius or patch.dark_share < 0.5 or patch.rim_share:
        return patch
    area = spot_area(crop.unfiltered, labels, int(patch.label), patch.x, patch.y, patch.length / 2)
    if not 0.4 * patch.area < area < 2.5 * patch.area:
        return patch
    return patch._replace(area=area, skin_area=patch.skin_area * area / patch.area)


def _closed(mask: Bytes, crop: Crop) -> Bytes:
    """A large defect takes in its glints and the rim beside it, where the skin is not judged."""
    grown = reshape(mask, 0, 2)
    return reshape(grown | (crop.skin == 0), 2, 0) & grown & crop.fruit
