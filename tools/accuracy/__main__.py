"""Reproduce every figure in docs/accuracy.md.

python -m tools.accuracy DATA_FOLDER [SECTION ...]
"""

import argparse
from pathlib import Path

from tools.accuracy import films, marks, shipped, sizes, taught, trained

SECTIONS = {
    section.__name__: section
    for section in (
        *(shipped.escapes, shipped.confidence, shipped.strangers, shipped.empty),
        *(marks.rot, marks.wounds, marks.spots, sizes.sizes),
        *(trained.grading, trained.mangoes, trained.unfamiliar, taught.cups, taught.colour_cast),
        *(films.balls, films.turning),
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
arguments = parser.parse_args()
for name in arguments.sections:
    print(name)
    for label, figure in SECTIONS[name](arguments.data).items():
        print(f"  {label:72}{figure:8.{3 if 'IoU' in label else 2}f}", flush=True)
