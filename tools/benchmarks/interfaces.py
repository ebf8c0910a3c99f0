"""Time every interface, each beside a baseline from the same run.

    python -m tools.benchmarks.interfaces [PHOTO_FOLDER] [--only frame,forms,commands]

Without a folder, the first table's frames show rendered apples, as the others' always do.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from station import Grader
from station.cli.shared import table
from station.grading.verdict import GRADED
from station.images.folder import Folder
from station.sim.fruit import grow
from station.sim.render import BELTS, Scene, expose, render
from station.vision.compiled import Array
from station.vision.drawing import DEFECT, label_image
from station.vision.pixels.frame import Frame
from tools.benchmarks import baseline
from tools.benchmarks.commands import commands

FRAMES = 24
_STEM_MM = 12
_SPOT_MM = 1.5


def frames_of(folder: Path | None) -> list[Array]:
    rng = np.random.default_rng(0)
    if folder:
        return [baseline.sensor_frame(folder / s.name, rng) for s in Folder(folder).shots[:FRAMES]]
    fruit = [grow("apple", (0, 0, 2, 8)[i % 4], rng) for i in range(FRAMES)]
    return [expose(render(Scene(), one), "BayerRG8", i) for i, one in enumerate(fruit)]


def graded(grader: Grader, pixel_format: str, frame: Array) -> None:
    verdict = grader.grade(frame, pixel_format)
    if verdict.status != GRADED:
        raise SystemExit(f"A frame came back {verdict.status}, and an early exit is not a timing.")


def against_baselines(grader: Grader, frames: list[Array]) -> str:
    pipelines: dict[str, Callable[[Array], object]] = {
        "textbook": baseline.textbook,
        "opencv": baseline.opencv,
        "opencv_reduced": baseline.opencv_reduced,
        "opencv_strided": baseline.opencv_strided,
        "station": partial(graded, grader, "BayerRG8"),
    }
    times = baseline.median_ms(pipelines, frames * 2)
    pair = baseline.median_ms({n: pipelines[n] for n in ("opencv_strided", "station")}, frames * 4)
    rows = [(name, f"{ms:.2f}", f"{ms / times['station']:.2f}x") for name, ms in times.items()]
    rows += [
        (f"{n}, of just two", f"{ms:.2f}", f"{ms / pair['station']:.2f}x") for n, ms in pair.items()
    ]
    return table(("5 MP BayerRG8, taking turns", "ms", "over station"), rows)


def forms() -> str:
    """Each row changes one thing. The baseline gets the same scene, as BayerRG8."""
    usual = Scene()

    def sensor(megapixels: float) -> Scene:
        zoom = (megapixels * 1e6 / usual.width_px / usual.height_px) ** 0.5
        width, height = (2 * round(zoom * side / 2) for side in (usual.width_px, usual.height_px))
        return Scene(width, height, usual.mm_per_px / zoom)

    formats = "BayerRG8", "BayerGB8", "BayerBG12", "BayerGR16", "RGB8", "BGRa8", "RGB16"
    rows = [
        *(_form(name, pixel_format=name) for name in formats),
        *(_form(f"{size} MP", sensor(size)) for size in (1, 2, 12, 20)),
        *(_form(f"{mm} mm fruit", diameter_mm=mm) for mm in (25, 100)),
        *(_form(f"{belt} belt", replace(usual, belt=belt)) for belt in BELTS if belt != usual.belt),
        _form("40% defective", defect_pct=40),
        _form("the lemon recipe", recipe="lemon"),
    ]
    return table(("Rendered fruit", "station, ms", "opencv_strided, ms", "over station"), rows)


def _form(
    title: str,
    scene: Scene = Scene(),  # noqa: B008 - it is frozen
    pixel_format: str = "BayerRG8",
    diameter_mm: float = 75,
    defect_pct: float = 2,
    recipe: str = "apple",
) -> tuple[str, ...]:
    rng, grader = np.random.default_rng(1), Grader.load(recipe, scene.mm_per_px)
    fruit = (
        replace(grow("apple", defect_pct * (i % 2), rng), diameter_mm=diameter_mm) for i in range(6)
    )
    pictures = [render(scene, one) for one in fruit]
    own, mosaics = ([expose(p, name) for p in pictures] for name in (pixel_format, "BayerRG8"))
    pipelines: dict[str, Callable[[Any], object]] = {
        "station": lambda pair: graded(grader, pixel_format, pair[0]),
        "strided": lambda pair: baseline.opencv_strided(pair[1]),
    }
    pairs: list[Any] = list(zip(own, mosaics, strict=True))
    ours, theirs = baseline.median_ms(pipelines, pairs * 8).values()
    return title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x"


def reference_diameter_mm(raw: Array) -> float:
    """The enclosing circle of the full-resolution mask, with the stem opened off it.

    Otsu's threshold is taken on the logarithm. On plain brightness it drops the shaded rim.
    """
    image = cv2.medianBlur(cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2BGR), 3)
    logarithm = (np.log1p(image.max(axis=2) / 16, dtype=np.float32) * 88).astype(np.uint8)
    mask, _ = baseline.outline(logarithm)
    radius = _STEM_MM / 2 / baseline.MM_PER_PX
    cv2.drawContours(mask, [baseline.outline(mask)[1]], 0, (255,), cv2.FILLED)
    core = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > radius
    _, contour = baseline.outline(core.astype(np.uint8) * 255)
    return 2 * (cv2.minEnclosingCircle(contour)[1] + radius + 0.5) * baseline.MM_PER_PX


def fidelity(grader: Grader, frames: list[Array]) -> tuple[Array, int]:
    """Each enclosing circle's error in mm, and in how many frames a small black spot is found."""
    errors, found = [], 0
    for frame in frames:
        view = grader.measurer.inspect(Frame.of(frame, "BayerRG8")).view
        errors.append((view.value("widest_mm") or np.nan) - reference_diameter_mm(frame))
        moments = cv2.moments(baseline.outline(np.ascontiguousarray(frame[::2, ::2]))[1])
        x, y = (round(2 * moments[m] / moments["m00"]) for m in ("m10", "m01"))
        radius = round(_SPOT_MM / 2 / baseline.MM_PER_PX)
        spotted = cv2.circle(frame.copy(), (x + 150, y + 380), radius, (8,), cv2.FILLED)
        shown = Frame.of(spotted, "BayerRG8")
        found += label_image(grader.measurer.inspect(shown), shown)[y + 380, x + 150] == DEFECT
    return np.array(errors), found


def frame(folder: Path | None) -> str:
    grader, frames = Grader.load("apple", mm_per_px=baseline.MM_PER_PX), frames_of(folder)
    times, (errors, found) = against_baselines(grader, frames), fidelity(grader, frames)
    return (
        f"{times}\n\n"
        f"The enclosing circle is off the reference by {np.abs(errors).max():.2f} mm at most.\n"
        f"A black spot of {_SPOT_MM} mm is found in {found} of {len(frames)} frames."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", default="frame,forms,commands")
    arguments = parser.parse_args()
    tables: dict[str, Callable[[], str]] = {
        "frame": partial(frame, arguments.folder),
        "forms": forms,
        "commands": commands,
    }
    for name in arguments.only.split(","):
        print(tables[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
