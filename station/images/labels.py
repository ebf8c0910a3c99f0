"""The grades that subfolders stand for, however people have typed their names."""

from collections.abc import Collection, Iterable
from pathlib import Path

from station.errors import InputError
from station.images.folder import Folder, Shot
from station.images.groups import path_key

_SPLITS = frozenset(
    {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}
)


def grades_of(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Each label's grade among the `known`, whatever its case. Others keep their first spelling."""
    spelt = {_folded(grade): grade for grade in reversed(list(known))}
    exact = {path_key(grade): grade for grade in known}
    return {
        label: exact.get(label) or spelt.setdefault(_folded(label), label)
        for label in sorted(set(labels))
    }


def shot_grades(folder: Folder, known: Collection[str]) -> list[str]:
    """The grade of each of its shots. A folder that is not laid out by grade is refused."""
    if problem := misplaced(folder.root, folder.shots, known):
        raise InputError(problem)
    labels = []
    for shot in folder.shots:
        if shot.label is None:
            raise InputError(
                f"{folder.root / shot.name} has no grade. Put each grade's images in a subfolder "
                f"of {folder.root}, with any station's folders inside that."
            )
        labels.append(shot.label)
    grades = grades_of(labels, known)
    return [grades[label] for label in labels]


def misplaced(root: Path, shots: Collection[Shot], known: Collection[str]) -> str | None:
    """What to do, if the subfolders are a data set's splits or lots, with the grades below them."""
    grades = set(map(_folded, known))
    tops = sorted({shot.label for shot in shots if shot.label})
    if not tops or any(_folded(top) in grades - _SPLITS for top in tops):
        return None
    if splits := [top for top in tops if _folded(top) in _SPLITS - grades]:
        example = next((top for top in splits if _folded(top).startswith("train")), splits[0])
        return (
            f"{root} is split into {' and '.join(f'{top}/' for top in splits)}, which are not "
            f"grades. Give one part, such as {root / example}, with a subfolder for each grade."
        )
    paths = [shot.name.split("/") for shot in shots]
    if all(len(parts) > 2 and _folded(parts[1]) in grades for parts in paths):
        return (
            f"The grades in {root} are a level down, as in {'/'.join(paths[0][:2])}/. Give a "
            f"folder such as {root / paths[0][0]}, or move each grade's images into one subfolder."
        )
    return None


def _folded(name: str) -> str:
    return path_key(name).casefold()
