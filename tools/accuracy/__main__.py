"""Reproduce every figure in docs/accuracy.md.

python -m tools.accuracy DATA_FOLDER [SECTION ...] [--models FOLDER]
"""

import argparse
from pathlib import Path

from station.config import shipped

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("sections", nargs="*", help="docs/accuracy.md names them; all by default")
parser.add_argument(
    "--models", type=Path, default=shipped.MODELS, help="the --out of tools.build_models"
)
arguments = parser.parse_intermixed_args()
# The build stands in for the shipped models, so this comes before anything that reads them.
shipped.MODELS = arguments.models.resolve()
shipped.NETWORKS = shipped.MODELS / shipped.NETWORKS.name

from tools.accuracy.sections import SECTIONS  # noqa: E402

if unknown := [name for name in arguments.sections if name not in SECTIONS]:
    parser.error(f"There is no section {unknown[0]!r}. Use any of: {', '.join(SECTIONS)}.")
for name in arguments.sections or SECTIONS:
    print(name)
    for label, figure in SECTIONS[name](arguments.data).items():
        decimals = 0 if isinstance(figure, int) else 3 if "IoU" in label else 2
        print(f"  {label:72}{figure:8.{decimals}f}", flush=True)
