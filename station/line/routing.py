"""Which outlets a verdict earns. The packer chooses among them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from station.config.line import LineConfig
from station.config.packing import FillCount, FillKg, Share
from station.errors import InputError
from station.grading.verdict import Doubt, Verdict

if TYPE_CHECKING:  # it loads numba and onnxruntime, which a report should not wait for
    from station.grading.judge import Judge


@dataclass(frozen=True, slots=True)
class Assignment:
    """What an outlet takes, and how much of it. No sizes means any size, and so for colours."""

    grades: tuple[str, ...]
    sizes: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    share: Share | None = None
    fill_count: FillCount | None = None
    fill_kg: FillKg | None = None

    @property
    def fills(self) -> bool:
        return bool(self.fill_count or self.fill_kg)


def assignments_of(config: LineConfig) -> dict[str, Assignment]:
    return {
        name: Assignment(*(getattr(outlet, field.name) for field in fields(Assignment)))
        for name, outlet in config.outlets.items()
    }


def route(
    outlets: Mapping[str, Assignment],
    grade: str | None,
    size: str | None,
    sized: bool,
    colour: str | None = None,
) -> tuple[str, ...] | Doubt:
    """The outlets that ask for the fruit most closely, which are partners for it.

    Naming its size and its colour comes first, then its size, then its colour, and then neither.
    """
    taking = {
        name: outlet
        for name, outlet in outlets.items()
        if grade in outlet.grades and (not outlet.colours or colour in outlet.colours)
    }
    if not sized and any(outlet.sizes for outlet in taking.values()):
        return Doubt.UNKNOWN_SIZE
    closeness = {
        name: (bool(outlet.sizes), bool(outlet.colours))
        for name, outlet in taking.items()
        if not outlet.sizes or size in outlet.sizes
    }
    closest = max(closeness.values(), default=None)
    return tuple(name for name in closeness if closeness[name] == closest) or Doubt.NO_OUTLET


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
        for name, outlet in self.in_use.items():
            for what, kinds, taken, known in (
                ("size", "size classes", outlet.sizes, recipe.size_classes),
                ("colour", "colour bands", outlet.colours, recipe.colour_bands),
            ):
                if unknown := [each for each in taken if each not in known]:
                    raise InputError(
                        f"Outlet {name} takes the {what} {unknown[0]}, which recipe {recipe.name} "
                        f"lacks. Its {kinds} are: {', '.join(known) or 'none'}."
                    )
            if outlet.fill_count and outlet.fill_kg:
                raise InputError(f"Outlet {name} has both fill_count and fill_kg. Keep one.")

    @property
    def in_use(self) -> dict[str, Assignment]:
        """An outlet may be there only for another recipe's grades."""
        grades = self.judge.recipe.grades.keys()
        return {name: outlet for name, outlet in self.outlets.items() if grades & outlet.grades}

    @property
    def needs_scale(self) -> bool:
        by_size = any(outlet.sizes or outlet.fill_kg for outlet in self.in_use.values())
        return by_size or self.judge.recipe.needs_scale

    @property
    def needs_weight(self) -> bool:
        recipe = self.judge.recipe
        bounds = (name for limits in recipe.grades.values() for name in limits.bounds())
        limited = any(name.endswith("_weight_g") for name in bounds)
        return limited or any(map(self._goes_by_weight, self.in_use.values()))

    def product_at(self, name: str) -> str:
        """What an outlet packs, as a carton's label would have it."""
        recipe, outlet = self.judge.recipe, self.outlets[name]
        parts = (
            "/".join(each for each in known if each in taken)
            for known, taken in (
                (recipe.grades, outlet.grades),
                (recipe.size_classes, outlet.sizes),
                (recipe.colour_bands, outlet.colours),
            )
        )
        return ", ".join([recipe.name, *filter(None, parts)])

    def outlets_for(self, verdict: Verdict) -> tuple[str, ...] | Doubt:
        if verdict.doubt:
            return verdict.doubt
        grade, colour = verdict.grade, verdict.colour_band
        sized = getattr(verdict, self.judge.recipe.size_figure) is not None
        names = route(self.outlets, grade, verdict.size_class, sized, colour)
        found = [] if isinstance(names, Doubt) else [self.outlets[name] for name in names]
        if verdict.weight_g is None and any(outlet.fill_kg for outlet in found):
            return Doubt.UNKNOWN_SIZE
        if doubt := verdict.weight_doubt:
            # Another weight might have earned it any of its grade's outlets.
            rivals = (outlet for outlet in self.outlets.values() if grade in outlet.grades)
            # A cup that is too light may have lost its fruit, which would leave a count short.
            miscounts = doubt == Doubt.WEIGHT_AT_ODDS and any(outlet.fills for outlet in found)
            by_size = self.judge.recipe.size_by != "diameter" and any(o.sizes for o in rivals)
            if miscounts or by_size or any(outlet.fill_kg for outlet in found):
                return doubt
        return names

    def _goes_by_weight(self, outlet: Assignment) -> bool:
        return bool(outlet.fill_kg or (outlet.sizes and self.judge.recipe.size_by != "diameter"))
