"""The figures of a view's defects."""

from station.vision.finding.crop import Crop
from station.vision.skin.defects import Defects


def kind_pcts(defects: Defects, crop: Crop, kinds: int) -> list[float]:
    """By kind, the share of the fruit's picture that its defects cover."""
    pcts = [0.0] * kinds
    for kind, patch in defects.found:
        pcts[kind] = min(pcts[kind] + 100 * patch.area / crop.area, 100.0)
    return pcts


def defect_features(defects: Defects, crop: Crop, mm_per_px: float) -> tuple[float, ...]:
    """The `defects` group up to its kinds. Shares are of the picture, and areas on the surface."""
    area = largest = pale = darkness = skin_area = largest_skin = length = 0.0
    for _, patch in defects.found:
        area, largest = area + patch.area, max(largest, patch.area)
        pale += patch.area * patch.pale_share
        darkness += patch.area * patch.darkness
        skin_area, largest_skin = skin_area + patch.skin_area, max(largest_skin, patch.skin_area)
        length = max(length, patch.length)
    to_pct = 100 / crop.area
    return (
        min(area * to_pct, 100.0),
        largest * to_pct,
        pale * to_pct,
        float(len(defects.found)),
        length / (2 * crop.radius),
        darkness / max(area, 1),
        skin_area * mm_per_px**2,
        largest_skin * mm_per_px**2,
        length * mm_per_px,
    )
