"""Every picture of the sets that a build left out. The shipped build leaves out none."""

from collections import Counter
from pathlib import Path

from station import Grader
from station.config import shipped
from station.grading.verdict import Verdict
from station.learn.card import CARD_FILE
from tools.accuracy.common import Figures, photos_of, verdicts_of
from tools.accuracy.marks import rot_of, wounds_of
from tools.accuracy.shipped import fates
from tools.accuracy.taught import limes_of
from tools.build_models.card import sets_in
from tools.build_models.photographs import SETS, Health

# Only apples and oranges are in several sources, so that one can be left out and others learned.
_RECIPES = {
    "fresh-rotten/apple": "apple",
    "fresh-rotten/orange": "orange",
    "snapshots/apple": "apple",
    "snapshots/orange": "orange",
    "golden-apples": "apple",
    "royal-apples": "apple",
}


def left_out(networks: Path) -> list[str]:
    learned = sets_in((networks / CARD_FILE).read_text(encoding="utf-8"))
    return [each.folder for each in SETS if each.folder not in learned]


def unseen(data: Path) -> Figures:
    folders = left_out(shipped.NETWORKS)
    figures: Figures = {"sets left out": len(folders)}
    for folder in folders:
        photos, own = photos_of(data, folder), Figures()
        if folder in _RECIPES:
            grader = Grader.load(_RECIPES[folder])
            bad, sound = (
                verdicts_of(grader, data, [p for p in photos if p.health == health])
                for health in (Health.BAD, Health.SOUND)
            )
            figures |= fates(folder, bad, sound)
            own = _causes(sound)
        elif folder == "rot/images":
            own = rot_of(data, photos)
        elif folder == "damaged-apples":
            own = wounds_of(data, photos)
        elif folder == "cups":
            own = limes_of(Grader.load("orange"), data, photos)
        figures |= {f"{folder}, {name}": value for name, value in own.items()}
    return figures


def _causes(sound: list[Verdict]) -> Figures:
    """Why sound fruit were rechecked."""
    causes = Counter(verdict.doubt for verdict in sound if verdict.doubt).most_common()
    return {f"sound: rechecked as {cause}, %": 100 * n / len(sound) for cause, n in causes}
