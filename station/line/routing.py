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


def route(
    outlets: Mapping[str, Assignment], grade: str | None, size: str | None, sized: bool
) -> str | Doubt:
    """An outlet for the grade and this very size comes before one for the grade at any size."""
    taking = [(name, outlet.sizes) for name, outlet in outlets.items() if grade in outlet.grades]
    if not sized and any(sizes for _, sizes in taking):
        return Doubt.UNKNOWN_SIZE
    exact = (name for name, sizes in taking if size in sizes)
    any_size = (name for name, sizes in taking if not sizes)
    return next(exact, None) or next(any_size, Doubt.NO_OUTLET)


@dataclass(frozen=True, slots=True)
class Program:
    """What a fruit is sorted by. It keeps the one that was current when it was fed."""

    judge: Judge
    outlets: Mapping[str, Assignment]
    lot_id: int | None = None
    number: int = 0
    """Its place among the line's kept versions."""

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
        sized = verdict.diameter_mm is not None
        return verdict.doubt or route(self.outlets, verdict.grade, verdict.size_class, sized)
