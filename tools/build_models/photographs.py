"""The sets of photographs, what is known of each, and which are kept out of training."""

import zlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from station.images.folder import Folder
from station.images.groups import GROUPS_FILE, path_key, read_groups

_HELD_OUT_ONE_IN = 5


class Health(StrEnum):
    SOUND = "sound"
    """Saleable, with small marks at most."""
    BAD = "bad"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Source:
    credit: str
    licence: str | None
    """None if the source states none."""


_UNSTATED = None
COFILAB = Source("COFILAB", _UNSTATED)
FRESH_ROTTEN = Source('sriramr, "Fruits fresh and rotten", on Kaggle', _UNSTATED)
FRUITNET = Source("Meshram and Patil, FruitNet", "CC BY 4.0")
FRUITS_360 = Source("Mihai Oltean and Horea Muresan, Fruits-360", "CC BY-SA 4.0 and MIT")
LEMONS = Source("Yusuf Emir, Lemon Quality Dataset", "MIT")
ROT = Source("Melo04, rotten-fruit-segmentation, on GitHub", _UNSTATED)
EVE = Source("LexiKrzywicki, EVE-Apple-Sorter, on GitHub", _UNSTATED)
CEERI = Source("Shubh Vachher, CEERI Chennai", _UNSTATED)
MANGO_GRADES = Source("vidaldani, MangoGrading, on GitHub", _UNSTATED)


@dataclass(frozen=True, slots=True)
class PhotoSet:
    folder: str
    source: Source
    species: str | None
    """None for bare carriers. A set of several kinds names them in `_species_of`."""
    plain: bool = False
    """Whether the ground is so even that a threshold outlines the fruit."""
    health: Health = Health.UNKNOWN
    """Of the pictures that are in no subfolder named for their health."""


SETS = (
    PhotoSet("golden-apples", COFILAB, "apple", True, Health.SOUND),
    PhotoSet("royal-apples", COFILAB, "apple", True, Health.SOUND),
    PhotoSet("citrus", COFILAB, "orange", True, Health.SOUND),
    PhotoSet("mangoes", COFILAB, "mango", True, Health.SOUND),
    PhotoSet("fresh-rotten/apple", FRESH_ROTTEN, "apple"),
    PhotoSet("fresh-rotten/orange", FRESH_ROTTEN, "orange"),
    PhotoSet("fresh-rotten/banana", FRESH_ROTTEN, "banana"),
    PhotoSet("snapshots/apple", FRUITNET, "apple"),
    PhotoSet("snapshots/orange", FRUITNET, "orange"),
    PhotoSet("snapshots/pomegranate", FRUITNET, "pomegranate"),
    PhotoSet("rotating-apples", FRUITS_360, "apple"),
    PhotoSet("turning", FRUITS_360, "apple"),
    PhotoSet("lemons", LEMONS, "lemon"),
    PhotoSet("lemons-empty", LEMONS, None),
    PhotoSet("rot/images", ROT, "apple", health=Health.BAD),
    PhotoSet("damaged-apples", EVE, "apple"),
    PhotoSet("cups", CEERI, "lime"),
    PhotoSet("rollers", CEERI, "lime"),
    PhotoSet("mango-grades", MANGO_GRADES, "mango", True),
)
_HEALTH_OF_SUBFOLDER = {
    **dict.fromkeys(("fresh", "good", "sound"), Health.SOUND),
    **dict.fromkeys(("rotten", "bad"), Health.BAD),
}
_TURNING = {"mandarine": "orange", "kumquats": "kumquat"}
_LAST_APPLE_OF_ROT = 40


@dataclass(frozen=True, slots=True)
class Photograph:
    name: str
    """Its path from the data folder."""
    set: PhotoSet
    species: str | None
    health: Health
    fruit: str
    """Shared by the pictures of one fruit, as far as that is known."""

    @property
    def held_out(self) -> bool:
        """Whether it is of the fifth of the fruit that no shipped model learns from."""
        return zlib.crc32(self.fruit.encode()) % _HELD_OUT_ONE_IN == 0


def photographs(data: Path, folders: Collection[str] | None = None) -> list[Photograph]:
    """Those of all the sets, or of the sets in `folders`."""
    found = []
    for each in SETS:
        if folders is not None and each.folder not in folders:
            continue
        listing = data / each.folder / GROUPS_FILE
        groups = read_groups(listing) if listing.exists() else {}
        # Fruits-360 shows some apples in both of its sets, as "Apple 12" and "apple-12".
        shared = "fruits-360" if each.source == FRUITS_360 else each.folder
        for shot in Folder(data / each.folder).shots:
            group = groups.get(path_key(shot.name), shot.name).lower().replace(" ", "-")
            health = _HEALTH_OF_SUBFOLDER.get(shot.name.partition("/")[0], each.health)
            name, species = f"{each.folder}/{shot.name}", _species_of(each, shot.name)
            found.append(Photograph(name, each, species, health, f"{shared}/{group}"))
    return found


def _species_of(photo_set: PhotoSet, name: str) -> str | None:
    if photo_set.folder == "turning":
        kind = name.partition("/")[0].partition("-")[0]
        return _TURNING.get(kind, kind)
    if photo_set.source == ROT and int(Path(name).stem) > _LAST_APPLE_OF_ROT:
        return "orange"
    return None if name.startswith("empty/") else photo_set.species


def thinned(photos: list[Photograph], most: int, keep: Collection[str]) -> list[Photograph]:
    """At most `most` of each set's sound, bad and other pictures, of as many fruit as can be.

    The pictures that `keep` names come first.
    """
    shuffled = sorted(photos, key=lambda p: (p.name not in keep, zlib.crc32(p.name.encode())))
    turns = Counter[str]()
    ranked = []
    for photo in shuffled:
        turns[photo.fruit] += 1
        ranked.append((0 if photo.name in keep else turns[photo.fruit], photo))
    taken, chosen = Counter[tuple[str, Health]](), []
    for _, photo in sorted(ranked, key=lambda pair: pair[0]):
        taken[photo.set.folder, photo.health] += 1
        if taken[photo.set.folder, photo.health] <= most:
            chosen.append(photo)
    return sorted(chosen, key=lambda photo: photo.name)
