"""Draw the manual's pictures from rendered fruit.

    python -m tools.pictures [NAME ...]

What they show is measured afresh, so run it again after a change to vision or to the models.
"""

import argparse
from pathlib import Path

from station.config import shipped
from tools.pictures import graded, mounting
from tools.pictures.paper import save

PICTURES = {
    "mounting-belt.png": mounting.belt,
    "mounting-rollers.png": mounting.rollers,
    "exposures.jpg": graded.exposures,
    "grades.jpg": graded.grades,
    "stages.jpg": graded.stages,
    "finder.jpg": graded.finder,
    "unrolled.jpg": graded.unrolled,
    "video.jpg": graded.video_frame,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PICTURES))
    parser.add_argument("--out", type=Path, default=shipped.ROOT / "docs" / "pictures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PICTURES):
        parser.error(f"There is no picture {min(unknown)}. Use any of: {', '.join(PICTURES)}.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or PICTURES:
        save(PICTURES[name](), path := arguments.out / name)
        print(f"{path}: {path.stat().st_size / 1000:.0f} kB")


main()
