"""A recipe: how to see one kind of fruit, and what each grade allows."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from station.config import document, shipped
from station.config.document import Section, SettingError
from station.config.migrations import RECIPE_FORMAT, upgrade_recipe
from station.errors import InputError

RECHECK = "recheck"
REJECT = "reject"
RECIPE_FILE = "recipe.yaml"
MODEL_FILE = "forest.onnx"
MAX_GRADES = 12
ANY_FRUIT = "any"
OWN_KIND = "kind:"
"""Before the name of a kind of defect that the user taught, it makes that a measurement's name."""

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Percent = Annotated[float, Field(ge=0, le=100)]
Degrees = Annotated[float, Field(ge=0, le=360)]


class SkinColour(Section):
    """A range of HSI colours that sound skin shows."""

    hue_deg: tuple[Degrees, Degrees] = Field(description="[from, to], and it may wrap past 360")
    min_saturation: float = Field(ge=0, le=1)


class Segmentation(Section):
    """How this fruit is seen."""

    min_frame_pct: float = Field(
        0.3, gt=0, le=50, description="the least of the frame that a fruit covers"
    )
    clusters: bool = Field(False, description="whether touching fruit get a grade, as bunches do")
    blush: Literal["red", "green", "none"] = Field(
        "none", description="a second, darker colour, which is not to be taken for shade"
    )
    sound_skin: tuple[SkinColour, ...] = Field(
        (), max_length=64, description="if any are listed, every other colour is a blemish"
    )


class Limits(Section):
    """What a grade allows. A limit that is left out does not apply."""

    max_defect_pct: float | None = Field(None, ge=0, le=100, description="of the visible skin")
    max_decay_pct: float | None = Field(None, ge=0, le=100, description="rot, mould and shrivel")
    max_damage_pct: float | None = Field(None, ge=0, le=100, description="bruises and cuts")
    max_blemish_pct: float | None = Field(None, ge=0, le=100, description="scab, russet and scars")
    max_pct_of: dict[Name, Percent] | None = Field(
        None, description="a limit for each kind that `train --masks` taught"
    )
    max_defect_mm2: float | None = Field(None, ge=0, description="all defects together")
    max_defect_largest_mm2: float | None = Field(None, ge=0)
    max_defect_length_mm: float | None = Field(None, ge=0)
    max_defect_count: float | None = Field(None, ge=0)
    min_blush_pct: float | None = Field(None, ge=0, le=100, description="red skin")
    max_green_pct: float | None = Field(None, ge=0, le=100, description="green skin")
    min_diameter_mm: float | None = Field(None, gt=0)
    max_diameter_mm: float | None = Field(None, gt=0)
    min_weight_g: float | None = Field(None, gt=0)
    max_weight_g: float | None = Field(None, gt=0)
    min_roundness: float | None = Field(None, gt=0, le=1, description="1 is a circle")
    min_shape_score: float | None = Field(None, gt=0, le=1, description="1 is any ellipse")
    diameter_or_weight: bool = Field(
        False, description="whether either the least diameter or the least weight is enough"
    )

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        bounds = self.bounds()
        for name, low in bounds.items():
            upper = name.replace("min_", "max_")
            if low > bounds.get(upper, low):
                raise SettingError((name,), f"is above {upper}. Swap them.")
        if self.diameter_or_weight and not (self.min_diameter_mm and self.min_weight_g):
            raise SettingError(("diameter_or_weight",), "needs min_diameter_mm and min_weight_g.")
        return self

    def bounds(self) -> dict[str, float]:
        """The limits that are set. Each is named min_ or max_, then the measurement."""
        own = {f"max_{OWN_KIND}{kind}": limit for kind, limit in (self.max_pct_of or {}).items()}
        return {name: limit for name, limit in self if isinstance(limit, float)} | own


def needs_scale(measurement: str) -> bool:
    return measurement.endswith(("_mm", "_mm2", "_g")) and OWN_KIND not in measurement


