"""The golden apples' sizes and weights, against callipers and scales."""

import csv
from pathlib import Path

import numpy as np

from station import Grader
from station.grading.verdict import Verdict
from station.images.groups import read_groups
from station.images.pictures import read_picture
from station.vision.compiled import Array
from tools.accuracy.common import APPLE_MM_PER_PX, Figures, verdict_of


def sizes(data: Path) -> Figures:
    folder, grader = data / "golden-apples", Grader.load("apple", mm_per_px=APPLE_MM_PER_PX)
    groups = read_groups(folder / "groups.csv")
    shown = {name: read_picture(folder / name) for name in groups}
    with (folder / "measurements.csv").open(newline="") as stream:
        truth = list(csv.DictReader(stream))
    views = [
        [shown[name] for name in sorted(shown) if groups[name] == row["group"]] for row in truth
    ]
    ends, all_four = ([verdict_of(grader, *fruit[:n]) for fruit in views] for n in (2, 4))

    def pairs(verdicts: list[Verdict], figure: str) -> tuple[Array, Array]:
        both = np.array(
            [(getattr(v, figure), row[figure]) for v, row in zip(verdicts, truth, strict=True)],
            float,
        )
        return tuple(both[~np.isnan(both[:, 0])].T)

    def rms_mm(verdicts: list[Verdict], figure: str) -> float:
        seen, true = pairs(verdicts, figure)
        return float(np.sqrt(np.mean((seen * (seen @ true) / (seen @ seen) - true) ** 2)))

    seen, true = pairs(all_four, "weight_g")
    curves = [
        np.polyfit(np.log(np.delete(seen, i)), np.log(np.delete(true, i)), 1)
        for i in range(len(seen))
    ]
    curved = np.exp([np.polyval(curve, np.log(g)) for curve, g in zip(curves, seen, strict=True)])
    others_factor = (true.sum() - true) / (seen.sum() - seen)
    return {
        "diameter from views 1 and 2, mm RMS": rms_mm(ends, "diameter_mm"),
        "diameter from four views, mm RMS": rms_mm(all_four, "diameter_mm"),
        "height, mm RMS": rms_mm(all_four, "height_mm"),
        "weight by one factor, mean error leaving one out, %": 100
        * float(np.abs(seen * others_factor / true - 1).mean()),
        "the same with a factor and an exponent, %": 100 * float(np.abs(curved / true - 1).mean()),
    }
