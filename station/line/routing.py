"""Which outlet a verdict earns."""

from collections.abc import Mapping
from dataclasses import dataclass

from station.config.line import LineConfig
from station.errors import InputError
from station.grading.judge import Judge
from station.grading.verdict import Doubt, Verdict


@dataclass(frozen=True, slots=True)
class Assignment:
    grades: tuple[str, ...]
    sizes: tuple[str, ...] = ()


def assignments_of(config: LineConfig) -> dict[str, Assignment]:
    return {name: Assignment(o.grades, o.sizes) for name, o in config.outlets.items()}


def route(outlets: Mapping[str, Assignment], grade: str | None, size: str | None) -> str | None:
    """An outlet for the grade and this very size comes before one for the grade at any size."""
    taking = [(name, outlet.sizes) for name, outlet in outlets.items() if grade in outlet.grades]
    exact = (name for name, sizes in taking if size in sizes)
    return next(exact, None) or next((name for name, sizes in taking if not sizes), None)


@dataclass(frozen=True, slots=True)
class Program:
    """What a fruit is sorted by. It keeps the one that was current when it was fed."""

    judge: Judge
    outlets: Mapping[str, Assignment]
    lot_id: int | None = None

    def __post_init__(self) -> None:
        recipe = self.judge.recipe
        for grade in recipe.grades:
            if not any(grade in outlet.grades for outlet in self.outlets.values()):
                raise InputError(
                    f"No outlet takes the grade {grade} of recipe {recipe.name}. "
                    "Add it to one outlet's grades."
                )
        for name, outlet in self.outlets.items():
            unknown = [size for size in outlet.sizes if size not in recipe.size_classes]
            if unknown and any(grade in recipe.grades for grade in outlet.grades):
                raise InputError(
                    f"Outlet {name} takes the size {unknown[0]}, which recipe {recipe.name} lacks. "
                    f"Its size classes are: {', '.join(recipe.size_classes) or 'none'}."
                )

    def outlet_for(self, verdict: Verdict) -> str | Doubt:
        if verdict.doubt:
            return verdict.doubt
        by_size = any(o.sizes and verdict.grade in o.grades for o in self.outlets.values())
        if by_size and verdict.diameter_mm is None:
            return Doubt.UNKNOWN_SIZE
        return route(self.outlets, verdict.grade, verdict.size_class) or Doubt.NO_OUTLET