class Recipe(Section):
    format: int = Field(RECIPE_FORMAT, ge=RECIPE_FORMAT, le=RECIPE_FORMAT)
    name: Name
    model: str = Field(
        ANY_FRUIT, description="a shipped model's name, or the path of an .onnx file"
    )
    model_grades: dict[Name, Name] = Field(
        {}, description="this recipe's name for each of the model's grades, where they differ"
    )
    segmentation: Segmentation = Segmentation()
    features: tuple[str, ...] | None = Field(
        None, description="the feature groups or features that the forest may use"
    )
    grades: dict[Name, Limits] = Field(
        min_length=2, max_length=MAX_GRADES, description="the grades from best to worst"
    )
    size_by: Literal["diameter", "weight", "count"] = "diameter"
    size_classes: dict[Name, Annotated[float, Field(ge=0)]] = Field(
        {}, description="each class's least diameter in mm, least weight in g, or fruit in a carton"
    )
    carton_kg: float | None = Field(None, gt=0, le=1000, description="what the counts refer to")
    colour_by: Literal["blush", "green"] = "blush"
    colour_bands: dict[Name, Percent] = Field(
        {}, description="each band's least share of the skin in that colour"
    )
    diameter: Literal["widest", "narrowest"] = Field(
        "widest", description="narrowest for long fruit, such as lemons"
    )
    possible_mm: tuple[PositiveFloat, PositiveFloat] = Field(
        (5, 400), description="the [least, most] that such a fruit can measure across"
    )
    density_g_cm3: float = Field(0.9, gt=0, le=3)
    min_confidence: float = Field(0.6, ge=0, le=1, description="a fruit below it is rechecked")

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, content: object) -> object:
        return upgrade_recipe(content) if isinstance(content, dict) else content

    @field_validator("grades", mode="before")
    @classmethod
    def _bare_grade_has_no_limits(cls, grades: object) -> object:
        if isinstance(grades, dict):
            return {name: limits or {} for name, limits in grades.items()}
        return grades

    @field_validator("model")
    @classmethod
    def _beside_the_recipe(cls, model: str, info: ValidationInfo) -> str:
        return str(info.context / model) if info.context and model.endswith(".onnx") else model

    @model_validator(mode="after")
    def _names_are_unambiguous(self) -> Self:
        if RECHECK in self.grades:
            raise SettingError(("grades", RECHECK), "is the doubtful fruit's outlet. Rename it.")
        if REJECT in list(self.grades)[:-1]:
            raise SettingError(("grades", REJECT), "must be the worst grade. Put it last.")
        if len(set(self.model_grades.values())) < len(self.model_grades):
            raise SettingError(("model_grades",), "gives two grades one name. Change one.")
        if len(set(self.size_classes.values())) < len(self.size_classes):
            raise SettingError(("size_classes",), "has two classes of one size. Change one.")
        if len(set(self.colour_bands.values())) < len(self.colour_bands):
            raise SettingError(("colour_bands",), "has two bands of one colour. Change one.")
        if self.possible_mm[0] > self.possible_mm[1]:
            raise SettingError(("possible_mm",), "has the greater size first. Swap them.")
        return self

    @model_validator(mode="after")
    def _counts_give_weights(self) -> Self:
        if self.size_by != "count":
            return self
        if self.carton_kg is None:
            raise SettingError(("carton_kg",), "is missing. Add it: a full carton's net weight.")
        if len(self.size_classes) < 2 or min(self.size_classes.values()) < 1:
            problem = "needs two counts or more, each at least 1, such as {large: 88, small: 113}."
            raise SettingError(("size_classes",), problem)
        return self

    @property
    def size_figure(self) -> str:
        """The measurement that decides a fruit's size class."""
        return "diameter_mm" if self.size_by == "diameter" else "weight_g"

    @property
    def colour_figure(self) -> str:
        return f"{self.colour_by}_pct"

    @property
    def least_sizes(self) -> dict[str, float]:
        """Each class's least `size_figure`. Counts part halfway between their mean weights."""
        if self.size_by != "count" or self.carton_kg is None:
            return self.size_classes
        names = sorted(self.size_classes, key=self.size_classes.__getitem__, reverse=True)
        means_g = [1000 * self.carton_kg / self.size_classes[name] for name in names]
        lighter_g = [2 * means_g[0] - means_g[1], *means_g]
        return {name: max((lighter_g[i] + means_g[i]) / 2, 0) for i, name in enumerate(names)}

    @property
    def model_path(self) -> Path:
        if self.model.endswith(".onnx"):
            return Path(self.model)
        return shipped.MODELS / self.model / MODEL_FILE

    @property
    def reject_grade(self) -> str | None:
        """The worst grade, if it takes any fruit at all: no doubt can make a fruit worse."""
        name, limits = list(self.grades.items())[-1]
        return None if limits.bounds() else name

    @property
    def needs_scale(self) -> bool:
        return any(needs_scale(name) for limits in self.grades.values() for name in limits.bounds())


def find_recipe(name_or_path: str | Path, folder: Path = Path()) -> Path:
    """The file of a shipped recipe's name, of a trained folder, or of a path from `folder`."""
    if isinstance(name_or_path, str) and name_or_path in shipped.recipe_names():
        return shipped.RECIPES / f"{name_or_path}.yaml"
    path = folder / Path(name_or_path).expanduser()
    path = path / RECIPE_FILE if path.is_dir() else path
    if not path.is_file():
        raise InputError(
            f"There is no recipe at {path}. Give a recipe file, a folder written by "
            f"`station train`, or one of: {', '.join(shipped.recipe_names())}."
        )
    return path


def load_recipe(name_or_path: str | Path) -> Recipe:
    return document.read(find_recipe(name_or_path), Recipe)
